// Where values come from. The pass fills the inputs and the targets.
#include "ops/operations.h"
#include "ops/shared.h"
#include "ops/wiring.h"

static const char *infer_numbers(Node *node) {
    bool fits = !node->numbers || tensor_count(node->numbers) == shape_count(&node->shape);
    return fits ? nullptr : "its numbers must fill its shape";
}

// Without a tensor, its one number is a setting.
static void forward_constant(const Node *node, const Slice *) {
    Tensor one = {1, 1, DTYPE_FLOAT64, (char *)node->settings};
    const Tensor *numbers = node->numbers ? node->numbers : &one;
    memset(node->value.data, 0, node->bytes);
    shared_write(node, node->value.data, 0, tensor_count(numbers), numbers->data, numbers->dtype);
}

static const char *infer_constant(Node *node) {
    if (node->numbers) return infer_numbers(node);
    return shape_count(&node->shape) == 1 && !isnan(node->settings[0]) ? nullptr
                                                                       : "it needs numbers";
}

static const char *infer_parameter(Node *node) {
    const Graph *graph = node->graph;
    if (graph && shape_count(&node->shape) != graph->connections) return "it must fit its graph";
    node->is_statistic = node->settings[0] == 1;
    return infer_numbers(node);
}

// Its numbers say for each input how many rows it indexes, or 0 if it is no index.
static const char *infer_input(Node *node) {
    bool fits = isnan(node->settings[0]) || setting_up_to(node, 0, 1 << 24);
    return fits ? infer_numbers(node) : "there may be from 1 to 2^24 kinds of token";
}

const Operation input_operation = {"input", .traits = TAKES_SHAPE | TAKES_NUMBERS | PER_EXAMPLE,
                                   .settings = {"tokens", "white"}, .infer = infer_input};
const Operation target_operation = {"target", .traits = TAKES_SHAPE | PER_EXAMPLE};
const Operation parameter_operation = {"parameter", .traits = TAKES_SHAPE | TAKES_NUMBERS,
                                       .settings = {"statistic", "fan_in", "fan_out"},
                                       .infer = infer_parameter};
const Operation constant_operation = {"constant", .traits = TAKES_SHAPE | TAKES_NUMBERS,
                                      .settings = {"value"}, .infer = infer_constant,
                                      .forward = forward_constant};
