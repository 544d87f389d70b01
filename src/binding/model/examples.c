#include "binding/model/examples.h"

#include <float.h>
#include <math.h>

#include "binding/data/checks.h"

enum { INPUTS = 2, TARGETS = 3 };

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

Rows measure_inputs(lua_State *L, const Network *network, int index) {
    Rows rows = rows_measure(L, index, "the inputs");
    if (rows.form == FORM_NUMBER)
        fail(L, "the inputs must be in a table, as in {%s}", describe(L, index));
    size_t columns = network_columns(network);
    if (network->scaling && lua_getiuservalue(L, 1, KEEP_CATEGORIES) == LUA_TTABLE)
        rows.categories = lua_gettop(L);
    if (rows.columns == columns) return rows;
    bool is_column = columns == 1 && rows.rows == 1;
    fail(L, "the network takes %zu input%s, but %s has %zu%s", columns, plural(columns),
         rows.rows == 1 ? "the row" : "row 1", rows.columns,
         is_column ? " (several rows are written {{1}, {2}, {3}})" : "");
}

static bool has_labels(lua_State *L) {
    bool has = lua_getiuservalue(L, 1, KEEP_LABELS) == LUA_TTABLE;
    lua_pop(L, 1);
    return has;
}

static bool is_softmax(const Network *network) {
    return network_last_layer(network)->activation.id == ACTIVATION_softmax;
}

// `one_each` is whether the targets may be one class for each row, rather than rows of outputs.
static Rows measure_targets(lua_State *L, const Network *network, size_t rows, const char *name,
                            bool one_each) {
    int type = lua_type(L, TARGETS);
    bool is_label = one_each && (type == LUA_TSTRING || type == LUA_TBOOLEAN);
    Rows y = is_label ? (Rows){TARGETS, name, FORM_NUMBER, 1, 1, NULL, 0}
                      : rows_measure(L, TARGETS, name);
    Dims given = {y.rows, y.columns};
    if (y.form == FORM_FLAT && (rows > 1 || network->outputs == 1)) given = (Dims){y.columns, 1};
    if (given.rows == rows &&
        (given.columns == network->outputs || (given.columns == 1 && one_each)))
        return y;

    if (given.rows != rows)
        fail(L, "the inputs have %zu row%s, but %s have %zu%s", rows, plural(rows), name,
             given.rows,
             y.tensor && y.rows == 1 && y.columns == rows
                 ? " (t:transpose() turns a row into a column)"
                 : "");
    fail(L, "the network has %zu output%s, but each row of %s has %zu number%s%s", network->outputs,
         plural(network->outputs), name, given.columns, plural(given.columns),
         given.columns == 1 ? " (only a softmax output takes class numbers)" : "");
}

static Tensor shaped_like(const Rows *y, size_t rows, char *data) {
    return (Tensor){rows, y->rows * y->columns / rows, DTYPE_FLOAT64, data};
}

static void push_single_target(lua_State *L, const Rows *y, size_t row) {
    if (y->tensor) {
        lua_pushnumber(L, tensor_get(y->tensor, row, 0));
    } else if (y->form == FORM_NUMBER) {
        lua_pushvalue(L, y->index);
    } else if (lua_rawgeti(L, y->index, (lua_Integer)row + 1) == LUA_TTABLE &&
               lua_rawlen(L, -1) == 1) {
        lua_rawgeti(L, -1, 1);
        lua_remove(L, -2);
    }
}

// One target for each row. With labels at `labels`, they are looked up.
static void read_single_targets(lua_State *L, const Rows *y, const Tensor *to, int labels) {
    for (size_t row = 0; row < to->rows; row++) {
        push_single_target(L, y, row);
        lua_pushvalue(L, -1);
        if (labels && lua_rawget(L, labels) != LUA_TNUMBER)
            fail(L, "the target in row %zu is %s, which is not one of net:classes()", row + 1,
                 describe(L, -2));
        if (lua_type(L, -1) != LUA_TNUMBER)
            fail(L, "row %zu of %s is %s, not a number", row + 1, y->name, describe(L, -1));
        tensor_set(to, row, 0, lua_tonumber(L, -1));
        lua_pop(L, 2);
    }
}

static void read_targets(lua_State *L, const Rows *y, const Tensor *to, int labels) {
    if (to->columns == 1 && (labels || !y->tensor))
        read_single_targets(L, y, to, labels);
    else
        rows_read(L, y, 0, y->rows, to->data, to->dtype);
}

static void check_reachable(lua_State *L, const Network *network, const Tensor *y) {
    const ActivationFacts *output = &activation_facts[network_last_layer(network)->activation.id];
    Cell cell;
    if (find_outside(L, y, output->lowest, output->highest, false, &cell, NULL))
        fail(L,
             "the target in row %zu, column %zu is %.9g, but a %s output stays between %g and %g: "
             "scale the targets, or use output = \"linear\"",
             cell.row, cell.column, cell.value, output->name, output->lowest, output->highest);
    for (size_t row = 0; is_softmax(network) && row < y->rows; row++) {
        double total = 0;
        for (size_t column = 0; column < y->columns; column++) total += tensor_get(y, row, column);
        if (fabs(total - 1) > 0.02) // shares such as 0.33 are usually rounded
            fail(L,
                 "the targets in row %zu add up to %.9g, but a softmax's outputs add up to 1: "
                 "for independent outputs use output = \"sigmoid\"",
                 row + 1, total);
    }
}

