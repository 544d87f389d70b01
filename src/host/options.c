#include "host/options.h"

#include <getopt.h>
#include <lua.h>
#include <stdio.h>
#include <string.h>

const char options_usage[] =
    "usage: nnlua [options] [script [args]]\n"
    "Runs a " LUA_VERSION " script with the neural-network library in the global nn.\n"
    "Without a script, it starts an interactive session.\n"
    "\n"
    "  -e code        run this code\n"
    "  -l name        require a module into the global of that name\n"
    "  -l g=name      require a module into the global g\n"
    "  -i             stay for an interactive session after the script\n"
    "  -E             ignore LUA_INIT, LUA_PATH and LUA_CPATH\n"
    "  -W             show Lua's warnings\n"
    "  -v, --version  show the version\n"
    "  -h, --help     show this text\n"
    "  --             end the options\n"
    "  -              read the script from standard input\n"
    "\n"
    "NNLUA_THREADS sets the number of threads, and NNLUA_ISA the instruction set.\n";

bool options_parse(Options *options) {
    static const struct option long_options[] = {
        {"help", no_argument, nullptr, 'h'}, {"version", no_argument, nullptr, 'v'}, {0}};
    bool after_dashes = false;
    for (;;) {
        const char *next = optind < options->argc ? options->argv[optind] : "";
        // The plus stops at the script, whose own options are not ours.
        int letter = getopt_long(options->argc, options->argv, "+e:l:iEWvh", long_options, nullptr);
        after_dashes = strcmp(next, "--") == 0;
        if (letter == -1) break;
        if (letter == '?') {
            (void)fputs(options_usage, stderr);
            return false;
        }
        if (letter == 'W' && options->warns++) continue; // so that -WWW needs no more room than -W
        if (strchr("elW", letter))
            options->actions[options->action_count++] = (Action){(char)letter, optarg};
        options->has_statement |= letter == 'e';
        options->interactive |= letter == 'i';
        options->ignores_environment |= letter == 'E';
        options->version |= letter == 'v';
        options->help |= letter == 'h';
    }
    options->script = optind;
    options->script_is_stdin =
        optind < options->argc && !after_dashes && strcmp(options->argv[optind], "-") == 0;
    return true;
}
