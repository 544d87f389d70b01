#include "binding/model/batch.h"

#include <float.h>
#include <math.h>

#include "binding/data/checks.h"

enum { INPUTS = 2, TARGETS = 3 };

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

// As in "28 x 28 x 1", on the stack.
static const char *shape_text(lua_State *L, const Shape *shape) {
    for (size_t axis = 0; axis < shape->rank; axis++)
        lua_pushfstring(L, axis ? " x %I" : "%I", (lua_Integer)shape->sizes[axis]);
    lua_concat(L, (int)shape->rank);
    return lua_tostring(L, -1);
}

static inline Rows measure_rows(lua_State *L, int index, const char *name, const Shape *shape) {
    Rows rows = rows_measure(L, index, name);
    if (shape->rank > 1 && rows.form == FORM_NESTED)
        rows_recognise_nesting(L, &rows, shape->rank, shape->sizes);
    return rows;
}

// Its address is the registry key of the library's reader.
static const char reader;

// Has the library read what is more than numbers and exact names: see model/inputs.lua.
static Rows read_by_library(lua_State *L, int index, const char *name) {
    static const char *const forms[] = {"flat", "nested", "tensor", nullptr};
    lua_rawgetp(L, LUA_REGISTRYINDEX, &reader);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, index);
    if (index == TARGETS) lua_pushvalue(L, INPUTS);
    lua_call(L, 2 + (index == TARGETS), 2);
    Form form = FORM_FLAT + luaL_checkoption(L, -1, nullptr, forms);
    lua_pop(L, 1);
    lua_replace(L, index);
    Rows rows = rows_measure(L, index, name);
    if (rows.tensor) rows.form = form;
    return rows;
}

// Whether a table has no row with fewer steps than the network's.
static bool has_all_steps(lua_State *L, int index, const Program *program) {
    size_t count = lua_rawlen(L, index), top = (size_t)lua_gettop(L);
    bool has_lists = lua_rawgeti(L, index, 1) == LUA_TTABLE;
    size_t length = has_lists ? lua_rawlen(L, -1) : count;
    bool is_deep = has_lists && lua_rawgeti(L, -1, 1) == LUA_TTABLE;
    bool is_one_nested = has_lists && count == program->steps &&
                         length * count == program->inputs && !program->tokens;
    bool is_full = is_deep ? length == program->steps : length == program->inputs || is_one_nested;
    for (size_t row = 2; is_full && has_lists && row <= count; row++, lua_pop(L, 1))
        is_full =
            lua_rawgeti(L, index, (lua_Integer)row) != LUA_TTABLE || lua_rawlen(L, -1) == length;
    lua_settop(L, (int)top);
    return is_full;
}

Rows measure_inputs(lua_State *L, const Handle *handle, int index) {
    const Program *program = &handle->network.program;
    const Tensor *tensor = program->scaling ? nullptr : test_tensor(L, index);
    if (tensor && tensor->columns == program->inputs)
        return rows_of_tensor(tensor, index, "the inputs");
    int categories = 0;
    if (program->scaling && lua_getiuservalue(L, 1, KEEP_CATEGORIES) == LUA_TTABLE)
        categories = lua_gettop(L);
    bool is_table = lua_istable(L, index), is_plain = !is_table || lua_rawlen(L, index) > 0;
    if (program->scaling && is_table)
        is_plain = rows_are_exact(L, index, program->scaling->columns, categories);
    if (program->steps && is_plain && is_table) is_plain = has_all_steps(L, index, program);
    Rows rows = is_plain ? measure_rows(L, index, "the inputs", &handle->input_shape)
                         : read_by_library(L, index, "the inputs");
    if (rows.form == FORM_NUMBER)
        fail(L, "the inputs must be in a table, as in {%s}", describe(L, index));
    size_t columns = program_columns(program);
    rows.categories = categories;
    if (rows.columns == columns) return rows;
    const char *hint =
        columns == 1 && rows.rows == 1 ? " (several rows are written {{1}, {2}, {3}})" : "";
    if (handle->input_shape.rank > 1)
        hint = lua_pushfstring(L, " (a row is flat, or nested as %s)",
                               shape_text(L, &handle->input_shape));
    fail(L, "the network takes %zu input%s, but %s has %zu%s", columns, plural(columns),
         rows.rows == 1 ? "the row" : "row 1", rows.columns, hint);
}

