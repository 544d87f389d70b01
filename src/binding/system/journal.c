// What a journal needs beyond Lua's own files: a lock, durable writes, fingerprints, and a way
// to see what a trial calls.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding/data/rows.h"
#include "binding/system/files.h"
#include "io/output.h"

static int check_descriptor(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 1, "a closed file");
    return fileno(stream->f);
}

// lock(file) -> false if another process has it. Children do not inherit this kind of lock.
static int core_lock(lua_State *L) {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    lua_pushboolean(L, fcntl(check_descriptor(L), F_SETLK, &whole) == 0 ||
                           (errno != EACCES && errno != EAGAIN));
    return 1;
}

// append(file, path, length, text) cuts the file to a length, and then adds the text durably.
static int core_append(lua_State *L) {
    int descriptor = check_descriptor(L);
    const char *path = check_path(L, 2);
    size_t count = 0;
    const char *text = luaL_checklstring(L, 4, &count);
    off_t length = (off_t)luaL_checkinteger(L, 3);
    bool is_whole = lseek(descriptor, 0, SEEK_END) == length || ftruncate(descriptor, length) == 0;
    if (!is_whole || !write_all(descriptor, text, count) || fdatasync(descriptor) != 0 ||
        (length == 0 && !sync_folder_of(path)))
        fail(L, "cannot write %s: %s", path, strerror(errno));
    return 0;
}

// It tells accidents apart, and is no defence against forgery.
static uint64_t add_to_hash(uint64_t hash, const char *bytes, size_t length) {
    for (size_t done = 0; done < length; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, smaller(length - done, sizeof word));
        hash = random_bits(&(Random){hash ^ word});
    }
    return hash;
}

// hash(string or tensor) -> 64 bits
static int core_hash(lua_State *L) {
    const Tensor *tensor = test_tensor(L, 1);
    size_t length = tensor ? tensor_count(tensor) * dtype_size(tensor->dtype) : 0;
    const char *bytes = tensor ? tensor->data : luaL_checklstring(L, 1, &length);
    lua_pushinteger(L, (lua_Integer)add_to_hash(length, bytes, length));
    return 1;
}

static uint64_t hash_file(int descriptor, uint64_t hash) {
    char bytes[1 << 14];
    off_t done = 0;
    for (ssize_t count; (count = pread(descriptor, bytes, sizeof bytes, done)) > 0; done += count)
        hash = add_to_hash(hash, bytes, (size_t)count);
    return hash ^ (uint64_t)done;
}

// file_stamp(path or open file) -> hex digits for what reading it would give, or a word where there
// is nothing to read. It gives nothing for what may change as it is read, such as a pipe.
static int core_file_stamp(lua_State *L) {
    const char *path = lua_tostring(L, 1);
    int descriptor = path ? -1 : check_descriptor(L);
    int mode = path ? O_RDONLY : fcntl(descriptor, F_GETFL) & O_ACCMODE;
    struct stat status;
    bool exists = (path ? stat(path, &status) : fstat(descriptor, &status)) == 0;
    if (!exists || S_ISDIR(status.st_mode) || mode == O_WRONLY) {
        lua_pushstring(L, exists ? "unreadable" : "missing");
        return 1;
    }
    if (!S_ISREG(status.st_mode) || mode == O_RDWR) return 0;
    long offset = path ? 0 : ftell(((luaL_Stream *)lua_touserdata(L, 1))->f);
    if (path) descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char digits[17];
    (void)snprintf(digits, sizeof digits, "%016" PRIx64, hash_file(descriptor, (uint64_t)offset));
    if (path) close(descriptor);
    lua_pushstring(L, digits);
    return 1;
}

// first_function(coroutine) -> the function of one that has yet to start, which `debug` cannot show
static int core_first_function(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTHREAD);
    lua_State *thread = lua_tothread(L, 1);
    lua_Debug frame;
    if (lua_getstack(thread, 0, &frame) || lua_gettop(thread) != 1) return 0;
    lua_pushvalue(thread, 1);
    lua_xmove(thread, L, 1);
    return 1;
}

// Its address is the registry key of the handlers.
static const char call_handlers;

// A hook runs in the frame of the call, so the stack holds the arguments.
static void on_call(lua_State *L, lua_Debug *call) {
    int count = (int)smaller((size_t)lua_gettop(L), 2);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &call_handlers) != LUA_TTABLE) return;
    lua_getinfo(L, "f", call);
    if (lua_rawget(L, -2) == LUA_TNIL) return;
    for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
    lua_call(L, count, 0);
}

// watch_calls(handlers) has handlers[f] called with the first two arguments of each call of f,
// under whatever name. nil ends that. It gives whether it was watching until now.
static int core_watch_calls(lua_State *L) {
    bool was_watching = lua_gethook(L) == on_call;
    lua_settop(L, 1);
    lua_sethook(L, on_call, lua_istable(L, 1) ? LUA_MASKCALL : 0, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &call_handlers);
    lua_pushboolean(L, was_watching);
    return 1;
}

const luaL_Reg journal_functions[] = {
    {"lock", core_lock},
    {"append", core_append},
    {"hash", core_hash},
    {"file_stamp", core_file_stamp},
    {"first_function", core_first_function},
    {"watch_calls", core_watch_calls},
    {nullptr, nullptr},
};
