// Per-row work on data: choosing rows, and turning labels into classes.
// A column of row numbers or of classes is a float64 tensor, counting from 1.
#include <math.h>
#include <string.h>

#include "binding/data/rows.h"
#include "tensor/picks.h"
#include "tensor/sampling.h"
#include "train/metrics.h"

static size_t check_entry(lua_State *L, const Tensor *column, size_t row, size_t highest) {
    double value = tensor_get(column, row, 0);
    if (!(value >= 1 && value <= (double)highest)) fail(L, "%g is outside 1..%zu", value, highest);
    return (size_t)value - 1;
}

// take(tensor, order, first, count) -> rows order[first], order[first + 1], ..., wrapping round.
// Without an order, the rows from `first` on.
static int core_take(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1), *order = test_tensor(L, 2);
    size_t available = order ? order->rows : tensor->rows;
    size_t next = check_count(L, 3, "the first row", 1, available) - 1;
    size_t count = check_count(L, 4, "the number of rows", 1, available);
    View from = tensor_view(tensor),
         to = tensor_view(push_tensor(L, count, tensor->columns, tensor->dtype));
    for (size_t row = 0; row < count; row++, next = next + 1 < available ? next + 1 : 0)
        memcpy(view_row(to, row),
               view_row(from, order ? check_entry(L, order, next, tensor->rows) : next), to.stride);
    return 1;
}

// slice(tensor, first, rows, columns) -> a run of its numbers, in another shape
static int core_slice(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1);
    size_t first = check_count(L, 2, "the first number", 1, tensor_count(tensor)) - 1;
    size_t rows = check_count(L, 3, "rows", 1, tensor_count(tensor) - first);
    size_t columns = check_count(L, 4, "columns", 1, (tensor_count(tensor) - first) / rows);
    size_t size = dtype_size(tensor->dtype);
    memcpy(push_tensor(L, rows, columns, tensor->dtype)->data, tensor->data + first * size,
           rows * columns * size);
    return 1;
}

// gather(tensor, picks) -> one row; see tensor/picks.h
static int core_gather(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1);
    Picks picks = {};
    if (tensor->dtype == DTYPE_PIXEL ||
        !picks_read(&picks, check_tensor(L, 2), tensor_count(tensor)))
        return luaL_argerror(L, 2, "picks");
    picks_copy(engine_of(L)->isa.kernels[tensor->dtype], &picks,
               push_tensor(L, 1, picks.count, tensor->dtype), tensor);
    return 1;
}

// fair_order(rows, seed, classes, class_count) -> row numbers; see tensor/sampling.h
static int core_fair_order(lua_State *L) {
    size_t rows = check_count(L, 1, "rows", 1, MOST_ROWS);
    Random random = random_stream((uint64_t)luaL_checkinteger(L, 2), FOR_SPLITTING, 0);
    const Tensor *column = test_tensor(L, 3);
    size_t class_count = column ? check_count(L, 4, "classes", 0, MOST_ROWS) : 0;
    luaL_argcheck(L, !column || column->rows == rows, 3, "one class for each row");
    uint32_t *order = (uint32_t *)push_storage(L, 0, 2 * rows * sizeof *order, 0);
    uint32_t *classes = column ? order + rows : nullptr;
    for (size_t row = 0; column && row < rows; row++)
        classes[row] = (uint32_t)(isnan(tensor_get(column, row, 0))
                                      ? class_count
                                      : check_entry(L, column, row, class_count));
    class_count++; // rows without a class make one more

    Arena arena = {};
    sampling_order(&random, classes, class_count, order, rows, &arena);
    arena = (Arena){push_storage(L, 0, arena.used, 0), 0};
    sampling_order(&random, classes, class_count, order, rows, &arena);
    const Tensor *result = push_tensor(L, rows, 1, DTYPE_FLOAT64);
    for (size_t row = 0; row < rows; row++) tensor_set(result, row, 0, order[row] + 1.0);
    return 1;
}

// classes_of(outputs or targets, threshold) -> each row's class (see metrics_class), and its
// probability
static int core_classes_of(lua_State *L) {
    const Tensor *targets = check_tensor(L, 1);
    double threshold = luaL_optnumber(L, 2, NAN);
    Source source = tensor_source(targets);
    const Tensor *classes = push_tensor(L, targets->rows, 1, DTYPE_FLOAT64);
    const Tensor *probabilities = push_tensor(L, targets->rows, 1, DTYPE_FLOAT64);
    for (size_t row = 0; row < targets->rows; row++) {
        size_t class = metrics_class(&source, row, threshold);
        double value = source_get(&source, row, source.columns > 1 ? class : 0);
        tensor_set(classes, row, 0, (double)class + 1);
        tensor_set(probabilities, row, 0, source.columns > 1 || class == 1 ? value : 1 - value);
    }
    return 2;
}

// tally(column or list, most) -> a table of how often each value occurs, or nil if there are more
// than `most` values. NaN is not counted.
static int core_tally(lua_State *L) {
    const Tensor *column = test_tensor(L, 1);
    if (!column) luaL_checktype(L, 1, LUA_TTABLE);
    size_t rows = column ? column->rows : lua_rawlen(L, 1), distinct = 0;
    size_t most = check_count(L, 2, "the most values", 1, MOST_ROWS);
    lua_settop(L, 2);
    lua_newtable(L);
    for (size_t row = 0; row < rows; row++, lua_settop(L, 3)) {
        if (column)
            lua_pushnumber(L, tensor_get(column, row, 0));
        else
            lua_rawgeti(L, 1, (lua_Integer)row + 1);
        if (lua_isnil(L, 4) || !lua_rawequal(L, 4, 4)) continue;
        lua_pushvalue(L, 4);
        if (lua_rawget(L, 3) == LUA_TNIL && ++distinct > most) return 0;
        lua_pushinteger(L, lua_tointeger(L, 5) + 1);
        lua_replace(L, 5);
        lua_rawset(L, 3);
    }
    return 1;
}

const luaL_Reg selection_functions[] = {
    {"take", core_take},   {"gather", core_gather},
    {"slice", core_slice}, {"fair_order", core_fair_order},
    {"tally", core_tally}, {"classes_of", core_classes_of},
    {nullptr, nullptr},
};
