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

// Cuts the numbers into runs of a length, and pushes their totals, in float64, or their maxima.
static const Tensor *push_folded(lua_State *L, bool is_max, const Tensor *tensor, size_t length) {
    const Kernels *k = engine_of(L)->isa.kernels[tensor->dtype];
    const Tensor *found = push_zeros(L, 1, length, is_max ? tensor->dtype : DTYPE_FLOAT64);
    for (size_t done = 0, count = tensor_count(tensor); done < count; done += length) {
        const char *run = tensor->data + done * k->size;
        if (is_max)
            k->combine(OPERATOR_maximum, found->data, done ? found->data : run, 1, run, 1,
                       smaller(count - done, length));
        else
            k->accumulate((double *)found->data, run, smaller(count - done, length));
    }
    return found;
}

// Short rows are first taken several at a time, so that the kernels work on long runs.
static void reduce_columns(lua_State *L, Reduction reduction, const Tensor *tensor) {
    enum { RUN = 512 };
    size_t columns = tensor->columns;
    size_t together = smaller(RUN / columns + 1, (size_t)sqrt((double)tensor->rows));
    const Tensor *found = push_folded(L, reduction == MAX, tensor, together * columns);
    if (together > 1) found = push_folded(L, reduction == MAX, found, columns);
    double divisor = reduction == MEAN ? (double)tensor->rows : 1;
    const Tensor *result = push_tensor(L, 1, columns, tensor->dtype);
    for (size_t column = 0; column < columns; column++)
        tensor_set(result, 0, column, tensor_get(found, 0, column) / divisor);
}

// Row by row, so that memory is read in order.
static void argmax_columns(lua_State *L, const Tensor *tensor) {
    double *highest = (double *)push_tensor(L, 1, tensor->columns, DTYPE_FLOAT64)->data;
    double *places = (double *)push_tensor(L, 1, tensor->columns, DTYPE_FLOAT64)->data;
    for (size_t row = 0; row < tensor->rows; row++)
        for (size_t column = 0; column < tensor->columns; column++) {
            double number = tensor_get(tensor, row, column);
            if (row == 0 || (!(number <= highest[column]) && !isnan(highest[column])))
                highest[column] = number, places[column] = (double)row + 1;
        }
}

static int reduce_tensor(lua_State *L, Reduction reduction) {
    const Tensor *tensor = check_tensor(L, 1);
    const Kernels *k = engine_of(L)->isa.kernels[tensor->dtype];
    if (tensor_count(tensor) == 0 && (reduction >= MAX || !lua_isnoneornil(L, 2)))
        fail(L, "the tensor has no numbers");
    if (lua_isnoneornil(L, 2)) {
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
            Tensor run = tensor_rows(tensor, row, 1);
            tensor_set(result, row, 0, reduce(k, reduction, &run));
        }
        return 1;
    }
    if (reduction == ARGMAX)
        argmax_columns(L, tensor);
    else
        reduce_columns(L, reduction, tensor);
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
