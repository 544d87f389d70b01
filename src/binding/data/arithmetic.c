// Arithmetic on tensors.
#include <stdalign.h>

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

static int combine(lua_State *L, Operator operation) {
    const Tensor *sides[2] = {test_tensor(L, 1), test_tensor(L, 2)};
    const Tensor *a = sides[0], *b = sides[1];
    if (a && b && (a->columns != b->columns || (a->rows != b->rows && a->rows > 1 && b->rows > 1)))
        fail(L,
             "tensors of %zu x %zu and %zu x %zu do not fit: arithmetic takes a number, an equal "
             "shape or one row%s",
             a->rows, a->columns, b->rows, b->columns,
             operation == MULTIPLY ? " (the matrix product is a:matmul(b))" : "");
    const Tensor *larger_side = a && (!b || a->rows >= b->rows) ? a : check_tensor(L, 2);

    alignas(double) char number[sizeof(double)];
    Tensor single = {1, 1, common_dtype(a, b), number};
    for (int side = 0; side < 2; side++) {
        if (!sides[side])
            tensor_set(&single, 0, 0,
                       check_number(L, side + 1, "the other side of tensor arithmetic"));
        sides[side] = sides[side] ? promoted(L, side + 1, single.dtype) : &single;
    }
    const Tensor *result = push_tensor(L, larger_side->rows, larger_side->columns, single.dtype);
    tensor_combine(kernels_for(L, result), operation, result, sides[0], sides[1]);
    return 1;
}

static int apply(lua_State *L, Function function) {
    const Tensor *tensor = check_tensor(L, 1);
    const Tensor *result = push_tensor(L, tensor->rows, tensor->columns, tensor->dtype);
    kernels_for(L, tensor)->apply(function, result->data, tensor->data, tensor_count(tensor));
    return 1;
}

#define OPERATOR(name, worker, argument)                                                           \
    static int name(lua_State *L) {                                                                \
        return worker(L, argument);                                                                \
    }
OPERATOR(t_add, combine, ADD)
OPERATOR(t_sub, combine, SUBTRACT)
OPERATOR(t_mul, combine, MULTIPLY)
OPERATOR(t_div, combine, DIVIDE)
OPERATOR(t_pow, combine, POWER)
OPERATOR(t_unm, apply, FUNCTION_NEGATE)

#define METHOD(name, function)                                                                     \
    static int t_##name(lua_State *L) {                                                            \
        check_arguments(L, "tensor:" #name, 0);                                                    \
        return apply(L, function);                                                                 \
    }
METHOD(exp, FUNCTION_EXP)
METHOD(log, FUNCTION_LOG)
METHOD(abs, FUNCTION_ABS)

static int t_transpose(lua_State *L) {
    check_arguments(L, "tensor:transpose", 0);
    const Tensor *tensor = check_tensor(L, 1);
    const Tensor *result = push_tensor(L, tensor->columns, tensor->rows, tensor->dtype);
    tensor_transpose(kernels_for(L, tensor), result, tensor);
    return 1;
}

static int t_matmul(lua_State *L) {
    check_arguments(L, "tensor:matmul", 1);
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
    Arena arena = {0};
    tensor_matmul(kernels_for(L, a), &team, result, a, b, &arena);
    arena = (Arena){push_storage(L, 0, arena.used, 0), 0};
    tensor_matmul(kernels_for(L, a), &team, result, a, b, &arena);
    team.threads = engine_of(L)->team.threads;
    engine_of(L)->team = team;
    lua_pop(L, 1);
    return 1;
}

static double total(lua_State *L, const Tensor *tensor) {
    return kernels_for(L, tensor)->sum(tensor->data, tensor_count(tensor));
}

static int t_sum(lua_State *L) {
    check_arguments(L, "tensor:sum", 0);
    lua_pushnumber(L, total(L, check_tensor(L, 1)));
    return 1;
}

static int t_mean(lua_State *L) {
    check_arguments(L, "tensor:mean", 0);
    const Tensor *tensor = check_tensor(L, 1);
    lua_pushnumber(L, total(L, tensor) / (double)tensor_count(tensor));
    return 1;
}

static int t_argmax(lua_State *L) {
    check_arguments(L, "tensor:argmax", 0);
    const Tensor *tensor = check_tensor(L, 1);
    lua_pushinteger(L, (lua_Integer)tensor_argmax(kernels_for(L, tensor), tensor) + 1);
    return 1;
}

const luaL_Reg arithmetic_operators[] = {
    {"__add", t_add}, {"__sub", t_sub}, {"__mul", t_mul}, {"__div", t_div},
    {"__pow", t_pow}, {"__unm", t_unm}, {NULL, NULL},
};

const luaL_Reg arithmetic_methods[] = {
    {"exp", t_exp},       {"log", t_log}, {"abs", t_abs},   {"transpose", t_transpose},
    {"matmul", t_matmul}, {"sum", t_sum}, {"mean", t_mean}, {"argmax", t_argmax},
    {NULL, NULL},
};