// To a network that scales its inputs, NaN is a missing value, and their size is no concern.
static double check_inputs(lua_State *L, const Network *network, const Tensor *x) {
    if (!network->scaling) return check_finite(L, x, "the inputs", network->kernels->dtype);
    Cell cell;
    if (find_outside(L, x, -DBL_MAX, DBL_MAX, false, &cell, NULL))
        fail(L, "row %zu, column %zu of the inputs is infinite", cell.row, cell.column);
    return 0;
}

// Returns the largest size among the numbers, if it has looked at them.
static double check_values(lua_State *L, const Network *network, const Tensor *x, const Tensor *y,
                           LossId loss, Strictness strictness) {
    Dtype dtype = network->kernels->dtype;
    double scale = strictness >= CHECK_FINITE ? check_inputs(L, network, x) : 0;
    if (y->columns != network->outputs) {
        check_class_numbers(L, y, network->outputs);
        return scale;
    }
    if (scales_outputs(network->scaling)) {
        if (strictness >= CHECK_FINITE) check_finite(L, y, "the targets", DTYPE_FLOAT64);
        return scale;
    }
    if (strictness >= CHECK_FINITE) scale = fmax(scale, check_finite(L, y, "the targets", dtype));
    if (strictness >= CHECK_REACHABLE && loss != LOSS_CUSTOM) check_reachable(L, network, y);
    if (loss_facts[loss].compares_probabilities) check_probabilities(L, y, "the targets", loss);
    return scale;
}

Examples read_batch(lua_State *L, Handle *handle, Goal goal, double *scale) {
    const Network *network = &handle->network;
    bool are_targets = goal == GOAL_DELTAS, labelled = are_targets && has_labels(L);
    const char *name = are_targets ? "the targets" : "the output gradients";
    Rows x = measure_inputs(L, network, INPUTS);
    Rows y =
        measure_targets(L, network, x.rows, name, labelled || (are_targets && is_softmax(network)));
    Tensor inputs =
        x.tensor ? *x.tensor : (Tensor){x.rows, x.columns, network_row_dtype(network), NULL};
    Tensor targets = shaped_like(&y, x.rows, NULL);
    for (;;) {
        handle_prepare(L, handle, x.rows, NEEDS_TRAINING);
        if (x.rows <= network->workspace.capacity || targets.data) break;
        if (!x.tensor) inputs.data = push_tensor(L, x.rows, x.columns, inputs.dtype)->data;
        targets.data = push_tensor(L, x.rows, targets.columns, targets.dtype)->data;
    }
    if (!inputs.data) inputs.data = network->workspace.given_inputs;
    if (!targets.data) targets.data = network->workspace.given_targets;

    if (!x.tensor) rows_read(L, &x, 0, x.rows, inputs.data, inputs.dtype);
    if (labelled) lua_getiuservalue(L, 1, KEEP_LABELS);
    read_targets(L, &y, &targets, labelled ? lua_gettop(L) : 0);
    if (are_targets) {
        *scale = check_values(L, network, &inputs, &targets, network->loss.id, CHECK_REACHABLE);
    } else {
        check_inputs(L, network, &inputs);
        check_finite(L, &targets, name, network->kernels->dtype);
    }
    return (Examples){tensor_source(&inputs), tensor_source(&targets), NULL, x.rows};
}

Examples check_examples(lua_State *L, const Network *network) {
    const Tensor *x = check_tensor(L, INPUTS), *y = check_tensor(L, TARGETS);
    if (x->columns != network_columns(network) || x->rows != y->rows ||
        (y->columns != 1 && y->columns != network->outputs))
        fail(L, "the examples do not fit the network");
    return (Examples){tensor_source(x), tensor_source(y), NULL, x->rows};
}

// examples(net, x, y, loss, strictness, labels) -> x and y as tensors, and their largest size.
// `labels` maps labels to target numbers; `true` says that y holds such numbers already.
static int core_examples(lua_State *L) {
    static const char *const levels[] = {"shapes", "finite", "reachable", NULL};
    enum { LOSS = 4, STRICTNESS, LABELS };
    lua_settop(L, LABELS);
    Handle *handle = check_handle(L);
    const Network *network = &handle->network;
    Loss loss = handle_read_loss(L, handle, LOSS, PASSING_LOSS);
    Rows x = measure_inputs(L, network, INPUTS);
    Rows y = measure_targets(L, network, x.rows, "the targets",
                             lua_toboolean(L, LABELS) || is_softmax(network));
    const Tensor *inputs =
        rows_push_tensor(L, &x, x.tensor ? x.tensor->dtype : network_row_dtype(network));

    const Tensor *targets = y.tensor;
    size_t columns = shaped_like(&y, x.rows, NULL).columns;
    if (y.tensor && (columns > 1 || !lua_istable(L, LABELS))) {
        lua_pushvalue(L, TARGETS);
    } else {
        targets = push_tensor(L, x.rows, columns, DTYPE_FLOAT64);
        read_targets(L, &y, targets, lua_istable(L, LABELS) ? LABELS : 0);
    }
    Strictness strictness = luaL_checkoption(L, STRICTNESS, NULL, levels);
    lua_pushnumber(L, check_values(L, network, inputs, targets, loss.id, strictness));
    return 3;
}

// inputs(net, x) -> x as a tensor
static int core_inputs(lua_State *L) {
    const Network *network = &check_handle(L)->network;
    Rows x = measure_inputs(L, network, INPUTS);
    rows_push_tensor(L, &x, network_row_dtype(network));
    return 1;
}

static int core_set_labels(lua_State *L) {
    check_handle(L);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, KEEP_LABELS);
    return 0;
}

const luaL_Reg example_functions[] = {
    {"examples", core_examples},
    {"inputs", core_inputs},
    {"set_labels", core_set_labels},
    {NULL, NULL},
};
