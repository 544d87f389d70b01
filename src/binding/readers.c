// Binary files of numbers, as tensors.
#include "binding/input.h"
#include "binding/rows.h"
#include "io/idx.h"

// read_idx(path, as_pixels) -> tensor. With `as_pixels`, unsigned bytes stay bytes.
static int core_read_idx(lua_State *L) {
    lua_settop(L, 2);
    Input *input = push_input(L);
    IdxHeader header;
    check_input(L, input, idx_read_header(input, &header));
    bool pixels = lua_toboolean(L, 2) && header.encoding.kind == 'u';
    const Tensor *tensor =
        push_tensor(L, header.rows, header.columns, pixels ? DTYPE_PIXEL : DTYPE_FLOAT64);
    size_t count = tensor_count(tensor);
    bool read = pixels ? input_read(input, tensor->data, count)
                       : input_read_numbers(input, header.encoding, (double *)tensor->data, count);
    check_input(L, input, read && input_expect_end(input));
    return 1;
}

const luaL_Reg reader_functions[] = {{"read_idx", core_read_idx}, {NULL, NULL}};
