// The threads, and what Lua's own library cannot tell about the machine.
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "binding/binding.h"

static int nn_threads(lua_State *L) {
    Team *team = &engine_of(L)->team;
    if (!lua_isnoneornil(L, 1))
        *team = (Team){.threads = check_count(L, 1, "the number of threads", 1, MOST_THREADS)};
    lua_pushinteger(L, (lua_Integer)team->threads);
    return 1;
}

static int core_isa(lua_State *L) {
    lua_pushstring(L, engine_of(L)->isa.kernels[0]->isa);
    return 1;
}

// Seconds of wall time, from some fixed moment.
static int core_clock(lua_State *L) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lua_pushnumber(L, (double)now.tv_sec + (double)now.tv_nsec * 1e-9);
    return 1;
}

// terminal(descriptor) -> its columns and lines, or nothing if it is no terminal
static int core_terminal(lua_State *L) {
    int descriptor = (int)check_count(L, 1, "the descriptor", 0, 2);
    struct winsize size = {0};
    if (!isatty(descriptor)) return 0;
    ioctl(descriptor, TIOCGWINSZ, &size);
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
    return 2;
}

const luaL_Reg system_functions[] = {
    {"threads", nn_threads},     {"isa", core_isa}, {"clock", core_clock},
    {"terminal", core_terminal}, {NULL, NULL},
};
