// The entry point of nnlua.core.
#ifndef NNLUA_BINDING_MODULE_H
#define NNLUA_BINDING_MODULE_H

#include <lua.h>

[[gnu::visibility("default")]] int luaopen_nnlua_core(lua_State *L);

#endif
