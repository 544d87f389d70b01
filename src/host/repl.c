#include "host/repl.h"

#include <signal.h>

#include "host/call.h"
#include "host/editor.h"

// call(f, handler) -> whether it ran, and otherwise the error. Ctrl-C raises one in f.
static int host_call(lua_State *L) {
    lua_settop(L, 2);
    lua_insert(L, 1);
    bool ran = call_interruptibly(L, 0, 0, 1, false) == LUA_OK;
    lua_pushboolean(L, ran);
    lua_replace(L, 1);
    return lua_gettop(L);
}

static int host_note_coroutine(lua_State *L) {
    call_note_coroutine(lua_tothread(L, 1));
    return 0;
}

// Between reading a line and running it, Ctrl-C must do nothing.
static void overlook(int) {}

static int host_outlast_interrupts(lua_State *) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = overlook, .sa_flags = SA_RESTART}, nullptr);
    return 0;
}

bool repl_run(lua_State *L, const char *function) {
    static const luaL_Reg functions[] = {{"call", host_call},
                                         {"note_coroutine", host_note_coroutine},
                                         {"outlast_interrupts", host_outlast_interrupts},
                                         {nullptr, nullptr}};
    lua_getglobal(L, "require");
    lua_pushliteral(L, "nnlua.host.session");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, function);
    luaL_newlib(L, functions);
    luaL_setfuncs(L, editor_functions, 0);
    lua_call(L, 1, 1);
    editor_close();
    return lua_toboolean(L, -1);
}
