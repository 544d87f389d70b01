// Losses, metrics and gradient checks, on examples that `core.examples` has checked.
#include <string.h>

#include "binding/model/batch.h"
#include "train/gradcheck.h"
#include "train/metrics.h"
#include "train/ranking.h"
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

// Also takes a weight for each row. -> the mean loss
static int core_mean_loss(lua_State *L) {
    Handle *handle = check_handle(L);
    Examples examples = check_examples(L, handle);
    examples.weights = weights_at(L, LOSS + 1, examples.rows);
    Pass pass = begin_pass(L, handle, &examples, GOAL_LOSS);
    double loss = pass_all(&pass);
    handle_leave(L, handle);
    lua_pushnumber(L, loss);
    return 1;
}

// Also takes a threshold, and whether to keep the outputs.
// -> a row for each Confusion, the mean loss, and perhaps the outputs with a row for each step
static int core_classify(lua_State *L) {
    double threshold = luaL_optnumber(L, LOSS + 1, NAN);
    bool keeps_outputs = lua_toboolean(L, LOSS + 2);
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
    size_t edition = handle->edition;
    const Tensor *outputs = keeps_outputs
                                ? push_tensor(L, examples.rows * steps, program->output->channels,
                                              program->kernels->dtype)
                                : nullptr;
    handle_prepare(L, handle, examples.rows, NEEDS_NOTHING);
    check_edition(L, handle, edition);
    Pass pass = begin_pass(L, handle, &examples, GOAL_LOSS);
    if (outputs) pass.results = (View){outputs->data, steps * tensor_view(outputs).stride};
    double loss = metrics_classify(&pass, confusion, classes, threshold);
    handle_leave(L, handle);
    lua_settop(L, LOSS + 1 + keeps_outputs);
    lua_pushnumber(L, loss);
    lua_insert(L, LOSS + 2);
    return 2 + keeps_outputs;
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

// rank(outputs, place, targets, place, positive, threshold) compares one column of each. A row
// whose target is NaN does not count.
// -> {auc, positives, hits, false_alarms}, and the ROC curve with a row for each RocPoint
static int core_rank(lua_State *L) {
    const Tensor *outputs = check_tensor(L, 1), *targets = check_tensor(L, 3);
    Scores scores = {outputs, targets, check_count(L, 2, "a column", 1, outputs->columns) - 1,
                     check_count(L, 4, "a column", 1, targets->columns) - 1,
                     luaL_checknumber(L, 5)};
    luaL_argcheck(L, outputs->rows == targets->rows, 3, "as many rows");
    double threshold = luaL_optnumber(L, 6, 0.5);
    size_t positives = ranking_positives(&scores);
    double *sorted = (double *)push_storage(L, 0, positives * sizeof *sorted, 0);
    Tensor *curve =
        push_zeros(L, 2 * positives + 2, sizeof(RocPoint) / sizeof(double), DTYPE_FLOAT64);
    Ranking ranking = ranking_of(&scores, threshold, sorted, positives, (RocPoint *)curve->data);
    curve->rows = ranking.points;
    push_record(L, (const char *[]){"auc", "positives", "hits", "false_alarms", nullptr},
                (double[]){ranking.auc, (double)positives, ranking.hits, ranking.false_alarms});
    lua_insert(L, -2);
    return 2;
}

const luaL_Reg scoring_functions[] = {
    {"rank", core_rank},       {"mean_loss", core_mean_loss}, {"classify", core_classify},
    {"regress", core_regress}, {"gradient", core_gradient},   {"gradcheck", core_gradcheck},
    {nullptr, nullptr},
};
