// Where `require` finds things: the Lua library inside the program, and files beside the script.
#ifndef NNLUA_HOST_LIBRARY_H
#define NNLUA_HOST_LIBRARY_H

#include <lua.h>

typedef struct {
    const char *module, *chunk_name;
    const unsigned char *text;
    size_t size;
} EmbeddedFile;

// Written by embed.lua. Ends with an empty entry.
extern const EmbeddedFile embedded_files[];

void library_preload(lua_State *L);
void library_search_beside(lua_State *L, const char *script);

#endif
