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

#include "binding/system/files.h"
#include "io/offsets.h"
#include "io/output.h"

static int true_stdout = -1;

// Drops what this process prints from now on, but not what its children print.
static int core_mute(lua_State *) {
    (void)fflush(stdout);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (true_stdout < 0) true_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (nowhere >= 0) dup2(nowhere, STDOUT_FILENO), close(nowhere);
    return 0;
}

typedef struct {
    pid_t id, parent;
    int pipe, status;
} Child;

// A child that is still running gets a moment to end what it has started. It leads a process group,
// which catches most of that if it cannot.
static void release_child(void *resource) {
    // In short waits, so that neither a signal nor a stall of the machine uses it all up.
    enum { WAITS_OF_GRACE = 100, MILLISECONDS_A_WAIT = 10 };
    Child *child = resource;
    if (child->id <= 0 || getpid() != child->parent) return;
    struct pollfd hangup = {child->pipe, 0, 0};
    if (poll(&hangup, 1, 0) == 0) {
        kill(child->id, SIGTERM);
        kill(child->id, SIGCONT);
        for (int i = 0; i < WAITS_OF_GRACE && poll(&hangup, 1, MILLISECONDS_A_WAIT) <= 0; i++)
            continue;
    }
    kill(-child->id, SIGKILL);
    kill(child->id, SIGKILL);
    while (waitpid(child->id, &child->status, 0) < 0 && errno == EINTR) continue;
    close(child->pipe);
    child->id = 0;
}

static const ResourceKind child_kind = {
    {"child process"}, sizeof(Child), sizeof(Child), release_child};

// Kills this process's children, and gives whether there were any. It is safe in a signal handler.
static bool kill_children() {
    char list[1024];
    int file = open("/proc/thread-self/children", O_RDONLY);
    ssize_t length = file < 0 ? 0 : read(file, list, sizeof list);
    close(file);
    pid_t id = 0;
    for (ssize_t i = 0; i < length; i++) {
        if (list[i] == ' ') kill(id, SIGKILL);
        id = list[i] == ' ' ? 0 : 10 * id + list[i] - '0';
    }
    return length > 0;
}

// A worker adopts its orphaned descendants, so this reaches even those that have left its group.
static void end_descendants() {
    while (waitpid(-1, nullptr, WNOHANG) >= 0 && kill_children()) waitpid(-1, nullptr, 0);
}

static void on_termination(int number) {
    end_descendants();
    kill(0, number); // the group, with this process, whose handler is spent
}

// The open files that children will inherit.
typedef struct {
    size_t count;
    OpenFile *files;
} Offsets;

static void release_offsets(void *resource) {
    Offsets *offsets = resource;
    offsets_rejoin(offsets->files, offsets->count);
    offsets->count = 0;
}

static const ResourceKind offsets_kind = {
    {"offsets"}, sizeof(Offsets), sizeof(Offsets), release_offsets};

// offsets() -> where each open file stands now. It must be closed after the last child has ended.
static int core_offsets(lua_State *L) {
    size_t room = offsets_note(nullptr, 0);
    OpenFile *files = lua_newuserdatauv(L, room * sizeof *files, 0);
    Offsets *offsets = push_resource(L, &offsets_kind);
    *offsets = (Offsets){smaller(offsets_note(files, room), room), files};
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

[[noreturn]] static void live_as_child(lua_State *L, pid_t parent, int pipe,
                                       const Offsets *offsets) {
    sigset_t termination;
    sigemptyset(&termination);
    sigaddset(&termination, SIGTERM);
    setpgid(0, 0);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_termination, .sa_flags = SA_RESETHAND},
              nullptr);
    sigprocmask(SIG_UNBLOCK, &termination, nullptr);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    offsets_separate(offsets->files, offsets->count);
    if (true_stdout >= 0) dup2(true_stdout, STDOUT_FILENO);
    setenv("NNLUA_MPI", "0", 1); // a sweep inside a trial is that trial's own
    lua_pushvalue(L, 1);
    size_t length = 0;
    const char *text = lua_pcall(L, 0, 1, 0) == LUA_OK ? lua_tolstring(L, -1, &length) : nullptr;
    (void)fflush(nullptr);
    end_descendants();
    _exit(text && write_all(pipe, text, length) ? EXIT_SUCCESS : EXIT_FAILURE);
}

// spawn(f, offsets) -> a child that runs f and writes its result. Closing the child kills it.
static int core_spawn(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    const Offsets *offsets = check_resource(L, 2, &offsets_kind);
    Child *child = push_resource(L, &child_kind);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) fail(L, "cannot start a worker: %s", strerror(errno));
    (void)fflush(nullptr); // or the child would print what waits a second time
    pid_t parent = getpid(), id = fork();
    if (id == 0) live_as_child(L, parent, ends[1], offsets);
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
    if (ppoll(pipes, count, &(struct timespec){0, (long)(fmin(seconds, 0.5) * 1e9)}, nullptr) <= 0)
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
    {"offsets", core_offsets}, {"mute", core_mute}, {"spawn", core_spawn},
    {"listen", core_listen},   {"reap", core_reap}, {nullptr, nullptr},
};
