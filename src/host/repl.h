// The interactive session, most of which is session.lua.
#ifndef NNLUA_HOST_REPL_H
#define NNLUA_HOST_REPL_H

#include <lua.h>

// Calls a function of session.lua, and leaves its result on the stack. Returns whether it is true.
bool repl_run(lua_State *L, const char *function);

#endif