static bool has_labels(lua_State *L) {
    bool has = lua_getiuservalue(L, 1, KEEP_LABELS) == LUA_TTABLE;
    lua_pop(L, 1);
    return has;
}

static bool is_softmax(const Program *program) {
    return program_output_activation(program) == ACTIVATION_softmax;
}

// A recorded loss is recorded again for targets of another width.
static void record_loss(lua_State *L, const Handle *handle, size_t width) {
    const Program *program = &handle->network.program;
    if (program->loss && program->targets == width) return;
    lua_getiuservalue(L, 1, KEEP_FUNCTIONS);
    lua_rawgeti(L, -1, OWN_LOSS);
    lua_pushvalue(L, 1);
    lua_pushinteger(L, (lua_Integer)width);
    lua_call(L, 2, 0);
    lua_pop(L, 1);
}

[[noreturn]] static void refuse_targets(lua_State *L, const Program *program, const Rows *y,
                                        Dims given, size_t rows) {
    if (given.rows != rows)
        fail(L, "the inputs have %zu row%s, but %s have %zu%s", rows, plural(rows), y->name,
             given.rows,
             y->tensor && y->rows == 1 && y->columns == rows
                 ? " (t:transpose() turns a row into a column)"
                 : "");
    fail(L, "the network has %zu output%s, but each row of %s has %zu number%s%s", program->outputs,
         plural(program->outputs), y->name, given.columns, plural(given.columns),
         given.columns == 1 ? " (only a softmax output takes class numbers)" : "");
}

typedef enum { AS_OUTPUTS, AS_TARGETS, AS_LABELS } Expected;

// Targets may also be one class for each row of a softmax, or one label.
static Rows measure_targets(lua_State *L, const Handle *handle, size_t rows, const char *name,
                            Expected expected) {
    const Program *program = &handle->network.program;
    bool takes_classes = expected == AS_LABELS || (expected == AS_TARGETS && is_softmax(program));
    bool has_any_width = expected != AS_OUTPUTS && handle->records_loss;
    int type = lua_type(L, TARGETS);
    bool is_label = takes_classes && (type == LUA_TSTRING || type == LUA_TBOOLEAN);
    if (program->keeps_steps && type == LUA_TTABLE && test_tensor(L, INPUTS))
        read_by_library(L, TARGETS, name);
    Rows y = is_label ? (Rows){TARGETS, name, FORM_NUMBER, .rows = 1, .columns = 1}
                      : measure_rows(L, TARGETS, name, &handle->output_shape);
    if (y.depth && y.rows != rows && lua_rawlen(L, TARGETS) == rows)
        y = rows_measure(L, TARGETS, name);
    Dims given = {y.rows, y.columns};
    if (y.form == FORM_FLAT && !y.depth && (rows > 1 || (program->outputs == 1 && !has_any_width)))
        given = (Dims){y.columns, 1};
    bool are_classes = takes_classes && given.columns == program->output->positions;
    if (given.rows == rows && has_any_width)
        record_loss(L, handle, are_classes ? program->outputs : given.columns);
    if (given.rows == rows && (given.columns == program->outputs || are_classes || has_any_width))
        return y;
    refuse_targets(L, program, &y, given, rows);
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
    if (to->columns == 1 && !y->depth && (labels || !y->tensor))
        read_single_targets(L, y, to, labels);
    else
        rows_read(L, y, 0, y->rows, to->data, to->dtype);
}

static void check_reachable(lua_State *L, const Program *program, const Tensor *targets) {
    const ActivationFacts *output = &activation_facts[program_output_activation(program)];
    Cell cell;
    if (find_outside(L, targets, output->lowest, output->highest, false, &cell, nullptr))
        fail(L,
             "the target in row %zu, column %zu is %.9g, but a %s output stays between %g and %g: "
             "scale the targets, or use output = \"linear\"",
             cell.row, cell.column, cell.value, output->name, output->lowest, output->highest);
    size_t steps = program->output->positions;
    const Tensor *y =
        &(Tensor){targets->rows * steps, program->output->channels, targets->dtype, targets->data};
    for (size_t row = 0; is_softmax(program) && row < y->rows; row++) {
        double total = 0;
        for (size_t column = 0; column < y->columns; column++) total += tensor_get(y, row, column);
        if (fabs(total - 1) > 0.02 &&
            !(total == 0 && program->keeps_steps)) // shares such as 0.33 are usually rounded
            fail(L,
                 "the targets in row %zu add up to %.9g, but a softmax's outputs add up to 1: "
                 "for independent outputs use output = \"sigmoid\"",
                 row / steps + 1, total);
    }
}

