// The threads, and what Lua's own library cannot tell about the machine.
#include <sys/ioctl.h>
#include <unistd.h>

#include "binding/binding.h"

static int nn_threads(lua_State *L) {
    check_arguments(L, "nn.threads", 1);
    Team *team = &engine_of(L)->team;
    if (!lua_isnoneornil(L, 1))
        team->threads = check_count(L, 1, "the number of threads", 1, MOST_THREADS);
    lua_pushinteger(L, (lua_Integer)team->threads);
    return 1;
}

// Lets hooks fire, which is how both nnlua and lua5.4 deliver Ctrl-C. They set their hook on the
// main thread only, so a coroutine borrows it for the moment.
int run_hooks(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main_thread = lua_tothread(L, -1);
    lua_pop(L, 1);
    bool borrows =
        !lua_gethook(L) && lua_gethook(main_thread) && lua_gethookcount(main_thread) == 1;
    if (borrows) lua_sethook(L, lua_gethook(main_thread), lua_gethookmask(main_thread), 1);
    if (!lua_gethook(L)) return 0;
    bool failed =
        luaL_loadstring(L, "for _ = 1, 1000 do end") != LUA_OK || lua_pcall(L, 0, 0, 0) != LUA_OK;
    if (borrows && !lua_gethook(L)) lua_sethook(main_thread, nullptr, 0, 0); // it has spent itself
    if (borrows) lua_sethook(L, nullptr, 0, 0);
    return failed ? lua_error(L) : 0;
}

static int core_isa(lua_State *L) {
    lua_pushstring(L, engine_of(L)->isa.kernels[0]->isa);
    return 1;
}

static int core_clock(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

// terminal(descriptor) -> its columns and lines, or nothing if it is no terminal
static int core_terminal(lua_State *L) {
    int descriptor = (int)check_count(L, 1, "the descriptor", 0, 2);
    struct winsize size = {};
    if (!isatty(descriptor)) return 0;
    ioctl(descriptor, TIOCGWINSZ, &size);
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
    return 2;
}

const luaL_Reg system_functions[] = {
    {"threads", nn_threads}, {"isa", core_isa},           {"run_hooks", run_hooks},
    {"clock", core_clock},   {"terminal", core_terminal}, {nullptr, nullptr},
};
