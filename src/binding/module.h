// The entry point of nnlua.core.
#ifndef NNLUA_BINDING_MODULE_H
#define NNLUA_BINDING_MODULE_H

#include <lua.h>

__attribute__((visibility("default"))) int luaopen_nnlua_core(lua_State *L);

#endif
