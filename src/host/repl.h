// The interactive session.
#ifndef NNLUA_HOST_REPL_H
#define NNLUA_HOST_REPL_H

#include <lua.h>
#include <stdbool.h>

bool repl_run(lua_State *L);

#endif
