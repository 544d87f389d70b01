#include "binding/data/rows.h"

#include <math.h>
#include <string.h>

const Type tensor_type = {"tensor"};

typedef struct {
    const Type *type;
    Tensor tensor;
} TensorObject;

Tensor *push_tensor(lua_State *L, size_t rows, size_t columns, Dtype dtype) {
    if (rows > MOST_ROWS || columns > MOST_NUMBERS || rows * columns > MOST_NUMBERS)
        fail(L, "%zu x %zu numbers are too many: the limit is %zu", rows, columns, MOST_NUMBERS);
    char *data = push_storage(L, sizeof(TensorObject), rows * columns * dtype_size(dtype), 0);
    TensorObject *object = mark_object(L, &tensor_type);
    object->tensor = (Tensor){rows, columns, dtype, data};
    return &object->tensor;
}

Tensor *push_zeros(lua_State *L, size_t rows, size_t columns, Dtype dtype) {
    Tensor *tensor = push_tensor(L, rows, columns, dtype);
    memset(tensor->data, 0, tensor_count(tensor) * dtype_size(dtype));
    return tensor;
}

Tensor *test_tensor(lua_State *L, int index) {
    TensorObject *object = test_object(L, index, &tensor_type);
    return object ? &object->tensor : nullptr;
}

Tensor *check_tensor(lua_State *L, int index) {
    return &((TensorObject *)check_object(L, index, &tensor_type))->tensor;
}

Rows rows_measure(lua_State *L, int index, const char *name) {
    Rows rows = {index, name, FORM_NUMBER, .rows = 1, .columns = 1};
    int type = lua_type(L, index);
    if (type == LUA_TTABLE) {
        rows.form = FORM_FLAT;
        rows.columns = lua_rawlen(L, index);
        if (lua_rawgeti(L, index, 1) == LUA_TTABLE)
            rows = (Rows){index, name, FORM_NESTED, .rows = rows.columns,
                          .columns = lua_rawlen(L, -1)};
        lua_pop(L, 1);
        if (rows.columns == 0)
            fail(L,
                 "there are no numbers in %s%s: expected a list such as {1, 2}, or a list of such "
                 "rows",
                 rows.form == FORM_NESTED ? "row 1 of " : "", name);
    } else if (type != LUA_TNUMBER) {
        const Tensor *tensor = test_tensor(L, index);
        if (!tensor)
            fail(L, "%s must be a list of numbers, a list of rows or a tensor, not %s", name,
                 describe(L, index));
        return rows_of_tensor(tensor, index, name);
    }
    return rows;
}

void rows_recognise_nesting(lua_State *L, Rows *rows, size_t depth, const size_t *sizes) {
    enum { MOST_LEVELS = 8 };
    size_t lengths[MOST_LEVELS], levels = 0, count = 1;
    for (size_t level = 0; level < depth; level++) count *= sizes[level];
    for (lua_pushvalue(L, rows->index); levels < MOST_LEVELS && lua_istable(L, -1);
         lua_remove(L, -2)) {
        lengths[levels++] = lua_rawlen(L, -1);
        lua_rawgeti(L, -1, 1);
    }
    lua_pop(L, 1);
    bool is_flat = levels == 2 && rows->columns == count;
    if (is_flat || levels < depth || levels > depth + 1) return;
    if (memcmp(lengths + (levels - depth), sizes, depth * sizeof *sizes) != 0) return;
    if (levels == depth) rows->form = FORM_FLAT, rows->rows = 1;
    rows->columns = count, rows->depth = depth, rows->sizes = sizes;
}

// Without a metatable the ordinary calls are raw too, and they have a quicker path for lists.
static bool is_plain(lua_State *L, int table) {
    if (!lua_getmetatable(L, table)) return true;
    lua_pop(L, 1);
    return false;
}

// Replaces a category's name on top of the stack by its number, or by NaN if it is unknown.
static int look_up_category(lua_State *L, const Rows *rows, size_t column) {
    int type = lua_type(L, -1);
    bool is_name = type == LUA_TSTRING || type == LUA_TNUMBER || type == LUA_TBOOLEAN;
    if (lua_rawgeti(L, rows->categories, (lua_Integer)column + 1) == LUA_TTABLE && is_name) {
        lua_pushvalue(L, -2);
        lua_pushnumber(L, lua_rawget(L, -2) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN);
        lua_replace(L, -4);
        lua_pop(L, 1);
        type = LUA_TNUMBER;
    }
    lua_pop(L, 1);
    return type;
}

