// The command line.
#ifndef NNLUA_HOST_OPTIONS_H
#define NNLUA_HOST_OPTIONS_H

// -e, -l or -W, which take effect in the order given.
typedef struct {
    char letter;
    const char *value;
} Action;

typedef struct {
    int argc;
    char **argv;
    int script; // its index in argv, or argc when there is none
    bool script_is_stdin;
    bool help, version, interactive, ignores_environment, has_statement;
    Action *actions; // the caller supplies room for argc of them
    int action_count, warns;
} Options;

extern const char options_usage[];

// Reports a mistake on stderr, and then returns false.
bool options_parse(Options *);

#endif
