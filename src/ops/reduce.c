// sum, mean and max along one axis, which keeps a size of 1.
#include "ops/operations.h"

enum { SUM, MEAN, MAX };

static const char *infer(Node *node) {
    size_t axis = setting_up_to(node, 0, node->inputs[0]->shape.rank);
    if (!axis) return "the axis must be one that the value has";
    node->shape = node->inputs[0]->shape;
    node->shape.sizes[axis - 1] = 1;
    return nullptr;
}

static void plan(Node *node, Node *) {
    node->work +=
        node->inputs[0]->positions * divide_up(node->inputs[0]->channels, node->kernels->lanes);
}

// The input is `groups` of `length` parts to combine, and each part is `rows` rows. Along the last
// axis, a part is one number of a row instead.
typedef struct {
    size_t groups, length, rows;
    bool is_last;
    double scale;
} Reduction;

static Reduction reduction_of(const Node *node, const Slice *slice) {
    const Shape *shape = &node->inputs[0]->shape;
    size_t axis = (size_t)node->settings[0] - 1;
    Reduction reduction = {slice->examples, shape->sizes[axis], 1, axis + 1 == shape->rank, 1};
    for (size_t other = 0; other + 1 < shape->rank; other++)
        if (other != axis)
            *(other < axis ? &reduction.groups : &reduction.rows) *= shape->sizes[other];
    if (node->operation->variant == MEAN) reduction.scale /= (double)reduction.length;
    return reduction;
}

static void scale_rows(const Kernels *k, View to, View from, Dims dims, double scale) {
    double factor[1];
    number_set((char *)factor, k->dtype, 0, scale);
    for (size_t row = 0; row < dims.rows; row++)
        k->combine(OPERATOR_multiply, view_row(to, row), view_row(from, row), 1, (char *)factor, 0,
                   round_up(dims.columns, k->lanes));
}

static void find_row_maxima(const Kernels *k, View to, View from, Dims dims) {
    clear_rows(to, dims.rows);
    for (size_t row = 0; row < dims.rows; row++) {
        Extent extent = k->extent(view_row(from, row), dims.columns);
        number_set(view_row(to, row), k->dtype, 0, extent.has_nan ? NAN : extent.highest);
    }
}

static void forward(const Node *node, const Slice *slice) {
    const Kernels *k = node->kernels;
    const Node *input = node->inputs[0];
    View x = value_of(input, slice), y = value_of(node, slice);
    Reduction reduction = reduction_of(node, slice);
    bool is_max = node->operation->variant == MAX;
    if (reduction.is_last && is_max) find_row_maxima(k, y, x, dims_of(input, slice));
    if (reduction.is_last && !is_max) k->sum_rows(y, x, dims_of(input, slice), reduction.scale);
    Dims part = {reduction.rows, node->channels};
    for (size_t group = 0; !reduction.is_last && group < reduction.groups; group++) {
        View total = view_from_row(y, group * reduction.rows);
        View first = view_from_row(x, group * reduction.length * reduction.rows);
        copy_rows(k, total, first, part);
        for (size_t i = 1; i < reduction.length; i++)
            k->pair[is_max ? OPERATOR_maximum : OPERATOR_add](
                &(Elements){part, total, view_from_row(first, i * reduction.rows), .y = total});
        if (reduction.scale != 1) scale_rows(k, total, total, part, reduction.scale);
    }
}

static void backward(const Node *node, const Slice *slice) {
    const Node *input = node->inputs[0];
    View to = delta_of(input, slice), from = delta_of(node, slice);
    Reduction reduction = reduction_of(node, slice);
    if (reduction.is_last) node->kernels->spread(to, from, dims_of(input, slice), reduction.scale);
    for (size_t part = 0; !reduction.is_last && part < reduction.groups * reduction.length; part++)
        scale_rows(node->kernels, view_from_row(to, part * reduction.rows),
                   view_from_row(from, part / reduction.length * reduction.rows),
                   (Dims){reduction.rows, node->channels}, reduction.scale);
}

// Equal maxima share the delta. `x` and `to` are the first of `count` numbers at their strides.
static void share_delta(Dtype dtype, View to, View x, size_t count, double highest, double delta) {
    double ties = 0;
    for (size_t i = 0; i < count; i++) ties += number_get(view_row(x, i), dtype, 0) == highest;
    for (size_t i = 0; i < count; i++)
        if (number_get(view_row(x, i), dtype, 0) == highest)
            number_set(view_row(to, i), dtype, 0, delta / ties);
}

static void backward_max(const Node *node, const Slice *slice) {
    const Node *input = node->inputs[0];
    size_t size = node->kernels->size;
    Dtype dtype = node->kernels->dtype;
    View to = delta_of(input, slice), x = value_of(input, slice);
    Reduction reduction = reduction_of(node, slice);
    clear_rows(to, dims_of(input, slice).rows);
    for (size_t row = 0; row < dims_of(node, slice).rows; row++) {
        size_t first =
            reduction.is_last
                ? row
                : row / reduction.rows * reduction.length * reduction.rows + row % reduction.rows;
        for (size_t column = 0; column < node->channels; column++)
            share_delta(dtype,
                        (View){view_row(to, first) + column * size,
                               reduction.is_last ? size : reduction.rows * to.stride},
                        (View){view_row(x, first) + column * size,
                               reduction.is_last ? size : reduction.rows * x.stride},
                        reduction.length,
                        number_get(view_row(value_of(node, slice), row), dtype, column),
                        number_get(view_row(delta_of(node, slice), row), dtype, column));
    }
}

static void forward_squares(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[0];
    node->kernels->sum_squares(value_of(node, slice), value_of(x, slice), dims_of(x, slice),
                               reduction_of(node, slice).scale);
}

static void backward_squares(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[0];
    if (!wants_delta(x, slice)) return;
    node->kernels->sum_squares_back(&(Elements){dims_of(x, slice), value_of(x, slice),
                                                .y_delta = delta_of(node, slice),
                                                .a_delta = delta_of(x, slice)},
                                    reduction_of(node, slice).scale);
}

const Operation *reduction_of_squares(const Node *node) {
    static const Operation merged[] = {{"sum of squares", SUM, .plan = plan,
                                        .forward = forward_squares, .backward = backward_squares},
                                       {"mean of squares", MEAN, .plan = plan,
                                        .forward = forward_squares, .backward = backward_squares}};
    bool adds = node->operation == &reduction_operations[SUM] ||
                node->operation == &reduction_operations[MEAN];
    return adds && node->settings[0] == (double)node->shape.rank ? &merged[node->operation->variant]
                                                                 : nullptr;
}

#define ROW(name, variant, back)                                                                   \
    {name,                                                                                         \
     variant,                                                                                      \
     1,                                                                                            \
     1,                                                                                            \
     .settings = {"axis"},                                                                         \
     .infer = infer,                                                                               \
     .plan = plan,                                                                                 \
     .forward = forward,                                                                           \
     .backward = (back)}

const Operation reduction_operations[] = {
    ROW("sum", SUM, backward),
    ROW("mean", MEAN, backward),
    ROW("max", MAX, backward_max),
};
