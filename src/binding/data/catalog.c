// Activations and losses called directly, on numbers, tables and tensors.
#include "binding/data/checks.h"
#include "ops/functions.h"
#include "train/optimizer.h"

static Dtype dtype_of(const Rows *rows) {
    return rows->tensor ? rows->tensor->dtype : DTYPE_FLOAT64;
}

static int row_id(lua_State *L) {
    return (int)lua_tointeger(L, lua_upvalueindex(2));
}

static int call_activation(lua_State *L) {
    check_arguments(L, "an activation", 1);
    if (defer_to_value(L, activation_facts[row_id(L)].name)) return 1;
    Rows rows = rows_measure(L, 1, "the values");
    const Tensor *sums = rows_push_tensor(L, &rows, dtype_of(&rows));
    const Tensor *result =
        rows.tensor ? push_tensor(L, sums->rows, sums->columns, sums->dtype) : sums;
    const Kernels *kernels = engine_of(L)->isa.kernels[sums->dtype];
    int result_index = lua_gettop(L);
    Arena arena = {};
    tensor_activate(kernels, row_id(L), result, sums, &arena);
    arena = (Arena){push_storage(L, 0, arena.used, 0), 0};
    tensor_activate(kernels, row_id(L), result, sums, &arena);
    push_in_form(L, result_index, rows.form);
    return 1;
}

static const Tensor *push_one_hot(lua_State *L, const Tensor *classes, size_t count) {
    check_class_numbers(L, classes, count, false);
    const Tensor *one_hot = push_zeros(L, classes->rows, count, classes->dtype);
    check_class_numbers(L, classes, count, false); // a finalizer may have run
    for (size_t row = 0; row < classes->rows; row++)
        tensor_set(one_hot, row, (size_t)tensor_get(classes, row, 0) - 1, 1);
    return one_hot;
}

static int call_loss(lua_State *L) {
    check_arguments(L, "a loss", 2);
    LossId id = row_id(L);
    if (defer_to_value(L, loss_facts[id].name)) return 1;
    Rows p = rows_measure(L, 1, "the predictions"), y = rows_measure(L, 2, "the targets");
    Dtype dtype = dtype_of(&p) == dtype_of(&y) ? dtype_of(&p) : DTYPE_FLOAT64;
    const Tensor *predicted = rows_push_tensor(L, &p, dtype);
    Tensor targets = *rows_push_tensor(L, &y, dtype);

    if (y.form == FORM_FLAT && p.rows > 1) targets.rows = y.columns, targets.columns = 1;
    if (id == LOSS_categorical_cross_entropy && targets.rows == p.rows && targets.columns == 1 &&
        p.columns > 1)
        targets = *push_one_hot(L, &targets, p.columns);
    if (targets.rows != p.rows || targets.columns != p.columns)
        fail(L,
             "the predictions are %zu x %zu, but the targets are %zu x %zu: the shapes must be "
             "equal",
             p.rows, p.columns, y.rows, y.columns);
    if (loss_facts[id].compares_probabilities) {
        check_probabilities(L, predicted, p.name, id);
        check_probabilities(L, &targets, y.name, id);
    }
    double total = tensor_loss(engine_of(L)->isa.kernels[dtype], id, predicted, &targets);
    lua_pushnumber(L, total / (double)(p.rows * loss_terms(id, p.columns)));
    return 1;
}

static void add_row(lua_State *L, const char *name, int id, lua_CFunction function) {
    lua_newtable(L);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "name");
    lua_pushinteger(L, id);
    lua_setfield(L, -2, "id");
    if (function) {
        lua_pushvalue(L, lua_upvalueindex(1));
        lua_pushinteger(L, id);
        lua_pushcclosure(L, function, 2);
        lua_setfield(L, -2, "call");
    }
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, id + 1);
}

// The rows of the catalog, as three lists: activations, losses and optimizers.
static int core_catalog(lua_State *L) {
    lua_newtable(L);
    for (int id = 0; id < ACTIVATION_CUSTOM; id++) {
        add_row(L, activation_facts[id].name, id, call_activation);
        lua_pushstring(L, activation_facts[id].init);
        lua_setfield(L, -2, "init");
        lua_pop(L, 1);
    }
    lua_newtable(L);
    for (int id = 0; id < LOSS_CUSTOM; id++) {
        add_row(L, loss_facts[id].name, id, call_loss);
        lua_pop(L, 1);
    }
    lua_newtable(L);
    for (int id = 0; id < OPTIMIZER_COUNT; id++) {
        add_row(L, optimizer_names[id], id, nullptr);
        lua_pop(L, 1);
    }
    return 3;
}

const luaL_Reg catalog_functions[] = {{"catalog", core_catalog}, {nullptr, nullptr}};
