// The activations of the catalog, and "custom", a user's pair of functions on numbers. "linear"
// also serves to give each example its own copy of a shared value.
#include "ops/operations.h"

static const char *infer_custom(Node *node) {
    node->calls_back = true;
    return setting_up_to(node, 0, 1 << 20) ? infer_same_shape(node) : "it needs a pair's number";
}

static void plan(Node *node, Node *) {
    int id = node->operation->variant;
    if (id != ACTIVATION_CUSTOM && activation_facts[id].slope_needs_sums && !node->is_shared)
        node->memo_columns = node->work * node->kernels->lanes;
    node->work *= 8;
}

static void forward(const Node *node, const Slice *slice) {
    node->kernels->activate[node->operation->variant](
        value_of(node, slice), value_of(node->inputs[0], slice), dims_of(node, slice));
}

static View slopes_of(const Node *node, const Slice *slice) {
    return (View){view_row(node->memo, slice->first), node_row_bytes(node)};
}

static void forward_keeping_slopes(const Node *node, const Slice *slice) {
    Dims dims = dims_of(node, slice);
    if (slice->only_outputs || node->is_shared)
        forward(node, slice);
    else
        node->kernels->activate_with_slopes[node->operation->variant](
            value_of(node, slice), slopes_of(node, slice), value_of(node->inputs[0], slice), &dims);
}

static void forward_custom(const Node *node, const Slice *slice) {
    activate(node->kernels, slice->caller, node_activation(node), value_of(node, slice),
             value_of(node->inputs[0], slice), dims_of(node, slice));
}

static void backward(const Node *node, const Slice *slice) {
    const Node *sums = node->inputs[0];
    View deltas = delta_of(sums, slice);
    Dims dims = dims_of(node, slice);
    copy_rows(node->kernels, deltas, delta_of(node, slice), dims);
    node->kernels->differentiate[node->operation->variant](deltas, value_of(sums, slice),
                                                           value_of(node, slice), &dims);
}

static void backward_by_slopes(const Node *node, const Slice *slice) {
    if (node->is_shared) {
        backward(node, slice);
        return;
    }
    View deltas = delta_of(node->inputs[0], slice);
    copy_rows(node->kernels, deltas, delta_of(node, slice), dims_of(node, slice));
    node->kernels->apply_slopes(deltas, slopes_of(node, slice), dims_of(node, slice));
}

static void backward_custom(const Node *node, const Slice *slice) {
    const Node *sums = node->inputs[0];
    View deltas = delta_of(sums, slice);
    copy_rows(node->kernels, deltas, delta_of(node, slice), dims_of(node, slice));
    differentiate(node->kernels, slice->caller, node_activation(node), deltas,
                  value_of(sums, slice), value_of(node, slice), dims_of(node, slice));
}

#define ROW(name, lowest, highest, init, keeps_slopes)                                             \
    {#name,                                                                                        \
     ACTIVATION_##name,                                                                            \
     1,                                                                                            \
     1,                                                                                            \
     REUSES_DELTA | (ACTIVATION_##name == ACTIVATION_linear ? PER_EXAMPLE : 0) |                   \
         ((keeps_slopes) ? SPARES_INPUTS : 0),                                                     \
     .infer = infer_same_shape,                                                                    \
     .plan = plan,                                                                                 \
     .forward = (keeps_slopes) ? forward_keeping_slopes : forward,                                 \
     .backward = (keeps_slopes) ? backward_by_slopes : backward},
const Operation activation_operations[] = {
    [ACTIVATION_CUSTOM] = {"custom", ACTIVATION_CUSTOM, 1, 1, REUSES_DELTA, .settings = {"pair"},
                           .infer = infer_custom, .plan = plan, .forward = forward_custom,
                           .backward = backward_custom},
    [0] = ACTIVATIONS(ROW)};
