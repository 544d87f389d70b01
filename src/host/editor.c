#include "host/editor.h"

#include <dlfcn.h>
#include <errno.h>
#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// clang-format off
#define LIBEDIT_FUNCTIONS(X)                                                                       \
    X(el_init) X(el_end) X(el_set) X(el_source) X(el_gets) X(el_line) X(el_insertstr)              \
    X(el_resize) X(history_init) X(history_end) X(history)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here
#define DECLARE(name) typeof(name) *name;
#define LOOK_UP(name) is_whole &= (*(void **)&libedit.name = dlsym(library, #name)) != nullptr;

static struct {
    LIBEDIT_FUNCTIONS(DECLARE)
} libedit;

static struct {
    EditLine *line;
    History *history;
    lua_State *L; // of the call in progress
    const char *prompt;
    char *history_path;
} editor;

static const char completer_key;

static bool load_libedit() {
    void *library = dlopen("libedit.so.2", RTLD_NOW); // Debian's number
    if (!library) library = dlopen("libedit.so.0", RTLD_NOW);
    bool is_whole = library != nullptr;
    if (library) {
        LIBEDIT_FUNCTIONS(LOOK_UP)
    }
    return is_whole;
}

static const char *current_prompt(EditLine *) {
    return editor.prompt;
}

// The completer takes the text before the cursor, and gives text to insert and text to list.
static unsigned char on_tab(EditLine *line, int) {
    lua_State *L = editor.L;
    const LineInfo *info = libedit.el_line(line);
    bool is_pasted = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
    size_t length = (size_t)(info->cursor - info->buffer);
    // In a paste, a tab after a space or a comma is layout, and no request.
    if (strspn(info->buffer, " \t") >= length ||
        (is_pasted && strchr(" \t,;)}\"'", info->cursor[-1])))
        return libedit.el_insertstr(line, "  ") == 0 ? CC_REFRESH : CC_ERROR;

    int top = lua_gettop(L);
    unsigned char outcome = CC_ERROR;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &completer_key);
    lua_pushlstring(L, info->buffer, length);
    if (lua_pcall(L, 1, 2, 0) == LUA_OK) {
        if (lua_isstring(L, -2) && libedit.el_insertstr(line, lua_tostring(L, -2)) == 0)
            outcome = CC_REFRESH;
        if (lua_isstring(L, -1) && printf("\n%s\n", lua_tostring(L, -1)) > 0)
            outcome = CC_REDISPLAY;
    }
    lua_settop(L, top);
    return outcome;
}

static void load_history() {
    HistEvent event;
    if (!editor.history_path || access(editor.history_path, R_OK) != 0) return;
    libedit.history(editor.history, &event, H_CLEAR);
    libedit.history(editor.history, &event, H_LOAD, editor.history_path);
}

static void make_private_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static int host_open_editor(lua_State *L) {
    enum { HISTORY_LINES = 2000 };
    if (!load_libedit()) return 0;
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        (void)setlocale(LC_CTYPE, "C.UTF-8");
    editor.line = libedit.el_init("nnlua", stdin, stdout, stderr);
    editor.history = libedit.history_init();
    if (!editor.line || !editor.history) return 0;
    editor.history_path = lua_isstring(L, 2) ? strdup(lua_tostring(L, 2)) : nullptr;
    lua_pushvalue(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &completer_key);

    HistEvent event;
    libedit.history(editor.history, &event, H_SETSIZE, HISTORY_LINES);
    libedit.history(editor.history, &event, H_SETUNIQUE, 1);
    load_history();
    libedit.el_set(editor.line, EL_EDITOR, "emacs");
    libedit.el_set(editor.line, EL_SIGNAL, 1);
    libedit.el_set(editor.line, EL_PROMPT, current_prompt);
    libedit.el_set(editor.line, EL_HIST, libedit.history, editor.history);
    libedit.el_set(editor.line, EL_ADDFN, "nnlua-complete", "Complete a name", on_tab);
    static const char *const keys[][2] = {
        {"^I", "nnlua-complete"},      {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"}, {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1;5C", "em-next-word"},  {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        libedit.el_set(editor.line, EL_BIND, keys[i][0], keys[i][1], nullptr);
    libedit.el_source(editor.line, nullptr); // the user's ~/.editrc
    lua_pushboolean(L, true);
    return 1;
}

static volatile sig_atomic_t was_interrupted;

static void note_interrupt(int number) {
    was_interrupted = number;
}

// Gives the line, or false after Ctrl-C, or nothing at the end of the input.
static int host_edit(lua_State *L) {
    editor.prompt = luaL_checkstring(L, 1);
    editor.L = L;
    was_interrupted = 0;
    struct sigaction action = {.sa_handler = note_interrupt}, before;
    sigaction(SIGINT, &action, &before);
    int count = 0;
    libedit.el_resize(editor.line);
    const char *text = libedit.el_gets(editor.line, &count);
    bool was_disturbed = !text && count < 0 && errno == EINTR;
    sigaction(SIGINT, &before, nullptr);
    if (was_interrupted || was_disturbed)
        lua_pushboolean(L, false);
    else if (text)
        lua_pushlstring(L, text, strcspn(text, "\n"));
    return was_interrupted || was_disturbed || text;
}

// The file is read again first, so that sessions side by side keep each other's lines.
static int host_remember(lua_State *L) {
    HistEvent event;
    const char *line = luaL_checkstring(L, 1);
    load_history();
    libedit.history(editor.history, &event, H_ENTER, line);
    if (!editor.history_path) return 0;
    make_private_folders(editor.history_path);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    libedit.history(editor.history, &event, H_SAVE, editor.history_path);
    umask(mask);
    return 0;
}

void editor_close() {
    if (editor.line) libedit.el_end(editor.line);
    if (editor.history) libedit.history_end(editor.history);
    free(editor.history_path);
}

const luaL_Reg editor_functions[] = {{"open_editor", host_open_editor},
                                     {"edit", host_edit},
                                     {"remember", host_remember},
                                     {nullptr, nullptr}};