// Whole steps of NaN at the end of a row are padding.
static double check_steps(lua_State *L, const Program *program, const Tensor *x) {
    Cell cell;
    double scale = 0, limit = program->kernels->dtype == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX;
    if (!find_outside(L, x, -limit, limit, true, &cell, &scale)) return scale;
    size_t width = x->columns / program->steps;
    for (size_t row = 0; row < x->rows; row++) {
        size_t end = x->columns;
        while (end > width && isnan(tensor_get(x, row, end - 1))) end--;
        for (size_t column = 0; column < divide_up(end, width) * width; column++)
            if (!(fabs(tensor_get(x, row, column)) <= limit))
                fail(L,
                     "row %zu, column %zu of the inputs is %s: every number must be finite, but "
                     "for whole steps of NaN at the end, which are padding",
                     row + 1, column + 1,
                     isnan(tensor_get(x, row, column)) ? "NaN" : "infinite, or too large");
    }
    return scale;
}

// To a network that scales its inputs, NaN is a missing value, and their size is no concern.
static double check_inputs(lua_State *L, const Program *program, const Tensor *x) {
    if (program->tokens) return 0;
    if (program->steps) return check_steps(L, program, x);
    if (!program->scaling) return check_finite(L, x, "the inputs", program->kernels->dtype);
    Cell cell;
    if (find_outside(L, x, -DBL_MAX, DBL_MAX, false, &cell, nullptr))
        fail(L, "row %zu, column %zu of the inputs is infinite", cell.row, cell.column);
    return 0;
}

// Returns the largest size among the numbers, if it has looked at them.
static double check_values(lua_State *L, const Program *program, const Tensor *x, const Tensor *y,
                           LossId loss, Strictness strictness) {
    Dtype dtype = program->kernels->dtype;
    check_discrete(L, program, x, 0);
    double scale = strictness >= CHECK_FINITE ? check_inputs(L, program, x) : 0;
    if (y->columns != program->targets) {
        check_class_numbers(L, y, program->output->channels, program->output->shape.rank > 1);
        return scale;
    }
    if (scales_outputs(program->scaling)) {
        if (strictness >= CHECK_FINITE) check_finite(L, y, "the targets", DTYPE_FLOAT64);
        return scale;
    }
    if (strictness >= CHECK_FINITE) scale = fmax(scale, check_finite(L, y, "the targets", dtype));
    if (strictness >= CHECK_REACHABLE && loss != LOSS_CUSTOM && !program->loss)
        check_reachable(L, program, y);
    if (loss_facts[loss].compares_probabilities) check_probabilities(L, y, "the targets", loss);
    return scale;
}

static Rows measure_weights(lua_State *L, int index, size_t rows) {
    Rows weights = rows_measure(L, index, "the weights");
    if (weights.rows * weights.columns != rows || smaller(weights.rows, weights.columns) > 1)
        fail(L, "weights needs one number for each of the %zu rows, not %zu x %zu", rows,
             weights.rows, weights.columns);
    return weights;
}

