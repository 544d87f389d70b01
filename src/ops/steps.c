// Small operations along the steps of a sequence. A *presence* is steps × 1: 0 at padding, else 1.
#include "ops/operations.h"

enum { X, PRESENT };

const char *check_presence(const Node *x, const Node *present) {
    return shapes_equal(&present->shape, &(Shape){2, {x->shape.sizes[0], 1}})
               ? nullptr
               : "it needs a presence for each step";
}

static void set_single(const Node *node, View rows, size_t row, size_t column, double value) {
    number_set(view_row(rows, row), node->kernels->dtype, column, value);
}

// presence() of the input's steps; all ones if it has not so many.
static const char *infer_presence(Node *node) {
    return check_presence(node, node);
}

static void forward_presence(const Node *node, const Slice *slice) {
    View y = value_of(node, slice);
    size_t rows = dims_of(node, slice).rows;
    const bool *present =
        slice->steps == node->positions ? slice->present + slice->first * slice->steps : nullptr;
    clear_rows(y, rows);
    for (size_t row = 0; row < rows; row++) set_single(node, y, row, 0, !present || present[row]);
}

// resample(present): step j of the result is step ⌊j / copies⌋ × stride + offset, or the nearest.
enum { COPIES, STRIDE, OFFSET };

static const char *infer_resample(Node *node) {
    bool fits = setting_up_to(node, COPIES, MOST_IN_A_VALUE) &&
                setting_up_to(node, STRIDE, MOST_IN_A_VALUE) &&
                node->settings[OFFSET] == floor(node->settings[OFFSET]) &&
                !check_presence(node->inputs[X], node->inputs[X]);
    return fits ? check_presence(node, node) : "it needs a presence, and whole numbers";
}

static void forward_resample(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[X];
    View y = value_of(node, slice);
    clear_rows(y, dims_of(node, slice).rows);
    for (size_t step = 0; step < node->positions; step++) {
        double place = floor((double)step / node->settings[COPIES]) * node->settings[STRIDE] +
                       node->settings[OFFSET];
        size_t source = place < 0                      ? 0
                        : place < (double)x->positions ? (size_t)place
                                                       : x->positions - 1;
        for (size_t example = 0; example < slice->examples; example++)
            set_single(node, y, example * node->positions + step, 0,
                       is_present(x, slice, example * x->positions + source));
    }
}

// mask(x, present) puts `fill` in the steps of padding.
static const char *infer_mask(Node *node) {
    infer_same_shape(node);
    if (node->shape.rank < 2 || !isfinite(node->settings[0])) return "it needs steps, and a fill";
    return check_presence(node, node->inputs[PRESENT]);
}

static void mask_rows(const Node *node, const Slice *slice, View to, View from, double fill) {
    const Node *present = node->inputs[PRESENT];
    size_t rows_in_step = node->positions / present->positions;
    copy_rows(node->kernels, to, from, dims_of(node, slice));
    for (size_t step = 0; step < dims_of(present, slice).rows; step++) {
        if (is_present(present, slice, step)) continue;
        View own = view_from_row(to, step * rows_in_step);
        clear_rows(own, rows_in_step);
        for (size_t i = 0; fill != 0 && i < rows_in_step * node->channels; i++)
            set_single(node, own, i / node->channels, i % node->channels, fill);
    }
}

static void forward_mask(const Node *node, const Slice *slice) {
    mask_rows(node, slice, value_of(node, slice), value_of(node->inputs[X], slice),
              node->settings[0]);
}

static void backward_mask(const Node *node, const Slice *slice) {
    mask_rows(node, slice, delta_of(node->inputs[X], slice), delta_of(node, slice), 0);
}

// last(x, present): the last step that is no padding, or zeros.
static const char *infer_last(Node *node) {
    node->shape = (Shape){1, {node->inputs[X]->channels}};
    return node->inputs[X]->shape.rank == 2 ? check_presence(node->inputs[X], node->inputs[PRESENT])
                                            : "it needs steps x channels";
}

static void move_last(const Node *node, const Slice *slice, View steps, View last, bool goes_back) {
    size_t count = node->inputs[X]->positions;
    clear_rows(goes_back ? steps : last, slice->examples * (goes_back ? count : 1));
    for (size_t example = 0; example < slice->examples; example++) {
        size_t end = (example + 1) * count;
        while (end > example * count && !is_present(node->inputs[PRESENT], slice, end - 1)) end--;
        if (end == example * count) continue;
        View own = view_from_row(last, example), found = view_from_row(steps, end - 1);
        copy_rows(node->kernels, goes_back ? found : own, goes_back ? own : found,
                  (Dims){1, node->channels});
    }
}

