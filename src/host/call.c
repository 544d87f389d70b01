#include "host/call.h"

#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>

// The main thread, and the coroutine that it has resumed if that is known.
static lua_State *volatile running[2];

static void raise_interrupt(lua_State *L, lua_Debug *) {
    lua_sethook(L, nullptr, 0, 0);
    luaL_error(L, "interrupted!");
}

// Setting a hook is the one thing that Lua allows a signal handler to do.
static void on_interrupt(int) {
    for (int i = 0; i < 2; i++)
        if (running[i])
            lua_sethook(running[i], raise_interrupt,
                        LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT, 1);
}

void call_note_coroutine(lua_State *coroutine) {
    running[1] = coroutine;
}

int call_interruptibly(lua_State *L, int arguments, int results, int handler, bool may_kill) {
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = may_kill ? SA_RESETHAND : 0},
                     before;
    running[0] = L;
    sigaction(SIGINT, &action, &before);
    int status = lua_pcall(L, arguments, results, handler);
    sigaction(SIGINT, &before, nullptr);
    running[1] = nullptr;
    if (lua_gethook(L) == raise_interrupt) lua_sethook(L, nullptr, 0, 0); // it came too late
    return status;
}

static int add_traceback(lua_State *L) {
    if (lua_isstring(L, 1))
        luaL_traceback(L, L, lua_tostring(L, 1), 1);
    else if (!luaL_callmeta(L, 1, "__tostring") || lua_type(L, -1) != LUA_TSTRING)
        luaL_traceback(L, L,
                       lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1)), 1);
    return 1;
}

int call_with_traceback(lua_State *L, int arguments, int results) {
    int handler = lua_gettop(L) - arguments;
    lua_pushcfunction(L, add_traceback);
    lua_insert(L, handler);
    int status = call_interruptibly(L, arguments, results, handler, true);
    lua_remove(L, handler);
    return status;
}

bool report(lua_State *L, int status) {
    if (status == LUA_OK) return true;
    (void)fflush(stdout);
    (void)fprintf(stderr, "nnlua: %s\n",
                  lua_isstring(L, -1) ? lua_tostring(L, -1) : "(no message)");
    lua_pop(L, 1);
    return false;
}
