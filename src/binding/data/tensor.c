// Making tensors, and getting at their numbers.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "binding/data/rows.h"
#include "io/input.h"

static int nn_tensor(lua_State *L) {
    check_arguments(L, "nn.tensor", 2);
    Rows rows = rows_measure(L, 1, "the values");
    Dtype dtype = check_dtype(L, 2, DTYPE_FLOAT64);
    Tensor *tensor = push_tensor(L, rows.rows, rows.columns, dtype);
    rows_read(L, &rows, 0, rows.rows, tensor->data, dtype);
    return 1;
}

Tensor *push_from_sizes(lua_State *L, Tensor *(*push)(lua_State *, size_t, size_t, Dtype)) {
    size_t rows = check_count(L, 1, "the number of rows", 1, MOST_ROWS);
    size_t columns = check_count(L, 2, "the number of columns", 1, MOST_NUMBERS);
    return push(L, rows, columns, check_dtype(L, 3, DTYPE_FLOAT32));
}

static int nn_zeros(lua_State *L) {
    check_arguments(L, "nn.zeros", 3);
    push_from_sizes(L, push_zeros);
    return 1;
}

static int core_is_tensor(lua_State *L) {
    lua_pushboolean(L, test_tensor(L, 1) != nullptr);
    return 1;
}

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "files hold numbers as they lie in memory");

static int core_to_bytes(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1);
    lua_pushlstring(L, tensor->data, tensor_count(tensor) * dtype_size(tensor->dtype));
    return 1;
}

// from_bytes(rows, columns, dtype, bytes, stored) -> tensor. `stored` names the type of the bytes'
// numbers as safetensors does: "F32", "BF16", "I64", "U8" and so on.
static int core_from_bytes(lua_State *L) {
    size_t length = 0;
    const unsigned char *bytes = (const unsigned char *)luaL_checklstring(L, 4, &length);
    const char *stored = luaL_checkstring(L, 5);
    bool is_brain = *stored == 'B';
    Encoding encoding = {(char)tolower(stored[is_brain]),
                         (uint8_t)(strtol(stored + strcspn(stored, "1368"), nullptr, 10) / 8),
                         false};
    const Tensor *tensor = push_from_sizes(L, push_tensor);
    luaL_argcheck(L, encoding.size <= 8 && length == tensor_count(tensor) * encoding.size, 4,
                  "another length");
    if (encoding.kind == 'f' && encoding.size == dtype_size(tensor->dtype))
        return memcpy(tensor->data, bytes, length), 1;
    for (size_t i = 0; i < tensor_count(tensor); i++, bytes += encoding.size) {
        double value = is_brain ? decode_number((unsigned char[]){0, 0, bytes[0], bytes[1]},
                                                (Encoding){'f', 4, false})
                                : decode_number(bytes, encoding);
        number_set(tensor->data, tensor->dtype, i, value);
    }
    return 1;
}

// from_file(rows, columns, dtype, file) -> a tensor of its next bytes, or nothing if they cannot be
// read
static int core_from_file(lua_State *L) {
    const luaL_Stream *file = luaL_checkudata(L, 4, LUA_FILEHANDLE);
    const Tensor *tensor = push_from_sizes(L, push_tensor);
    size_t count = tensor_count(tensor);
    return file->closef && fread(tensor->data, dtype_size(tensor->dtype), count, file->f) == count;
}

static size_t check_row(lua_State *L, const Tensor *tensor) {
    return check_count(L, 2, "the row", 1, tensor->rows) - 1;
}

static size_t check_column(lua_State *L, const Tensor *tensor) {
    return check_count(L, 3, "the column", 1, tensor->columns) - 1;
}

static int t_shape(lua_State *L) {
    check_arguments(L, "tensor:shape", 0);
    const Tensor *tensor = check_tensor(L, 1);
    lua_pushinteger(L, (lua_Integer)tensor->rows);
    lua_pushinteger(L, (lua_Integer)tensor->columns);
    return 2;
}

static int t_dtype(lua_State *L) {
    check_arguments(L, "tensor:dtype", 0);
    lua_pushstring(L, dtype_names[check_tensor(L, 1)->dtype]);
    return 1;
}

static int t_get(lua_State *L) {
    check_arguments(L, "tensor:get", 2);
    const Tensor *tensor = check_tensor(L, 1);
    size_t row = check_row(L, tensor);
    lua_pushnumber(L, tensor_get(tensor, row, check_column(L, tensor)));
    return 1;
}

static int t_set(lua_State *L) {
    check_arguments(L, "tensor:set", 3);
    const Tensor *tensor = check_tensor(L, 1);
    size_t row = check_row(L, tensor), column = check_column(L, tensor);
    tensor_set(tensor, row, column, check_number(L, 4, "the value"));
    return 0;
}

static int t_row(lua_State *L) {
    check_arguments(L, "tensor:row", 1);
    const Tensor *tensor = check_tensor(L, 1);
    View view = view_from_row(tensor_view(tensor), check_row(L, tensor));
    memcpy(push_tensor(L, 1, tensor->columns, tensor->dtype)->data, view.data, view.stride);
    return 1;
}

static int t_totable(lua_State *L) {
    check_arguments(L, "tensor:totable", 0);
    push_in_form(L, 1, FORM_NESTED);
    return 1;
}

static int t_map(lua_State *L) {
    check_arguments(L, "tensor:map", 1);
    const Tensor *tensor = check_tensor(L, 1);
    if (!lua_isfunction(L, 2)) fail(L, "map takes a function, not %s", describe(L, 2));
    const Tensor *result = push_tensor(L, tensor->rows, tensor->columns, tensor->dtype);
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        lua_pushvalue(L, 2);
        lua_pushnumber(L, number_get(tensor->data, tensor->dtype, i));
        lua_call(L, 1, 1);
        number_set(result->data, result->dtype, i,
                   check_number(L, -1, "the result of map's function"));
        lua_pop(L, 1);
    }
    return 1;
}

const luaL_Reg tensor_functions[] = {
    {"tensor", nn_tensor},
    {"zeros", nn_zeros},
    {"is_tensor", core_is_tensor},
    {"to_bytes", core_to_bytes},
    {"from_bytes", core_from_bytes},
    {"from_file", core_from_file},
    {nullptr, nullptr},
};

const luaL_Reg tensor_methods[] = {
    {"shape", t_shape}, {"dtype", t_dtype},     {"get", t_get}, {"set", t_set},
    {"row", t_row},     {"totable", t_totable}, {"map", t_map}, {nullptr, nullptr},
};
