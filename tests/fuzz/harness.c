// Feeds libFuzzer's bytes to one of the readers in readers.lua, as a file.
#include <lauxlib.h>
#include <lualib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binding/module.h"

// Much of each reader is Lua, so its lines count as coverage too.
[[gnu::section("__libfuzzer_extra_counters")]] static uint8_t lines_reached[1 << 16];

static lua_State *state;
static int file;

static void count_line(lua_State *L, lua_Debug *event) {
    lua_getinfo(L, "S", event);
    size_t place =
        (event->srclen * 7919 + (size_t)event->linedefined * 131) * 31 + (size_t)event->currentline;
    lines_reached[place % sizeof lines_reached] = 1;
}

static void must(int status) {
    if (status == LUA_OK) return;
    (void)fprintf(stderr, "%s\n", lua_tostring(state, -1));
    abort();
}

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(int *, char ***) {
    file = memfd_create("input", 0);
    state = luaL_newstate();
    luaL_openlibs(state);
    luaL_requiref(state, "nnlua.core", luaopen_nnlua_core, 0);
    must(luaL_loadfile(state, "tests/fuzz/readers.lua"));
    lua_pushfstring(state, "/proc/self/fd/%d", file);
    must(lua_pcall(state, 1, 1, 0));
    lua_sethook(state, count_line, LUA_MASKLINE, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (ftruncate(file, 0) != 0 || pwrite(file, bytes, size, 0) != (ssize_t)size) abort();
    lua_pushvalue(state, -1);
    must(lua_pcall(state, 0, 0, 0));
    return 0;
}
