// Sums, means and maxima of a whole tensor, or along an axis: 1 gives a row, and 2 a column.
#include <math.h>

#include "binding/data/rows.h"

typedef enum { SUM, MEAN, MAX, ARGMAX } Reduction;

static double reduce(const Kernels *k, Reduction reduction, const Tensor *run) {
    size_t count = tensor_count(run);
    if (reduction == ARGMAX) return (double)tensor_argmax(k, run) + 1;
    if (reduction != MAX) return k->sum(run->data, count) / (reduction == MEAN ? (double)count : 1);
    Extent extent = k->extent(run->data, count);
    return extent.has_nan ? NAN : extent.highest;
}

// Row by row, so that memory is read in order. The three rows of `room` are what it has found,
// where, and the row at hand.
static void reduce_columns(const Kernels *wide, Reduction reduction, const Tensor *tensor,
                           const Tensor *room) {
    size_t count = tensor->columns;
    double *found = (double *)room->data, *places = found + count, *numbers = places + count;
    for (size_t row = 0; row < tensor->rows; row++) {
        wide->convert((char *)(row ? numbers : found), view_row(tensor_view(tensor), row),
                      tensor->dtype, count);
        if (row > 0 && reduction < ARGMAX)
            wide->combine(reduction == MAX ? OPERATOR_maximum : OPERATOR_add, room->data,
                          room->data, 1, (char *)numbers, 1, count);
        for (size_t column = 0; row > 0 && reduction == ARGMAX && column < count; column++)
            if (!(numbers[column] <= found[column]) && !isnan(found[column]))
                found[column] = numbers[column], places[column] = (double)row;
    }
}

static int reduce_tensor(lua_State *L, Reduction reduction) {
    const Tensor *tensor = check_tensor(L, 1);
    const Kernels *k = engine_of(L)->isa.kernels[tensor->dtype];
    if (lua_isnoneornil(L, 2)) {
        if (tensor_count(tensor) == 0 && reduction >= MAX) fail(L, "the tensor has no numbers");
        double result = reduce(k, reduction, tensor);
        if (reduction == ARGMAX)
            lua_pushinteger(L, (lua_Integer)result);
        else
            lua_pushnumber(L, result);
        return 1;
    }
    Dtype dtype = reduction == ARGMAX ? DTYPE_FLOAT64 : tensor->dtype;
    lua_Integer axis = lua_isinteger(L, 2) ? lua_tointeger(L, 2) : 0;
    if (axis == -1 || (axis != -2 && check_count(L, 2, "the axis", 1, 2) == 2)) {
        const Tensor *result = push_tensor(L, tensor->rows, 1, dtype);
        for (size_t row = 0; row < tensor->rows; row++) {
            Tensor run = {1, tensor->columns, tensor->dtype, view_row(tensor_view(tensor), row)};
            tensor_set(result, row, 0, reduce(k, reduction, &run));
        }
        return 1;
    }
    const Tensor *room = push_zeros(L, 3, tensor->columns, DTYPE_FLOAT64);
    double divisor = reduction == MEAN ? (double)tensor->rows : 1;
    reduce_columns(engine_of(L)->isa.kernels[DTYPE_FLOAT64], reduction, tensor, room);
    const Tensor *result = push_tensor(L, 1, tensor->columns, dtype);
    for (size_t column = 0; column < tensor->columns; column++)
        tensor_set(result, 0, column,
                   reduction == ARGMAX ? tensor_get(room, 1, column) + 1
                                       : tensor_get(room, 0, column) / divisor);
    return 1;
}

#define METHOD(name, reduction)                                                                    \
    static int t_##name(lua_State *L) {                                                            \
        check_arguments(L, "tensor:" #name, 1);                                                    \
        return reduce_tensor(L, reduction);                                                        \
    }
METHOD(sum, SUM)
METHOD(mean, MEAN)
METHOD(max, MAX)
METHOD(argmax, ARGMAX)

const luaL_Reg reduction_methods[] = {
    {"sum", t_sum}, {"mean", t_mean}, {"max", t_max}, {"argmax", t_argmax}, {nullptr, nullptr},
};
