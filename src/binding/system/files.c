#include "binding/system/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "binding/data/rows.h"
#include "io/array.h"
#include "io/output.h"

static int release_resource(lua_State *L) {
    const ResourceKind **header = luaL_checkudata(L, 1, "resource");
    (*header)->release(header + 1);
    return 0;
}

void *push_resource(lua_State *L, const ResourceKind *kind) {
    const ResourceKind **header = lua_newuserdatauv(L, sizeof(void *) + kind->size, 1);
    *header = kind;
    memset(header + 1, 0, kind->zeroed);
    if (luaL_getmetatable(L, "resource") == LUA_TNIL) {
        const luaL_Reg closers[] = {
            {"__gc", release_resource}, {"__close", release_resource}, {nullptr, nullptr}};
        lua_pop(L, 1);
        luaL_newlib(L, closers);
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, "resource");
    }
    lua_setmetatable(L, -2);
    return header + 1;
}

void *check_resource(lua_State *L, int index, const ResourceKind *kind) {
    return (const ResourceKind **)check_object(L, index, &kind->type) + 1;
}

const char *check_path(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TSTRING || strlen(lua_tostring(L, index)) != lua_rawlen(L, index))
        fail(L, "expected the path of a file, not %s", describe(L, index));
    return lua_tostring(L, index);
}

void check_input(lua_State *L, const Input *input, const char *path) {
    run_hooks(L);
    if (input->problem[0])
        fail(L, "cannot read %s: %s", strcmp(path, "-") == 0 ? "standard input" : path,
             input->problem);
}

static void release_input(void *input) {
    input_close(input);
}

Input *push_input(lua_State *L) {
    static const ResourceKind kind = {{"input"}, sizeof(Input), sizeof(Input), release_input};
    const char *path = check_path(L, 1);
    Input *input = push_resource(L, &kind);
    lua_toclose(L, -1);
    input_open(input, path);
    check_input(L, input, path);
    return input;
}

// Unsigned bytes may stay bytes; otherwise the smallest type that holds the numbers exactly.
static int read_array(lua_State *L, bool (*read_header)(Input *, ArrayHeader *), bool as_pixels) {
    Input *input = push_input(L);
    ArrayHeader header = {};
    read_header(input, &header);
    check_input(L, input, lua_tostring(L, 1));
    Encoding encoding = header.encoding;
    Dtype dtype = encoding.size <= (encoding.kind == 'f' ? 4 : 2) ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    if (as_pixels && encoding.kind == 'u') dtype = DTYPE_PIXEL;
    array_read(input, &header, push_tensor(L, header.rows, header.columns, dtype)->data,
               dtype_size(dtype));
    check_input(L, input, lua_tostring(L, 1));
    lua_newtable(L);
    for (size_t axis = 1; axis < header.dimensions; axis++) {
        lua_pushinteger(L, (lua_Integer)header.sizes[axis]);
        lua_rawseti(L, -2, (lua_Integer)axis);
    }
    lua_pushboolean(L, encoding.kind == 'u' && encoding.size == 1);
    return 3;
}

// read_idx(path, as_pixels) -> tensor, the shape of a row, and whether the file has bytes
static int core_read_idx(lua_State *L) {
    return read_array(L, idx_read_header, lua_toboolean(L, 2));
}

static int core_read_npy(lua_State *L) {
    return read_array(L, npy_read_header, false);
}

static void release_output(void *output) {
    output_close(output);
}

[[noreturn]] static void fail_to_write(lua_State *L) {
    fail(L, "cannot write %s: %s", lua_tostring(L, 1), strerror(errno));
}

// Opens the path that is the first argument, until the function returns.
static Output *push_output(lua_State *L) {
    static const ResourceKind kind = {{"output"}, sizeof(Output), sizeof(Output), release_output};
    const char *path = check_path(L, 1);
    Output *output = push_resource(L, &kind);
    lua_toclose(L, -1);
    if (!output_open(output, path)) fail_to_write(L);
    return output;
}

// check_writable(path) raises the error that writing would, and writes nothing.
static int core_check_writable(lua_State *L) {
    struct stat file;
    // Opening a named pipe would wait for its reader, and closing it would send that away.
    if (stat(check_path(L, 1), &file) != 0 || !S_ISFIFO(file.st_mode)) push_output(L);
    return 0;
}

// write_file(path, source) writes a list of strings, or those that a function gives until it gives
// nil.
static int core_write_file(lua_State *L) {
    lua_settop(L, 2);
    Output *output = push_output(L);
    bool going = true;
    for (lua_Integer piece = 1; going; piece++, lua_pop(L, 1)) {
        if (lua_istable(L, 2)) {
            lua_rawgeti(L, 2, piece);
        } else {
            lua_pushvalue(L, 2);
            lua_call(L, 0, 1);
        }
        size_t length = 0;
        const char *bytes = lua_tolstring(L, -1, &length);
        if (!bytes && output_commit(output)) return 0;
        going = bytes && write_all(output->descriptor, bytes, length);
    }
    fail_to_write(L);
}

const luaL_Reg file_functions[] = {
    {"read_idx", core_read_idx},
    {"read_npy", core_read_npy},
    {"check_writable", core_check_writable},
    {"write_file", core_write_file},
    {nullptr, nullptr},
};
