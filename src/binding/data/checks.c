#include "binding/data/checks.h"
#include "ops/functions.h"

#include <float.h>
#include <math.h>

bool find_outside(lua_State *L, const Tensor *tensor, double lowest, double highest, bool nan_too,
                  Cell *cell, double *scale) {
    size_t count = tensor_count(tensor);
    Extent extent = {0, 1, false};
    if (tensor->dtype != DTYPE_PIXEL)
        extent =
            tensor_extent(engine_of(L)->isa.kernels[tensor->dtype], &engine_of(L)->team, tensor);
    if (scale) *scale = extent.highest > -extent.lowest ? extent.highest : -extent.lowest;
    if (!extent.has_nan && extent.lowest >= lowest && extent.highest <= highest) return false;
    for (size_t i = 0; i < count; i++) {
        double value = number_get(tensor->data, tensor->dtype, i);
        if (value < lowest || value > highest || (nan_too && isnan(value))) {
            *cell = (Cell){i / tensor->columns + 1, i % tensor->columns + 1, value};
            return true;
        }
    }
    return false;
}

double check_finite(lua_State *L, const Tensor *tensor, const char *name, Dtype dtype) {
    double limit = dtype == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX, scale = 0;
    Cell cell;
    if (!find_outside(L, tensor, -limit, limit, true, &cell, &scale)) return scale;
    const char *fault = isnan(cell.value)        ? "NaN"
                        : dtype == DTYPE_FLOAT32 ? "infinite, or too large for float32"
                                                 : "infinite";
    fail(L, "row %zu, column %zu of %s is %s: every number must be finite", cell.row, cell.column,
         name, fault);
}

void check_probabilities(lua_State *L, const Tensor *tensor, const char *name, LossId loss) {
    Cell cell;
    if (find_outside(L, tensor, 0, 1, false, &cell, nullptr))
        fail(L, "row %zu, column %zu of %s is %.9g, but %s takes probabilities, from 0 to 1",
             cell.row, cell.column, name, cell.value, loss_facts[loss].name);
}

void check_class_numbers(lua_State *L, const Tensor *tensor, size_t classes, bool are_steps) {
    double lowest = !are_steps;
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        double value = number_get(tensor->data, tensor->dtype, i);
        if (value >= lowest && value <= (double)classes && value == (double)(int64_t)value)
            continue;
        size_t row = i / tensor->columns + 1;
        if (isnan(value))
            fail(L, "row %zu, column %zu of the targets is NaN, not a class from 1 to %zu", row,
                 i % tensor->columns + 1, classes);
        fail(L,
             "the target in row %zu is %.9g, but a class is a whole number in the range 1..%zu%s",
             row, value, classes,
             are_steps    ? ", or 0 for no target"
             : value == 0 ? ": classes count from 1"
                          : "");
    }
}

void check_indexes(lua_State *L, const Tensor *tensor, size_t first_row, const Tensor *lengths) {
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        double value = number_get(tensor->data, tensor->dtype, i);
        double length = number_get(lengths->data, lengths->dtype, i % tensor->columns);
        if (length > 0 && !(value >= -length && value < length && value == floor(value)))
            fail(L,
                 "row %zu, column %zu of the inputs is %.9g, but it is an index: a whole number "
                 "from 0 to %.9g",
                 first_row + i / tensor->columns + 1, i % tensor->columns + 1, value, length - 1);
    }
}

void check_tokens(lua_State *L, const Tensor *tensor, size_t first_row, size_t kinds) {
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        double value = number_get(tensor->data, tensor->dtype, i);
        if (!(value >= 0 && value <= (double)kinds && value == (double)(int64_t)value))
            fail(L,
                 "row %zu, column %zu of the inputs is %.9g, but a token is a whole number from 1 "
                 "to %zu, or 0 for padding",
                 first_row + i / tensor->columns + 1, i % tensor->columns + 1, value, kinds);
    }
}