static void forward_last(const Node *node, const Slice *slice) {
    move_last(node, slice, value_of(node->inputs[X], slice), value_of(node, slice), false);
}

static void backward_last(const Node *node, const Slice *slice) {
    move_last(node, slice, delta_of(node->inputs[X], slice), delta_of(node, slice), true);
}

// count_steps(present): each step's number from 1, and 0 at padding. A stream goes on counting.
static const char *infer_count(Node *node) {
    node->shape = (Shape){1, {node->inputs[X]->positions}};
    return check_presence(node->inputs[X], node->inputs[X]);
}

static size_t carve_count(Node *node, size_t, Arena *arena) {
    if (node->settings[0] >= 1)
        node->state = (View){arena_take(arena, sizeof(size_t)), sizeof(size_t)};
    return 0;
}

static void forward_count(const Node *node, const Slice *slice) {
    View y = value_of(node, slice);
    clear_rows(y, slice->examples);
    for (size_t example = 0; example < slice->examples; example++) {
        size_t own = 0, *count = node->state.data ? (size_t *)node->state.data : &own;
        for (size_t step = 0; step < node->channels; step++)
            if (is_present(node->inputs[X], slice, example * node->channels + step))
                set_single(node, y, example, step, (double)++*count);
    }
}

// history(x), in a stream: its last `size` steps, each `dilation` apart, out of a ring.
enum { SIZE, DILATION };

static size_t span_of(const Node *node) {
    return (node->shape.sizes[0] - 1) * (size_t)node->settings[DILATION] + 1;
}

static const char *infer_history(Node *node) {
    const Node *x = node->inputs[X];
    node->shape = (Shape){2, {setting_up_to(node, SIZE, 1 << 16), x->channels}};
    bool fits = node->shape.sizes[0] && setting_up_to(node, DILATION, 1 << 16) && x->positions == 1;
    return fits && span_of(node) * x->channels <= 1 << 26
               ? nullptr
               : "it takes one step at a time, and keeps at most 2^26 numbers";
}

static size_t carve_history(Node *node, size_t, Arena *arena) {
    size_t bytes = WIDEST_VECTOR + span_of(node) * node_row_bytes(node);
    node->state = (View){arena_take(arena, bytes), bytes};
    return 0;
}

static void forward_history(const Node *node, const Slice *slice) {
    size_t *place = (size_t *)node->state.data, span = span_of(node);
    View ring = {node->state.data + WIDEST_VECTOR, node_row_bytes(node)};
    memcpy(view_row(ring, *place), value_of(node->inputs[X], slice).data, ring.stride);
    *place = (*place + 1) % span;
    for (size_t tap = 0; tap < node->positions; tap++)
        memcpy(view_row(value_of(node, slice), tap),
               view_row(ring, (*place + tap * (size_t)node->settings[DILATION]) % span),
               ring.stride);
}

enum { FIXED = PER_EXAMPLE | NO_GRADIENT };

const Operation step_operations[] = {
    {"presence", .traits = FIXED | TAKES_SHAPE, .infer = infer_presence,
     .forward = forward_presence},
    {"resample", 0, 1, 1, FIXED | TAKES_SHAPE, .settings = {"copies", "stride", "offset"},
     .infer = infer_resample, .forward = forward_resample},
    {"mask", 0, 2, 2, PER_EXAMPLE | REUSES_DELTA | SPARES_VALUE, .settings = {"fill"},
     .fixed_inputs = 1 << PRESENT, .infer = infer_mask, .forward = forward_mask,
     .backward = backward_mask},
    {"last", 0, 2, 2, PER_EXAMPLE | SPARES_VALUE, .fixed_inputs = 1 << PRESENT, .infer = infer_last,
     .forward = forward_last, .backward = backward_last},
    {"count_steps", 0, 1, 1, FIXED, .settings = {"streams"}, .infer = infer_count,
     .carve = carve_count, .forward = forward_count},
    {"history", 0, 1, 1, FIXED, .settings = {"size", "dilation"}, .infer = infer_history,
     .carve = carve_history, .forward = forward_history},
};
