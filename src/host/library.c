#include "host/library.h"

#include <lauxlib.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "binding/module.h"

static int load_embedded(lua_State *L) {
    const EmbeddedFile *file = lua_touserdata(L, lua_upvalueindex(1));
    if (luaL_loadbuffer(L, (const char *)file->text, file->size, file->chunk_name) != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

// The optional MPI module may lie beside the program: where `make` or `make install` put it.
static int search_near_program(lua_State *L) {
    static const char *const places[] = {"build",
                                         "../lib/lua/" LUA_VERSION_MAJOR "." LUA_VERSION_MINOR};
    char path[PATH_MAX];
    if (strcmp(luaL_checkstring(L, 1), "nnlua.mpi") != 0 || !realpath("/proc/self/exe", path))
        return 0;
    const char *folder = dirname(path);
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        lua_pushvalue(L, lua_upvalueindex(1));
        if (access(lua_pushfstring(L, "%s/%s/nnlua/mpi.so", folder, places[i]), R_OK) != 0)
            continue;
        lua_pushliteral(L, "luaopen_nnlua_mpi");
        lua_call(L, 2, 1);
        return 1;
    }
    return 0;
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
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    lua_getfield(L, -2, "loadlib");
    lua_pushcclosure(L, search_near_program, 1);
    lua_rawseti(L, -2, luaL_len(L, -2) + 1);
    lua_pop(L, 3);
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
