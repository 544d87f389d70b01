// What a journal needs beyond Lua's own files: a lock, durable writes and fingerprints.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "binding/files.h"
#include "binding/rows.h"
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

// hash(string or tensor) -> 64 bits. It tells accidents apart, and is no defence against forgery.
static int core_hash(lua_State *L) {
    const Tensor *tensor = test_tensor(L, 1);
    size_t length = tensor ? tensor_count(tensor) * dtype_size(tensor->dtype) : 0;
    const char *bytes = tensor ? tensor->data : luaL_checklstring(L, 1, &length);
    uint64_t hash = length;
    for (size_t done = 0; done < length; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, smaller(length - done, sizeof word));
        hash = random_bits(&(Random){hash ^ word});
    }
    lua_pushinteger(L, (lua_Integer)hash);
    return 1;
}

const luaL_Reg journal_functions[] = {
    {"lock", core_lock}, {"append", core_append}, {"hash", core_hash}, {NULL, NULL}};
