// Arithmetic on tensors.
#include <math.h>

#include "binding/data/rows.h"

static const Kernels *kernels_for(lua_State *L, const Tensor *tensor) {
    return engine_of(L)->isa.kernels[tensor->dtype];
}

// Mixed arithmetic promotes. A plain number takes the type of the tensor that it meets.
static Dtype common_dtype(const Tensor *a, const Tensor *b) {
    return (a && a->dtype == DTYPE_FLOAT64) || (b && b->dtype == DTYPE_FLOAT64) ? DTYPE_FLOAT64
                                                                                : DTYPE_FLOAT32;
}

static const Tensor *promoted(lua_State *L, int index, Dtype dtype) {
    Rows rows = rows_measure(L, index, "the operand");
    return rows_push_tensor(L, &rows, dtype);
}

#define NAME(name) #name,
static const char *const operator_names[] = {OPERATORS(NAME) nullptr};
static const char *const function_names[] = {FUNCTIONS(NAME) nullptr};

static bool axis_fits(size_t a, size_t b) {
    return a == b || a == 1 || b == 1;
}

// Of the first two arguments.
static int combine(lua_State *L, Operator operation) {
    const Tensor *sides[2] = {test_tensor(L, 1), test_tensor(L, 2)};
    const Tensor *a = sides[0], *b = sides[1];
    if (!(a && b) && defer_to_value(L, operator_names[operation])) return 1;
    if (!a && !b) check_tensor(L, 2);
    Dims first = {a ? a->rows : 1, a ? a->columns : 1},
         second = {b ? b->rows : 1, b ? b->columns : 1};
    Dims dims = {larger(first.rows, second.rows), larger(first.columns, second.columns)};
    // A row against a column is far more often a slip than an outer product.
    bool has_whole = (first.rows == dims.rows && first.columns == dims.columns) ||
                     (second.rows == dims.rows && second.columns == dims.columns);
    if (!has_whole || !axis_fits(first.rows, second.rows) ||
        !axis_fits(first.columns, second.columns))
        fail(L,
             "tensors of %zu x %zu and %zu x %zu do not fit: arithmetic takes a number, an equal "
             "shape, one row or one column%s",
             first.rows, first.columns, second.rows, second.columns,
             operation == OPERATOR_multiply ? " (the matrix product is a:matmul(b))" : "");

    alignas(double) char number[sizeof(double)];
    Tensor single = {1, 1, common_dtype(a, b), number};
    for (int side = 0; side < 2; side++) {
        if (!sides[side])
            tensor_set(&single, 0, 0,
                       check_number(L, side + 1, "the other side of tensor arithmetic"));
        sides[side] = sides[side] ? promoted(L, side + 1, single.dtype) : &single;
    }
    const Tensor *result = push_tensor(L, dims.rows, dims.columns, single.dtype);
    tensor_combine(kernels_for(L, result), operation, result, sides[0], sides[1]);
    return 1;
}

static int apply(lua_State *L, Function function) {
    const Tensor *tensor = check_tensor(L, 1);
    const Tensor *result = push_tensor(L, tensor->rows, tensor->columns, tensor->dtype);
    // One long row, whose padding falls into the slack.
    kernels_for(L, tensor)->map[function](
        &(Elements){{1, tensor_count(tensor)}, .a = tensor_view(tensor), .y = tensor_view(result)});
    return 1;
}

#define OPERATOR(name, worker, argument)                                                           \
    static int name(lua_State *L) {                                                                \
        return worker(L, argument);                                                                \
    }
OPERATOR(t_add, combine, OPERATOR_add)
OPERATOR(t_sub, combine, OPERATOR_subtract)
OPERATOR(t_mul, combine, OPERATOR_multiply)
OPERATOR(t_div, combine, OPERATOR_divide)
OPERATOR(t_pow, combine, OPERATOR_power)
OPERATOR(t_unm, apply, FUNCTION_negate)

