// Runs a script as an embedding program might: in two Lua states on two threads at once, each with
// musl's small stack and an allocator that can be told to fail. Closing a state must give all its
// memory back.
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>

#include "binding/module.h"

typedef struct {
    const char *script;
    lua_Integer allowed; // allocations before they start to fail; negative for no limit
    size_t bytes;
    bool succeeded;
} Run;

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    Run *run = context;
    size_t had = block ? old_size : 0;
    bool is_counted = size > had && run->allowed >= 0;
    if (is_counted) run->allowed--;
    if (is_counted && run->allowed < 0) {
        run->allowed = 0;
        return nullptr;
    }
    void *moved = size ? realloc(block, size) : nullptr;
    if (size == 0) free(block);
    if (moved || size == 0) run->bytes += size - had;
    return moved;
}

// with_allocations(count, f) is pcall(f), with every allocation after that many failing.
static int with_allocations(lua_State *L) {
    Run *run = nullptr;
    lua_getallocf(L, (void **)&run);
    run->allowed = luaL_checkinteger(L, 1);
    int status = lua_pcall(L, 0, 0, 0);
    run->allowed = -1;
    lua_pushboolean(L, status == LUA_OK);
    lua_replace(L, 1);
    return lua_gettop(L);
}

static void *run_script(void *context) {
    Run *run = context;
#if LUA_VERSION_NUM >= 505
    lua_State *L = lua_newstate(allocate, run, luaL_makeseed(nullptr));
#else
    lua_State *L = lua_newstate(allocate, run);
#endif
    luaL_openlibs(L);
    luaL_requiref(L, "nnlua.core", luaopen_nnlua_core, 0);
    lua_register(L, "with_allocations", with_allocations);
    run->succeeded = luaL_dofile(L, run->script) == LUA_OK;
    if (!run->succeeded) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    if (run->bytes) (void)fprintf(stderr, "%zu bytes were never freed\n", run->bytes);
    return nullptr;
}

int main(int argc, char **argv) {
    Run runs[2];
    pthread_t threads[2];
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
#ifndef __SANITIZE_ADDRESS__ // which makes every frame several times as large
    pthread_attr_setstacksize(&small_stack, 128 << 10);
#endif
    bool succeeded = argc == 2;
    for (int i = 0; i < 2 && succeeded; i++) {
        runs[i] = (Run){argv[1], -1, 0, false};
        if (pthread_create(&threads[i], &small_stack, run_script, &runs[i]) != 0) abort();
    }
    for (int i = 0; i < 2 && argc == 2; i++) {
        pthread_join(threads[i], nullptr);
        succeeded &= runs[i].succeeded && runs[i].bytes == 0;
    }
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
