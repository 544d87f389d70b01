// max_pool and mean_pool, over the windows that lie wholly within an image or a signal.
#include "ops/operations.h"
#include "ops/patches.h"

enum { SIZE_DOWN, SIZE, STEP_DOWN, STEP };

static const char *infer(Node *node) {
    node->shape = node->inputs[0]->shape;
    size_t rank = node->shape.rank;
    if (rank < 2 || rank > 3) return "it needs steps x channels, or height x width x channels";
    Dims image = extent_of(&node->shape);
    for (size_t axis = 0; axis < 2; axis++) {
        size_t length = axis ? image.columns : image.rows;
        size_t size = setting_up_to(node, SIZE_DOWN + axis, length);
        size_t step = setting_up_to(node, STEP_DOWN + axis, MOST_IN_A_VALUE);
        if (!size || !step) return "a window must fit inside it";
        if (axis + rank > 2) node->shape.sizes[axis + rank - 3] = (length - size) / step + 1;
    }
    return nullptr;
}

static void plan(Node *node, Node *) {
    node->work *= 2 * (size_t)(node->settings[SIZE_DOWN] * node->settings[SIZE]);
    if (node->operation->variant == POOL_MAX)
        node->memo_columns = node->positions * round_up(node->channels, node->kernels->lanes);
}

static void run(const Node *node, const Slice *slice, bool goes_back) {
    const Kernels *k = node->kernels;
    const Node *x = node->inputs[0];
    const double *s = node->settings;
    Pooling p = {.windows = extent_of(&node->shape),
                 .window = {(size_t)s[SIZE_DOWN], (size_t)s[SIZE]},
                 .stride = {(size_t)s[STEP_DOWN], (size_t)s[STEP]},
                 .width = extent_of(&x->shape).columns,
                 .channels = node->channels,
                 .x = goes_back ? delta_of(x, slice) : value_of(x, slice),
                 .y = goes_back ? delta_of(node, slice) : value_of(node, slice),
                 .rectified = node->rectifies};
    p.adds = p.stride.rows < p.window.rows || p.stride.columns < p.window.columns;
    bool covers_once =
        !p.adds && node->positions * p.window.rows * p.window.columns == x->positions;
    if (goes_back && !covers_once) clear_rows(p.x, dims_of(x, slice).rows);
    for (size_t example = 0; example < slice->examples; example++) {
        if (!slice->only_outputs)
            p.winners = (View){view_row(node->memo, slice->first + example),
                               padded_bytes(k, node->channels)};
        (goes_back ? k->pool_back : k->pool)[node->operation->variant](&p);
        p.x = view_from_row(p.x, x->positions), p.y = view_from_row(p.y, node->positions);
    }
}

static void forward(const Node *node, const Slice *slice) {
    run(node, slice, false);
}

static void backward(const Node *node, const Slice *slice) {
    run(node, slice, true);
}

#define ROW(name, kind)                                                                            \
    {name,                                                                                         \
     kind,                                                                                         \
     1,                                                                                            \
     1,                                                                                            \
     PER_EXAMPLE | SPARES_INPUTS,                                                                  \
     .settings = {"size_down", "size", "stride_down", "stride"},                                   \
     .infer = infer,                                                                               \
     .plan = plan,                                                                                 \
     .forward = forward,                                                                           \
     .backward = backward}

const Operation pooling_operations[] = {ROW("max_pool", POOL_MAX), ROW("mean_pool", POOL_MEAN)};