Batch read_batch(lua_State *L, Handle *handle, Goal goal, Needs needs, int weights_index) {
    const Program *program = &handle->network.program;
    bool are_targets = goal == GOAL_DELTAS, labelled = are_targets && has_labels(L);
    const char *name = are_targets ? "the targets" : "the output gradients";
    Rows x = measure_inputs(L, handle, INPUTS);
    Expected expected = are_targets ? AS_TARGETS : AS_OUTPUTS;
    Rows y = measure_targets(L, handle, x.rows, name, labelled ? AS_LABELS : expected);
    Rows w = weights_index ? measure_weights(L, weights_index, x.rows) : (Rows){};
    Tensor inputs =
        x.tensor ? *x.tensor : (Tensor){x.rows, x.columns, program_row_dtype(program), nullptr};
    Tensor targets = shaped_like(&y, x.rows, nullptr),
           weights = {x.rows, 1, DTYPE_FLOAT64, nullptr};
    size_t edition = handle->edition;
    for (;;) {
        handle_prepare(L, handle, x.rows, needs);
        if (x.rows <= program->workspace.capacity || targets.data) break;
        if (!x.tensor) inputs.data = push_tensor(L, x.rows, x.columns, inputs.dtype)->data;
        if (weights_index) weights.data = push_tensor(L, x.rows, 1, weights.dtype)->data;
        targets.data = push_tensor(L, x.rows, targets.columns, targets.dtype)->data;
    }
    if (handle->records_loss) check_edition(L, handle, edition);
    if (!inputs.data) inputs.data = program->workspace.given_inputs;
    if (!targets.data) targets.data = program->workspace.given_targets;
    if (!weights.data && weights_index) weights.data = program->workspace.given_weights;

    if (!x.tensor) rows_read(L, &x, 0, x.rows, inputs.data, inputs.dtype);
    if (labelled) lua_getiuservalue(L, 1, KEEP_LABELS);
    read_targets(L, &y, &targets, labelled ? lua_gettop(L) : 0);
    if (weights_index) {
        rows_read(L, &w, 0, w.rows, weights.data, weights.dtype);
        check_finite(L, &weights, w.name, program->kernels->dtype);
    }
    Batch batch = {
        {tensor_source(&inputs), tensor_source(&targets), (const double *)weights.data, x.rows},
        x.form,
        0};
    if (are_targets) {
        batch.scale =
            check_values(L, program, &inputs, &targets, handle->network.loss.id, CHECK_REACHABLE);
    } else {
        check_discrete(L, program, &inputs, 0);
        check_inputs(L, program, &inputs);
        check_finite(L, &targets, name, program->kernels->dtype);
    }
    return batch;
}

Examples check_examples(lua_State *L, const Handle *handle) {
    const Program *program = &handle->network.program;
    const Tensor *x = check_tensor(L, INPUTS), *y = check_tensor(L, TARGETS);
    Examples examples = {tensor_source(x), tensor_source(y), nullptr, x->rows};
    if (x->rows != y->rows || !examples_fit(&examples, program))
        fail(L, "the examples do not fit the network");
    return examples;
}

// examples(net, x, y, loss, strictness, labels) -> x and y as tensors, and their largest size.
// `labels` maps labels to target numbers; `true` says that y holds such numbers already.
static int core_examples(lua_State *L) {
    static const char *const levels[] = {"shapes", "finite", "reachable", nullptr};
    enum { LOSS = 4, STRICTNESS, LABELS };
    lua_settop(L, LABELS);
    Handle *handle = check_handle(L);
    const Program *program = &handle->network.program;
    Loss loss = handle_read_loss(L, handle, LOSS, PASSING_LOSS);
    Rows x = measure_inputs(L, handle, INPUTS);
    Rows y = measure_targets(L, handle, x.rows, "the targets",
                             lua_toboolean(L, LABELS) ? AS_LABELS : AS_TARGETS);
    const Tensor *inputs =
        rows_push_tensor(L, &x, x.tensor ? x.tensor->dtype : program_row_dtype(program));

    const Tensor *targets = y.tensor;
    size_t columns = shaped_like(&y, x.rows, nullptr).columns;
    if (y.tensor && (columns > 1 || !lua_istable(L, LABELS))) {
        lua_pushvalue(L, TARGETS);
    } else {
        targets = push_tensor(L, x.rows, columns, DTYPE_FLOAT64);
        read_targets(L, &y, targets, lua_istable(L, LABELS) ? LABELS : 0);
    }
    Strictness strictness = luaL_checkoption(L, STRICTNESS, nullptr, levels);
    lua_pushnumber(L, check_values(L, program, inputs, targets, loss.id, strictness));
    return 3;
}

// inputs(net, x) -> x as a tensor, and whether it was one row in a table
static int core_inputs(lua_State *L) {
    const Handle *handle = check_handle(L);
    const Program *program = &handle->network.program;
    Rows x = measure_inputs(L, handle, INPUTS);
    const Tensor *inputs = rows_push_tensor(L, &x, program_row_dtype(program));
    check_discrete(L, program, inputs, 0);
    lua_pushboolean(L, x.form == FORM_FLAT);
    return 2;
}

static int core_set_labels(lua_State *L) {
    check_handle(L);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, KEEP_LABELS);
    return 0;
}

static int core_set_reader(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &reader);
    return 0;
}

const luaL_Reg batch_functions[] = {
    {"set_reader", core_set_reader}, {"examples", core_examples}, {"inputs", core_inputs},
    {"set_labels", core_set_labels}, {nullptr, nullptr},
};
