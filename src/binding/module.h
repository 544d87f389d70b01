// The entry point of nnlua.core.
#ifndef NNLUA_BINDING_MODULE_H
#define NNLUA_BINDING_MODULE_H

#include <lua.h>

[[gnu::visibility("default")]] int luaopen_nnlua_core(lua_State *L);

// Large pages are quicker to touch for the first time, and lie evenly in the caches.
enum { LARGE_PAGE = 2 << 20 };
void prefer_large_pages(char *storage, size_t bytes);

#endif
