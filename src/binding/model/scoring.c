// Scores on examples that `core.examples` has checked. Each takes (net, x, y, loss).
#include <string.h>

#include "binding/model/batch.h"
#include "train/gradcheck.h"
#include "train/metrics.h"
#include "train/step.h"

enum { LOSS = 4 };

// The last step before the core runs.
static Pass begin_pass(lua_State *L, Handle *handle, const Examples *examples, Goal goal) {
    handle_prepare(L, handle, examples->rows, NEEDS_NOTHING);
    if (!examples_fit(examples, &handle->network.program))
        fail(L, "the network was edited during the call");
    Loss loss = handle_read_loss(L, handle, LOSS, PASSING_LOSS);
    handle_enter(L, handle);
    Pass pass = network_pass(&handle->network, examples, goal);
    pass.loss = loss;
    return pass;
}

// -> the mean loss
static int core_mean_loss(lua_State *L) {
    Handle *handle = check_handle(L);
    Examples examples = check_examples(L, handle);
    Pass pass = begin_pass(L, handle, &examples, GOAL_LOSS);
    double loss = pass_all(&pass);
    handle_leave(L, handle);
    lua_pushnumber(L, loss);
    return 1;
}

// -> a row for each Confusion, and the mean loss
static int core_classify(lua_State *L) {
    lua_settop(L, LOSS);
    Handle *handle = check_handle(L);
    Examples examples = check_examples(L, handle);
    const Program *program = &handle->network.program;
    size_t classes = larger(program->output->channels, 2), steps = program->output->positions;
    if (program->targets != program->outputs) fail(L, "a report needs a target for each output");
    if (classes > MOST_CLASSES)
        fail(L, "a confusion matrix has at most %zu classes, not %zu", MOST_CLASSES, classes);
    Confusion *confusion =
        (Confusion *)push_zeros(L, metrics_confusions(classes, examples.rows * steps),
                                sizeof(Confusion) / sizeof(double), DTYPE_FLOAT64)
            ->data;
    Pass pass = begin_pass(L, handle, &examples, GOAL_LOSS);
    double loss = metrics_classify(&pass, confusion, classes);
    handle_leave(L, handle);
    lua_pushnumber(L, loss);
    return 2;
}

// -> a row of Errors for each output, and the mean loss
static int core_regress(lua_State *L) {
    lua_settop(L, LOSS);
    Handle *handle = check_handle(L);
    Examples examples = check_examples(L, handle);
    if (examples.targets.columns != handle->network.program.outputs)
        fail(L, "a report needs a target for each output");
    const Tensor *errors = push_zeros(L, handle->network.program.outputs,
                                      sizeof(Errors) / sizeof(double), DTYPE_FLOAT64);
    Pass pass = begin_pass(L, handle, &examples, GOAL_LOSS);
    double loss = metrics_regress(&pass, (Errors *)errors->data);
    handle_leave(L, handle);
    lua_pushnumber(L, loss);
    return 2;
}

// Pushes room for a gradient, apart from the one that may wait for `update`.
static char *push_gradient_block(lua_State *L, Handle *handle, const Examples *examples) {
    size_t edition = handle->edition;
    char *block = push_storage(L, 0, handle->network.program.gradient_bytes, 0);
    handle_prepare(L, handle, examples->rows, NEEDS_NOTHING);
    check_edition(L, handle, edition);
    return block;
}

// -> the gradient of the mean loss, in the order of `parameters`
static int core_gradient(lua_State *L) {
    lua_settop(L, LOSS);
    Handle *handle = check_handle(L);
    const Program *program = &handle->network.program;
    Examples examples = check_examples(L, handle);
    const Tensor *result = push_zeros(L, 1, program->count, program->kernels->dtype);
    char *block = push_gradient_block(L, handle, &examples);
    Pass pass = begin_pass(L, handle, &examples, GOAL_DELTAS);
    step_gradient(&pass, block, false);
    handle_leave(L, handle);
    program_read(program, block, 0, smaller(result->columns, program->count), result->data,
                 result->dtype);
    lua_pop(L, 1);
    return 1;
}

// -> the largest relative error, and the number of the parameter that has it
static int core_gradcheck(lua_State *L) {
    lua_settop(L, LOSS);
    Handle *handle = check_handle(L);
    Examples examples = check_examples(L, handle);
    char *block = push_gradient_block(L, handle, &examples);
    Pass pass = begin_pass(L, handle, &examples, GOAL_DELTAS);
    GradientError worst = gradcheck(&pass, block);
    handle_leave(L, handle);
    lua_pushnumber(L, worst.error);
    lua_pushinteger(L, (lua_Integer)worst.parameter + 1);
    return 2;
}

const luaL_Reg scoring_functions[] = {
    {"mean_loss", core_mean_loss}, {"classify", core_classify},   {"regress", core_regress},
    {"gradient", core_gradient},   {"gradcheck", core_gradcheck}, {NULL, NULL},
};
