#include "host/library.h"

#include <lauxlib.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "binding/module.h"

static int load_embedded(lua_State *L) {
    const EmbeddedFile *file = lua_touserdata(L, lua_upvalueindex(1));
    if (luaL_loadbuffer(L, (const char *)file->text, file->size, file->chunk_name) != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

void library_preload(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, luaopen_nnlua_core);
    lua_setfield(L, -2, "nnlua.core");
    for (const EmbeddedFile *file = embedded_files; file->module; file++) {
        lua_pushlightuserdata(L, (void *)file);
        lua_pushcclosure(L, load_embedded, 1);
        lua_setfield(L, -2, file->module);
    }
    lua_pop(L, 1);
}

// A searcher of its own, since package.path cannot hold a folder with ? or ; in its name.
static int search_folder(lua_State *L) {
    static const char *const endings[] = {".lua", "/init.lua"};
    const char *folder = lua_tostring(L, lua_upvalueindex(1));
    const char *name = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        const char *path = lua_pushfstring(L, "%s/%s%s", folder, name, endings[i]);
        if (access(path, R_OK) != 0) continue;
        if (luaL_loadfile(L, path) != LUA_OK) return lua_error(L);
        lua_insert(L, -2);
        return 2;
    }
    lua_pushfstring(L, "no file '%s/%s.lua'", folder, name);
    return 1;
}

// It goes right after the preloaded modules, so that a script gets its own files from any folder.
void library_search_beside(lua_State *L, const char *script) {
    char path[PATH_MAX];
    if (!realpath(script, path)) return;
    int top = lua_gettop(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    luaL_getsubtable(L, -1, "package");
    luaL_getsubtable(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushstring(L, dirname(path));
    lua_pushcclosure(L, search_folder, 1);
    lua_rawseti(L, -2, 2);
    lua_settop(L, top);
}