// Takes the cell on top of the stack.
static bool is_exact_cell(lua_State *L, size_t column, int categories) {
    int top = lua_gettop(L) - 1;
    bool exact = lua_type(L, -1) == LUA_TNUMBER;
    if (categories && lua_rawgeti(L, categories, (lua_Integer)column + 1) == LUA_TTABLE) {
        lua_pushvalue(L, top + 1);
        exact = lua_rawget(L, -2) == LUA_TNUMBER;
    } else if (exact && categories && lua_rawgeti(L, categories, 0) == LUA_TTABLE) {
        lua_pushvalue(L, top + 1);
        exact = lua_rawget(L, -2) == LUA_TNIL;
    }
    lua_settop(L, top);
    return exact;
}

static bool is_exact(lua_State *L, int table, size_t columns, int categories) {
    bool exact = lua_istable(L, table) && lua_rawlen(L, table) == columns;
    for (size_t column = 0; exact && column < columns; column++) {
        lua_rawgeti(L, table, (lua_Integer)column + 1);
        exact = is_exact_cell(L, column, categories);
    }
    return exact;
}

bool rows_are_exact(lua_State *L, int index, size_t columns, int categories) {
    bool is_nested = lua_rawgeti(L, index, 1) == LUA_TTABLE, exact = true;
    lua_pop(L, 1);
    if (!is_nested) return is_exact(L, index, columns, categories);
    for (size_t row = lua_rawlen(L, index); exact && row > 0; row--, lua_pop(L, 1)) {
        lua_rawgeti(L, index, (lua_Integer)row);
        exact = is_exact(L, lua_gettop(L), columns, categories);
    }
    return exact;
}

static void read_row(lua_State *L, const Rows *rows, int table, size_t row, char *to, Dtype dtype) {
    enum { PUSHED_AT_ONCE = 16 }; // popping once for many numbers saves a third of the calls
    size_t columns = rows->columns;
    int top = lua_gettop(L);
    int (*get)(lua_State *, int, lua_Integer) = is_plain(L, table) ? lua_geti : lua_rawgeti;
    for (size_t column = 0; column < columns; column++) {
        int type = get(L, table, (lua_Integer)column + 1);
        if (rows->categories) type = look_up_category(L, rows, column);
        if (type != LUA_TNUMBER)
            fail(L, "row %zu, column %zu of %s is %s, not a number", row + 1, column + 1,
                 rows->name, describe(L, -1));
        if (to) number_set(to, dtype, column, lua_tonumber(L, -1));
        if (column % PUSHED_AT_ONCE == PUSHED_AT_ONCE - 1) lua_settop(L, top);
    }
    if (columns % PUSHED_AT_ONCE) lua_settop(L, top);
}

// Reads the table on top of the stack, which is at a level of a nested row.
// NOLINTNEXTLINE(misc-no-recursion)
static char *read_level(lua_State *L, const Rows *rows, size_t level, size_t row, char *to,
                        Dtype dtype) {
    size_t length = rows->sizes[level];
    if (!lua_istable(L, -1) || lua_rawlen(L, -1) != length)
        fail(L, "row %zu of %s is ragged: each list at depth %zu must have length %zu", row + 1,
             rows->name, level + 1, length);
    if (level + 1 == rows->depth) {
        read_row(L, &(Rows){.name = rows->name, .columns = length}, lua_gettop(L), row, to, dtype);
        return to ? to + length * dtype_size(dtype) : nullptr;
    }
    for (size_t i = 1; i <= length; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i);
        to = read_level(L, rows, level + 1, row, to, dtype);
    }
    return to;
}

void rows_read(lua_State *L, const Rows *rows, size_t first, size_t count, char *to, Dtype dtype) {
    luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
    if (rows->tensor) {
        const char *from = view_row(tensor_view(rows->tensor), first);
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): rows are never read as pixels
        engine_of(L)->isa.kernels[dtype]->convert(to, from, rows->tensor->dtype,
                                                  count * rows->columns);
    } else if (rows->depth) {
        for (size_t row = first; row < first + count; row++, lua_pop(L, 1)) {
            if (rows->form == FORM_FLAT)
                lua_pushvalue(L, rows->index);
            else
                lua_rawgeti(L, rows->index, (lua_Integer)row + 1);
            to = read_level(L, rows, 0, row, to, dtype);
        }
    } else if (rows->form == FORM_FLAT) {
        read_row(L, rows, rows->index, 0, to, dtype);
    } else if (rows->form == FORM_NESTED) {
        int slot = lua_gettop(L) + 1;
        for (size_t row = first; row < first + count; row++) {
            if (lua_rawgeti(L, rows->index, (lua_Integer)row + 1) != LUA_TTABLE)
                fail(L, "row %zu of %s is %s, not a list of numbers", row + 1, rows->name,
                     describe(L, -1));
            if (lua_rawlen(L, slot) != rows->columns)
                fail(L, "row %zu of %s has length %zu, but row 1 has length %zu", row + 1,
                     rows->name, (size_t)lua_rawlen(L, slot), rows->columns);
            read_row(L, rows, slot, row, to, dtype);
            if (to) to += rows->columns * dtype_size(dtype);
            lua_pop(L, 1);
        }
    } else {
        number_set(to, dtype, 0, lua_tonumber(L, rows->index));
    }
}

