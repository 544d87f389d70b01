// net:input_gradient
#include "binding/model/batch.h"

// From the network's inputs back to the user's columns.
static void undo_encoding(const Pass *pass, size_t done, size_t examples, const Tensor *to) {
    const Program *program = pass->program;
    const Scaling *scaling = program->scaling;
    Source deltas = {program->input->delta, program->inputs, program->kernels->dtype};
    for (size_t row = 0; row < examples; row++)
        for (size_t input = 0; input < scaling->inputs; input++) {
            const InputRule *rule = &scaling->rules[input];
            size_t column = (size_t)rule->column - 1;
            double slope =
                scaling_slope(rule, source_get(&pass->examples->inputs, done + row, column));
            tensor_set(to, done + row, column,
                       tensor_get(to, done + row, column) +
                           source_get(&deltas, row, input) * slope);
        }
}

static int net_input_gradient(lua_State *L) {
    enum { RESULT = 4 };
    check_arguments(L, "net:input_gradient", 2);
    Handle *handle = check_handle(L);
    const Program *program = &handle->network.program;
    if (program->tokens)
        fail(L, "input_gradient has no meaning for tokens, which are whole numbers");
    lua_settop(L, 3);
    Rows x = measure_inputs(L, handle, 2);
    lua_settop(L, 3);
    const Tensor *result = push_zeros(L, x.rows, x.columns, program_row_dtype(program));
    Batch batch = read_batch(L, handle, GOAL_DELTAS_FROM_TARGETS, NEEDS_NOTHING, 0);
    if (batch.examples.rows != x.rows) fail(L, "the inputs were edited during the call");
    Pass pass = network_pass(&handle->network, &batch.examples, GOAL_DELTAS_FROM_TARGETS);
    pass.by_inputs = true;
    const Node *input = program->input;
    handle_enter(L, handle);
    for (size_t done = 0, examples = 0;
         input->is_reached && done < pass.rows && !handle->caller.failed; done += examples) {
        examples = pass_block(&pass, done, nullptr);
        if (program->scaling)
            undo_encoding(&pass, done, examples, result);
        else
            node_unpad(input, view_row(tensor_view(result), done), input->delta, examples);
    }
    handle_leave(L, handle);
    push_in_form(L, RESULT, x.form);
    return 1;
}

const luaL_Reg gradient_methods[] = {{"input_gradient", net_input_gradient}, {nullptr, nullptr}};
