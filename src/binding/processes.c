// Child processes that run a Lua function and send back a string.
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "binding/files.h"
#include "io/output.h"

// What Open MPI's launcher sets, and what MPICH's and Slurm's do.
static const char *const launcher_variables[][2] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}};
enum { LAUNCHERS = sizeof launcher_variables / sizeof *launcher_variables };

// launcher() -> this process's rank, and how many were started
static int core_launcher(lua_State *L) {
    long rank = 0, size = 1;
    for (size_t i = 0; i < LAUNCHERS && size == 1; i++) {
        const char *rank_text = getenv(launcher_variables[i][0]),
                   *size_text = getenv(launcher_variables[i][1]);
        if (rank_text && size_text)
            rank = strtol(rank_text, NULL, 10), size = strtol(size_text, NULL, 10);
    }
    lua_pushinteger(L, rank);
    lua_pushinteger(L, size);
    return 2;
}

static int true_stdout = -1;

// Drops what this process prints from now on, but not what its children print.
static int core_mute(lua_State *L) {
    (void)L;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (true_stdout < 0) true_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (nowhere >= 0) dup2(nowhere, STDOUT_FILENO), close(nowhere);
    return 0;
}

typedef struct {
    pid_t id, parent;
    int pipe, status;
} Child;

// The child leads a process group, so whatever it has started ends with it.
static void release_child(void *resource) {
    Child *child = resource;
    if (child->id <= 0 || getpid() != child->parent) return;
    kill(-child->id, SIGKILL);
    kill(child->id, SIGKILL);
    while (waitpid(child->id, &child->status, 0) < 0 && errno == EINTR) continue;
    close(child->pipe);
    child->id = 0;
}

static const ResourceKind child_kind = {
    {"child process"}, sizeof(Child), sizeof(Child), release_child};

static _Noreturn void live_as_child(lua_State *L, pid_t parent, int pipe) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    if (true_stdout >= 0) dup2(true_stdout, STDOUT_FILENO);
    for (size_t i = 0; i < LAUNCHERS; i++) unsetenv(launcher_variables[i][1]);
    lua_pushvalue(L, 1);
    size_t length = 0;
    const char *text = lua_pcall(L, 0, 1, 0) == LUA_OK ? lua_tolstring(L, -1, &length) : NULL;
    (void)fflush(NULL);
    _exit(text && write_all(pipe, text, length) ? EXIT_SUCCESS : EXIT_FAILURE);
}

// spawn(f) -> a child that runs f and writes its result. Closing the child kills it.
static int core_spawn(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    Child *child = push_resource(L, &child_kind);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) fail(L, "cannot start a worker: %s", strerror(errno));
    (void)fflush(NULL); // or the child would print what waits a second time
    pid_t parent = getpid(), id = fork();
    if (id == 0) live_as_child(L, parent, ends[1]);
    int problem = errno;
    close(ends[1]);
    if (id < 0) close(ends[0]), fail(L, "cannot start a worker: %s", strerror(problem));
    *child = (Child){id, parent, ends[0], 0};
    return 1;
}

// listen(children, seconds) -> the place of one that has written and what it wrote, which is empty
// at its end; or nothing, when the time is up or a signal came
static int core_listen(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = smaller(lua_rawlen(L, 1), MOST_THREADS);
    double seconds = fmax(luaL_checknumber(L, 2), 0);
    struct pollfd pipes[MOST_THREADS];
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        pipes[i] = (struct pollfd){((Child *)check_resource(L, -1, &child_kind))->pipe, POLLIN, 0};
    }
    if (ppoll(pipes, count, &(struct timespec){0, (long)(fmin(seconds, 0.5) * 1e9)}, NULL) <= 0)
        return 0;
    for (size_t i = 0; i < count; i++) {
        char bytes[1 << 14];
        ssize_t length = pipes[i].revents ? read(pipes[i].fd, bytes, sizeof bytes) : -1;
        if (length < 0) continue;
        lua_pushinteger(L, (lua_Integer)i + 1);
        lua_pushlstring(L, bytes, (size_t)length);
        return 2;
    }
    return 0;
}

// reap(child) ends it, and says how it ended.
static int core_reap(lua_State *L) {
    Child *child = check_resource(L, 1, &child_kind);
    release_child(child);
    if (WIFSIGNALED(child->status))
        lua_pushfstring(L, "signal %d (%s)", WTERMSIG(child->status),
                        strsignal(WTERMSIG(child->status)));
    else
        lua_pushfstring(L, "exit code %d", WEXITSTATUS(child->status));
    return 1;
}

const luaL_Reg process_functions[] = {
    {"launcher", core_launcher}, {"mute", core_mute}, {"spawn", core_spawn},
    {"listen", core_listen},     {"reap", core_reap}, {NULL, NULL},
};
