// The optional module nnlua.mpi: strings between the ranks of one job.
#include <lauxlib.h>
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t owner;

// A rank that fails must not wait for the others: leaving abruptly makes the launcher end the job.
static void finalize(int status, void *) {
    if (status == 0 && getpid() == owner) MPI_Finalize();
}

// start() -> rank, size
static int mpi_start(lua_State *L) {
    int started = 0, rank = 0, size = 0;
    MPI_Initialized(&started);
    if (!started) {
        MPI_Init(nullptr, nullptr);
        owner = getpid();
        on_exit(finalize, nullptr);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    lua_pushinteger(L, rank);
    lua_pushinteger(L, size);
    return 2;
}

// send(rank, text)
static int mpi_send(lua_State *L) {
    size_t length = 0;
    const char *text = luaL_checklstring(L, 2, &length);
    luaL_argcheck(L, length <= INT_MAX, 2, "longer than 2 GB");
    MPI_Send(text, (int)length, MPI_BYTE, (int)luaL_checkinteger(L, 1), 0, MPI_COMM_WORLD);
    return 0;
}

// receive() -> text and its sender, or nothing. MPI's own waiting would keep a core busy.
static int mpi_receive(lua_State *L) {
    int has_arrived = 0, length = 0;
    MPI_Status status;
    for (int look = 0; look < 2 && !has_arrived; look++) // the first may only fetch what has come
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_arrived, &status);
    if (!has_arrived) return 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    luaL_Buffer buffer;
    char *text = luaL_buffinitsize(L, &buffer, (size_t)length);
    MPI_Recv(text, length, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    luaL_pushresultsize(&buffer, (size_t)length);
    lua_pushinteger(L, status.MPI_SOURCE);
    return 2;
}

[[gnu::visibility("default")]] int luaopen_nnlua_mpi(lua_State *L);

int luaopen_nnlua_mpi(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start", mpi_start}, {"send", mpi_send}, {"receive", mpi_receive}, {nullptr, nullptr}};
    luaL_newlib(L, functions);
    return 1;
}
