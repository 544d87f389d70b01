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
    return NULL;
}

static void plan(Node *node, Node *weights) {
    (void)weights;
    node->work *= 2 * (size_t)(node->settings[SIZE_DOWN] * node->settings[SIZE]);
}

static void run(const Node *node, const Slice *slice, bool goes_back) {
    const Node *x = node->inputs[0];
    const double *s = node->settings;
    Pooling p = {.windows = extent_of(&node->shape),
                 .window = {(size_t)s[SIZE_DOWN], (size_t)s[SIZE]},
                 .stride = {(size_t)s[STEP_DOWN], (size_t)s[STEP]},
                 .width = extent_of(&x->shape).columns,
                 .channels = node->channels};
    p.adds = p.stride.rows < p.window.rows || p.stride.columns < p.window.columns;
    bool covers_once =
        !p.adds && node->positions * p.window.rows * p.window.columns == x->positions;
    if (goes_back && !covers_once) clear_rows(delta_of(x, slice), dims_of(x, slice).rows);
    for (Slice one = *slice; one.first < slice->first + slice->examples; one.first++) {
        p.x = value_of(x, &one), p.y = value_of(node, &one);
        p.x_delta = delta_of(x, &one), p.y_delta = delta_of(node, &one);
        (goes_back ? node->kernels->pool_back : node->kernels->pool)[node->operation->variant](&p);
    }
}

static void forward(const Node *node, const Slice *slice) {
    run(node, slice, false);
}

static void backward(const Node *node, const Slice *slice) {
    run(node, slice, true);
}

#define ROW(name, kind)                                                                            \
    {                                                                                              \
        name, kind, 1, 1, PER_EXAMPLE, .settings = {"size_down", "size", "stride_down", "stride"}, \
                                       .infer = infer, .plan = plan, .forward = forward,           \
                                       .backward = backward                                        \
    }

const Operation pooling_operations[] = {ROW("max_pool", POOL_MAX), ROW("mean_pool", POOL_MEAN)};
