// Copies of some of a tensor's rows or columns, and of several tensors joined.
#include "binding/data/rows.h"

enum { ROWS = 1, COLUMNS };

static size_t length_of(const Tensor *tensor, size_t axis) {
    return axis == ROWS ? tensor->rows : tensor->columns;
}

static const Tensor *push_like(lua_State *L, const Tensor *tensor, size_t axis, size_t length) {
    return push_tensor(L, axis == ROWS ? length : tensor->rows,
                       axis == ROWS ? tensor->columns : length, tensor->dtype);
}

static void copy_run(const Tensor *to, size_t place, const Tensor *from, size_t first, size_t count,
                     size_t axis) {
    View target = tensor_view(to), source = tensor_view(from);
    size_t size = dtype_size(to->dtype);
    if (axis == ROWS)
        memcpy(view_row(target, place), view_row(source, first), count * source.stride);
    for (size_t row = 0; axis == COLUMNS && row < to->rows; row++)
        memcpy(view_row(target, row) + place * size, view_row(source, row) + first * size,
               count * size);
}

static int take_range(lua_State *L, size_t axis) {
    const Tensor *tensor = check_tensor(L, 1);
    size_t length = length_of(tensor, axis);
    size_t first =
        check_count(L, 2, axis == ROWS ? "the first row" : "the first column", 1, length);
    size_t last =
        lua_isnoneornil(L, 3)
            ? first
            : check_count(L, 3, axis == ROWS ? "the last row" : "the last column", first, length);
    copy_run(push_like(L, tensor, axis, last - first + 1), 0, tensor, first - 1, last - first + 1,
             axis);
    return 1;
}

static int take(lua_State *L, size_t axis) {
    check_arguments(L, axis == ROWS ? "tensor:rows" : "tensor:columns", 2);
    const Tensor *tensor = check_tensor(L, 1), *places = test_tensor(L, 2);
    if (!places && !lua_istable(L, 2)) return take_range(L, axis);
    if (!lua_isnoneornil(L, 3))
        fail(L, "after a list of places, there is no use for %s", describe(L, 3));
    size_t count = places ? tensor_count(places) : lua_rawlen(L, 2);
    if (count == 0) fail(L, "the list of places is empty");
    const Tensor *result = push_like(L, tensor, axis, count);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        if (places)
            lua_pushnumber(L, number_get(places->data, places->dtype, i));
        else
            lua_rawgeti(L, 2, (lua_Integer)i + 1);
        size_t place =
            check_count(L, -1, axis == ROWS ? "a row" : "a column", 1, length_of(tensor, axis));
        copy_run(result, i, tensor, place - 1, 1, axis);
    }
    return 1;
}

static int t_rows(lua_State *L) {
    return take(L, ROWS);
}

static int t_columns(lua_State *L) {
    return take(L, COLUMNS);
}

static int t_slice(lua_State *L) {
    check_arguments(L, "tensor:slice", 3);
    return take_range(L, lua_isnoneornil(L, 4) ? COLUMNS
                                               : check_count(L, 4, "the axis", ROWS, COLUMNS));
}

static int push_copy(lua_State *L, const Tensor *tensor, size_t rows, size_t columns) {
    memcpy(push_tensor(L, rows, columns, tensor->dtype)->data, tensor->data,
           rows * columns * dtype_size(tensor->dtype));
    return 1;
}

// -1 gives 0, for whatever size is left.
static size_t size_or_free(lua_State *L, int index, const char *name) {
    bool is_free = lua_isinteger(L, index) && lua_tointeger(L, index) == -1;
    return is_free ? 0 : check_count(L, index, name, 1, MOST_ROWS);
}

static int t_reshape(lua_State *L) {
    check_arguments(L, "tensor:reshape", 2);
    const Tensor *tensor = check_tensor(L, 1);
    if (lua_istable(L, 2) && lua_isnoneornil(L, 3) && lua_rawlen(L, 2) <= 2) {
        lua_settop(L, 2);
        lua_rawgeti(L, 2, 1);
        lua_rawgeti(L, 2, 2);
        lua_remove(L, 2);
    }
    int last = lua_isnoneornil(L, 3) ? 2 : 3;
    size_t rows = last == 2 ? 1 : size_or_free(L, 2, "the number of rows");
    size_t columns = size_or_free(L, last, "the number of columns");
    if (rows == 0 && columns == 0) fail(L, "only one size can be -1");
    if (rows == 0) rows = divide_up(tensor_count(tensor), columns);
    if (columns == 0) columns = divide_up(tensor_count(tensor), rows);
    if (rows * columns != tensor_count(tensor))
        fail(L,
             "a tensor of %zu x %zu cannot become %zu x %zu: the new shape must hold as many "
             "numbers",
             tensor->rows, tensor->columns, rows, columns);
    return push_copy(L, tensor, rows, columns);
}

static int t_detach(lua_State *L) {
    check_arguments(L, "tensor:detach", 0);
    const Tensor *tensor = check_tensor(L, 1);
    return push_copy(L, tensor, tensor->rows, tensor->columns);
}

static const Tensor *push_entry(lua_State *L, size_t place) {
    lua_rawgeti(L, 1, (lua_Integer)place + 1);
    return check_tensor(L, lua_gettop(L));
}

// concat(tensors of one type, axis)
static int core_concat(lua_State *L) {
    enum { ROWS_IN_THE_CACHE = 32 };
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t axis = check_count(L, 2, "the axis", ROWS, COLUMNS), across = ROWS + COLUMNS - axis;
    size_t count = lua_rawlen(L, 1), total = 0;
    const Tensor *first = push_entry(L, 0);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        const Tensor *part = push_entry(L, i);
        if (part->dtype != first->dtype || length_of(part, across) != length_of(first, across))
            fail(L,
                 "cannot join tensors of %zu x %zu and %zu x %zu along axis %zu: they need as many "
                 "%s",
                 first->rows, first->columns, part->rows, part->columns, axis,
                 axis == ROWS ? "columns" : "rows");
        total += length_of(part, axis);
    }
    const Tensor *result = push_like(L, first, axis, total);
    size_t band = axis == ROWS ? result->rows : ROWS_IN_THE_CACHE;
    for (size_t row = 0; row < result->rows; row += band)
        for (size_t i = 0, place = 0; i < count; i++, lua_pop(L, 1)) {
            Tensor to = tensor_rows(result, row, band),
                   part = tensor_rows(push_entry(L, i), row, band);
            copy_run(&to, place, &part, 0, length_of(&part, axis), axis);
            place += length_of(&part, axis);
        }
    return 1;
}

// are_float32(given) -> whether it is a list of such tensors, and whether it has no other keys
static int core_are_float32(lua_State *L) {
    size_t count = lua_istable(L, 1) ? lua_rawlen(L, 1) : 0, keys = 0;
    if (count == 0) return 0;
    for (size_t place = 1; place <= count; place++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, (lua_Integer)place);
        const Tensor *tensor = test_tensor(L, -1);
        if (!tensor || tensor->dtype != DTYPE_FLOAT32) return 0;
    }
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) keys++;
    lua_pushboolean(L, true);
    lua_pushboolean(L, keys == count);
    return 2;
}

const luaL_Reg indexing_methods[] = {
    {"rows", t_rows},       {"columns", t_columns}, {"slice", t_slice},
    {"reshape", t_reshape}, {"detach", t_detach},   {nullptr, nullptr},
};

const luaL_Reg indexing_functions[] = {
    {"concat", core_concat}, {"are_float32", core_are_float32}, {nullptr, nullptr}};
