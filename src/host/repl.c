#include "host/repl.h"

#include <lauxlib.h>

#include "host/call.h"

// call(f, ...) is pcall with a traceback and with Ctrl-C.
static int host_call(lua_State *L) {
    int status = call_with_traceback(L, lua_gettop(L) - 1, LUA_MULTRET);
    luaL_checkstack(L, 1, NULL);
    lua_pushboolean(L, status == LUA_OK);
    lua_insert(L, 1);
    return lua_gettop(L);
}

bool repl_run(lua_State *L) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "nnlua.host.repl");
    lua_call(L, 1, 1);
    lua_pushcfunction(L, host_call);
    lua_call(L, 1, 0);
    return true;
}
