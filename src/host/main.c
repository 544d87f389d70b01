// The nnlua program: lua5.4's command line, with the library built in.
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/call.h"
#include "host/library.h"
#include "host/memory.h"
#include "host/options.h"
#include "host/repl.h"

// Runs the chunk that a load with this status has left on the stack.
static bool run_loaded(lua_State *L, int status) {
    return report(L, status == LUA_OK ? call_with_traceback(L, 0, 0) : status);
}

static bool run_code(lua_State *L, const char *code, const char *name) {
    return run_loaded(L, luaL_loadbuffer(L, code, strlen(code), name));
}

// `request` is "module" or "global=module".
static bool require_global(lua_State *L, const char *request) {
    size_t length = strcspn(request, "=");
    const char *global = lua_pushlstring(L, request, length);
    lua_getglobal(L, "require");
    lua_pushstring(L, request[length] ? request + length + 1 : request);
    if (!report(L, call_with_traceback(L, 1, 1))) return false;
    lua_setglobal(L, global);
    lua_pop(L, 1);
    return true;
}

static bool run_lua_init(lua_State *L) {
    static const char *const names[] = {"=LUA_INIT" LUA_VERSUFFIX, "=LUA_INIT"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *init = getenv(names[i] + 1);
        if (init)
            return init[0] == '@' ? run_loaded(L, luaL_loadfile(L, init + 1))
                                  : run_code(L, init, names[i]);
    }
    return true;
}

static bool run_actions(lua_State *L, const Options *options) {
    for (int i = 0; i < options->action_count; i++) {
        Action action = options->actions[i];
        if (action.letter == 'W') lua_warning(L, "@on", 0);
        if (action.letter == 'e' && !run_code(L, action.value, "=(command line)")) return false;
        if (action.letter == 'l' && !require_global(L, action.value)) return false;
    }
    return true;
}

// The script is arg[0]; without one, the program is.
static void set_arg(lua_State *L, const Options *options) {
    int zero = options->script < options->argc ? options->script : 0;
    lua_newtable(L);
    for (int i = 0; i < options->argc; i++) {
        lua_pushstring(L, options->argv[i]);
        lua_rawseti(L, -2, i - zero);
    }
    lua_setglobal(L, "arg");
}

// Its arguments come from `arg`, which -e may have changed.
static bool run_script(lua_State *L, const Options *options) {
    const char *path = options->script_is_stdin ? nullptr : options->argv[options->script];
    if (lua_getglobal(L, "arg") != LUA_TTABLE) luaL_error(L, "'arg' is not a table");
    int arg = lua_gettop(L), count = (int)luaL_len(L, arg);
    if (!report(L, luaL_loadfile(L, path))) return false;
    luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments for the script");
    for (int i = 1; i <= count; i++) lua_rawgeti(L, arg, i);
    return report(L, call_with_traceback(L, count, 0));
}

static bool show_version(lua_State *L) {
    return run_code(L,
                    "local i = require('nnlua').info()\n"
                    "print(('nnlua %s (" LUA_RELEASE ", %s)'):format(i.version, i.isa))",
                    "=nnlua");
}

static bool run(lua_State *L, const Options *options) {
    bool has_script = options->script < options->argc;
    if (options->ignores_environment) {
        lua_pushboolean(L, true);
        lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
    }
    // As in lua5.4. A spent tensor's memory is then used again while it is warm.
    lua_gc(L, LUA_GCGEN, 0, 0);
    lua_warning(L, "@off", 0); // 5.5 starts with them on
    luaL_openlibs(L);
    library_preload(L);
    set_arg(L, options);
    if (has_script && !options->script_is_stdin)
        library_search_beside(L, options->argv[options->script]);

    if (!require_global(L, "nn=nnlua")) return false;
    if (!has_script || options->interactive) run_code(L, "help = nn.help", "=nnlua");
    bool greets = options->version || (options->interactive && isatty(STDIN_FILENO));
    if (greets && !show_version(L)) return false;
    if (!options->ignores_environment && !run_lua_init(L)) return false;
    if (!run_actions(L, options)) return false;
    if (has_script && !run_script(L, options)) return false;
    if (options->interactive) return repl_run(L, "interact");
    if (has_script || options->has_statement || options->version) return true;
    if (isatty(STDIN_FILENO)) return show_version(L) && repl_run(L, "interact");
    return repl_run(L, "run_piped") && (!lua_isfunction(L, -1) || run_loaded(L, LUA_OK));
}

static int run_protected(lua_State *L) {
    lua_pushboolean(L, run(L, lua_touserdata(L, 1)));
    return 1;
}

static bool run_in_new_state(Options *options) {
    lua_State *L = luaL_newstate();
    if (!L) return false;
    lua_setallocf(L, memory_allocate, nullptr);
    lua_pushcfunction(L, run_protected);
    lua_pushlightuserdata(L, options);
    bool succeeded = report(L, lua_pcall(L, 1, 1, 0)) && lua_toboolean(L, -1);
    lua_close(L);
    return succeeded;
}

int main(int argc, char **argv) {
    memory_prepare();
    Options options = {
        .argc = argc, .argv = argv, .actions = calloc((size_t)argc + 1, sizeof(Action))};
    bool succeeded =
        options.actions && options_parse(&options) &&
        (options.help ? fputs(options_usage, stdout) >= 0 : run_in_new_state(&options));
    free(options.actions);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