Tensor *rows_push_tensor(lua_State *L, const Rows *rows, Dtype dtype) {
    if (rows->tensor && rows->tensor->dtype == dtype) {
        lua_pushvalue(L, rows->index);
        return test_tensor(L, -1);
    }
    Tensor *tensor = push_tensor(L, rows->rows, rows->columns, dtype);
    rows_read(L, rows, 0, rows->rows, tensor->data, dtype);
    return tensor;
}

void push_empty_table(lua_State *L, Form form, Dims dims) {
    if (larger(dims.rows, dims.columns) > INT_MAX)
        fail(L, "there are too many numbers for a table");
    lua_createtable(L, (int)(form == FORM_NESTED ? dims.rows : dims.columns), 0);
    for (size_t row = 1; form == FORM_NESTED && row <= dims.rows; row++) {
        lua_createtable(L, (int)dims.columns, 0);
        lua_rawseti(L, -2, (lua_Integer)row);
    }
}

static void fill_row(lua_State *L, int table, const Source *from, size_t row) {
    for (size_t column = 0; column < from->columns; column++) {
        lua_pushnumber(L, source_get(from, row, column));
        lua_rawseti(L, table, (lua_Integer)column + 1);
    }
}

void table_fill(lua_State *L, int index, Form form, size_t first, size_t count,
                const Source *from) {
    if (form != FORM_NESTED) {
        fill_row(L, index, from, 0);
        return;
    }
    int slot = lua_gettop(L) + 1;
    for (size_t row = 0; row < count; row++) {
        if (lua_rawgeti(L, index, (lua_Integer)(first + row) + 1) != LUA_TTABLE)
            fail(L, "row %zu of out is %s, not a table", first + row + 1, describe(L, -1));
        fill_row(L, slot, from, row);
        lua_pop(L, 1);
    }
}

void table_trim(lua_State *L, int table, size_t length) {
    for (size_t extra = lua_rawlen(L, table); extra > length; extra = lua_rawlen(L, table)) {
        lua_pushnil(L);
        lua_rawseti(L, table, (lua_Integer)extra);
    }
}

enum { LONGEST_ROW_ON_THE_STACK = 1024 };

// Lua's own constructor fills a list twice as quickly as its API does.
static void push_short_rows(lua_State *L, const Source *from, size_t rows) {
    static const char constructor[] = "return {...}";
    luaL_checkstack(L, (int)from->columns + 3, nullptr);
    lua_createtable(L, (int)rows, 0);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, constructor) == LUA_TNIL) {
        if (luaL_loadbuffer(L, constructor, sizeof constructor - 1, "=[nnlua]") != LUA_OK)
            lua_error(L);
        lua_copy(L, -1, -2);
        lua_rawsetp(L, LUA_REGISTRYINDEX, constructor);
    }
    for (size_t row = 0; row < rows; row++) {
        lua_pushvalue(L, -1);
        for (size_t column = 0; column < from->columns; column++)
            lua_pushnumber(L, source_get(from, row, column));
        lua_call(L, (int)from->columns, 1);
        lua_rawseti(L, -3, (lua_Integer)row + 1);
    }
    lua_pop(L, 1);
}

void push_in_form(lua_State *L, int tensor_index, Form form) {
    const Tensor *tensor = check_tensor(L, tensor_index);
    Source source = tensor_source(tensor);
    if (form == FORM_TENSOR) {
        lua_pushvalue(L, tensor_index);
    } else if (form == FORM_NUMBER) {
        lua_pushnumber(L, tensor_get(tensor, 0, 0));
    } else if (form == FORM_NESTED && tensor->columns <= LONGEST_ROW_ON_THE_STACK &&
               tensor->rows <= INT_MAX) {
        push_short_rows(L, &source, tensor->rows);
    } else {
        push_empty_table(L, form, (Dims){tensor->rows, tensor->columns});
        table_fill(L, lua_gettop(L), form, 0, tensor->rows, &source);
    }
}