#define METHOD(name)                                                                               \
    static int t_##name(lua_State *L) {                                                            \
        check_arguments(L, "tensor:" #name, 0);                                                    \
        return apply(L, FUNCTION_##name);                                                          \
    }
METHOD(exp)
METHOD(log)
METHOD(abs)
METHOD(sqrt)
METHOD(sin)
METHOD(cos)

static int extreme(lua_State *L, Operator operation) {
    check_arguments(L, operation == OPERATOR_maximum ? "nn.max" : "nn.min", 2);
    lua_settop(L, 2);
    if (lua_type(L, 1) != LUA_TNUMBER || lua_type(L, 2) != LUA_TNUMBER)
        return combine(L, operation);
    bool is_first = lua_compare(L, 1, 2, LUA_OPLT) != (operation == OPERATOR_maximum);
    lua_pushvalue(L, isnan(lua_tonumber(L, 1)) || (is_first && !isnan(lua_tonumber(L, 2))) ? 1 : 2);
    return 1;
}

OPERATOR(nn_max, extreme, OPERATOR_maximum)
OPERATOR(nn_min, extreme, OPERATOR_minimum)

static int t_clamp(lua_State *L) {
    check_arguments(L, "tensor:clamp", 2);
    const Tensor *tensor = check_tensor(L, 1);
    double low = check_number(L, 2, "the low end"), high = check_number(L, 3, "the high end");
    if (!(low <= high)) fail(L, "the low end, %g, is above the high end, %g", low, high);
    const Tensor *result = push_tensor(L, tensor->rows, tensor->columns, tensor->dtype);
    kernels_for(L, tensor)->clamp(result->data, tensor->data, low, high, tensor_count(tensor));
    return 1;
}

static int t_transpose(lua_State *L) {
    check_arguments(L, "tensor:transpose", 0);
    const Tensor *tensor = check_tensor(L, 1);
    const Tensor *result = push_tensor(L, tensor->columns, tensor->rows, tensor->dtype);
    tensor_transpose(kernels_for(L, tensor), result, tensor);
    return 1;
}

static int t_matmul(lua_State *L) {
    check_arguments(L, "tensor:matmul", 1);
    if (defer_to_value(L, "matmul")) return 1;
    const Tensor *a = check_tensor(L, 1), *b = check_tensor(L, 2);
    if (a->columns != b->rows)
        fail(L,
             "cannot multiply %zu x %zu by %zu x %zu: the first needs as many columns as the "
             "second has rows",
             a->rows, a->columns, b->rows, b->columns);
    Dtype dtype = common_dtype(a, b);
    a = promoted(L, 1, dtype), b = promoted(L, 2, dtype);
    const Tensor *result = push_tensor(L, a->rows, b->columns, dtype);
    Team team = engine_of(L)->team; // a copy, whose size no finalizer can change under us
    Arena arena = {};
    tensor_matmul(kernels_for(L, a), &team, result, a, b, &arena);
    arena = (Arena){push_storage(L, 0, arena.used, 0), 0};
    tensor_matmul(kernels_for(L, a), &team, result, a, b, &arena);
    lua_pop(L, 1);
    return 1;
}

// compute(name, tensor [, other]): any function or operator of the catalog
static int core_compute(lua_State *L) {
    bool is_pair = !lua_isnoneornil(L, 3);
    int id = luaL_checkoption(L, 1, nullptr, is_pair ? operator_names : function_names);
    lua_remove(L, 1);
    return is_pair ? combine(L, id) : apply(L, id);
}

static int core_cholesky(lua_State *L) {
    const Tensor *matrix = check_tensor(L, 1);
    luaL_argcheck(L, matrix->rows == matrix->columns && matrix->dtype == DTYPE_FLOAT64, 1,
                  "a square of float64");
    tensor_cholesky(push_zeros(L, matrix->rows, matrix->rows, DTYPE_FLOAT64), matrix);
    return 1;
}

// orthogonalise(tensor) changes it in place.
static int core_orthogonalise(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1);
    luaL_argcheck(L, tensor->dtype == DTYPE_FLOAT64, 1, "float64");
    tensor_orthogonalise(tensor);
    return 0;
}

// add_scaled(tensor, other, factor) adds to the first, and returns it.
static int core_add_scaled(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1), *other = check_tensor(L, 2);
    luaL_argcheck(L,
                  tensor_count(tensor) == tensor_count(other) && tensor->dtype == DTYPE_FLOAT64 &&
                      other->dtype == DTYPE_FLOAT64,
                  2, "as many of float64");
    double factor = luaL_checknumber(L, 3), *sums = (double *)tensor->data;
    for (size_t i = 0, count = tensor_count(tensor); i < count; i++)
        sums[i] += factor * ((const double *)other->data)[i];
    lua_settop(L, 1);
    return 1;
}

const luaL_Reg arithmetic_operators[] = {
    {"__add", t_add}, {"__sub", t_sub}, {"__mul", t_mul},   {"__div", t_div},
    {"__pow", t_pow}, {"__unm", t_unm}, {nullptr, nullptr},
};

const luaL_Reg arithmetic_methods[] = {
    {"exp", t_exp},       {"log", t_log},     {"abs", t_abs},     {"sqrt", t_sqrt},
    {"sin", t_sin},       {"cos", t_cos},     {"clamp", t_clamp}, {"transpose", t_transpose},
    {"matmul", t_matmul}, {nullptr, nullptr},
};

const luaL_Reg arithmetic_functions[] = {{"max", nn_max},
                                         {"min", nn_min},
                                         {"compute", core_compute},
                                         {"cholesky", core_cholesky},
                                         {"orthogonalise", core_orthogonalise},
                                         {"add_scaled", core_add_scaled},
                                         {nullptr, nullptr}};
