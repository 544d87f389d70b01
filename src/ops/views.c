// reshape, transpose, slice, broadcast and concat. They only move numbers: each says where in a
// *whole* value the numbers of a *part* lie, and one loop copies them either way.
#include "ops/operations.h"

// Number (i, j, ...) of the part is number offset + i × strides[0] + j × strides[1] + ... of the
// whole, counted without padding.
typedef struct {
    const Node *part, *whole;
    size_t offset, strides[MOST_AXES];
} Mapping;

static Mapping plain_mapping(const Node *part, const Node *whole, const Shape *shape) {
    Mapping mapping = {part, whole, 0, {0}};
    for (size_t axis = shape->rank, stride = 1; axis-- > 0; stride *= shape->sizes[axis])
        mapping.strides[axis] = stride;
    return mapping;
}

static size_t start_of(const Mapping *mapping, size_t position) {
    const Shape *shape = &mapping->part->shape;
    size_t start = mapping->offset;
    for (size_t axis = shape->rank - 1; axis-- > 0; position /= shape->sizes[axis])
        start += position % shape->sizes[axis] * mapping->strides[axis];
    return start;
}

// One place in a value, in each example.
static View across_examples(const Node *node, View rows, size_t row, size_t column) {
    return (View){view_row(rows, row) + column * node->kernels->size,
                  node->positions * rows.stride};
}

// Whether each row of the part lies in the same row of the whole.
static bool has_same_rows(const Mapping *mapping) {
    const Node *part = mapping->part, *whole = mapping->whole;
    size_t last = part->shape.rank - 1;
    for (size_t axis = last, stride = whole->channels; axis-- > 0;
         stride *= part->shape.sizes[axis])
        if (mapping->strides[axis] != stride) return false;
    return part->positions == whole->positions && mapping->strides[last] == 1;
}

// Adds the part's numbers to their places in the whole, or the other way.
static void add_across(const Mapping *mapping, View part_rows, View whole_rows, size_t examples,
                       bool to_whole) {
    const Node *part = mapping->part, *whole = mapping->whole;
    if (has_same_rows(mapping)) {
        View far = {whole_rows.data + mapping->offset * part->kernels->size, whole_rows.stride};
        part->kernels->add_columns(to_whole ? far : part_rows, to_whole ? part_rows : far,
                                   (Dims){examples * part->positions, part->channels});
        return;
    }
    size_t step = mapping->strides[part->shape.rank - 1];
    for (size_t position = 0; position < part->positions; position++) {
        size_t start = start_of(mapping, position);
        for (size_t done = 0, run = 1; done < part->channels; done += run) {
            size_t at = start + done * step, column = at % whole->channels;
            if (step == 1) run = smaller(part->channels - done, whole->channels - column);
            View near = across_examples(part, part_rows, position, done);
            View far = across_examples(whole, whole_rows, at / whole->channels, column);
            part->kernels->add_columns(to_whole ? far : near, to_whole ? near : far,
                                       (Dims){examples, run});
        }
    }
}

// Fills the part from the whole.
static void take(const Mapping *mapping, View part_rows, View whole_rows, size_t examples) {
    const Node *part = mapping->part;
    if (has_same_rows(mapping)) {
        Source columns = {
            {whole_rows.data + mapping->offset * part->kernels->size, whole_rows.stride},
            part->channels,
            part->kernels->dtype};
        part->kernels->gather(part_rows, &columns, nullptr, 0, examples * part->positions);
        return;
    }
    clear_rows(part_rows, examples * part->positions);
    add_across(mapping, part_rows, whole_rows, examples, false);
}

static void take_value(const Mapping *mapping, const Slice *slice) {
    take(mapping, value_of(mapping->part, slice), value_of(mapping->whole, slice), slice->examples);
}

static void return_delta(const Mapping *mapping, const Slice *slice) {
    View whole = delta_of(mapping->whole, slice);
    clear_rows(whole, dims_of(mapping->whole, slice).rows);
    add_across(mapping, delta_of(mapping->part, slice), whole, slice->examples, true);
}

static const char *infer_reshape(Node *node) {
    bool fits = shape_count(&node->shape) == shape_count(&node->inputs[0]->shape);
    return fits ? nullptr : "the new shape must hold as many numbers";
}

// A reshape is its own way back. To or from one flat row, it only drops or adds padding.
static void reshape(const Node *to, View to_rows, const Node *from, View from_rows,
                    size_t examples) {
    const Kernels *k = to->kernels;
    if (to->positions == from->positions || smaller(to->positions, from->positions) > 1) {
        Mapping mapping = plain_mapping(to, from, &to->shape);
        take(&mapping, to_rows, from_rows, examples);
        return;
    }
    size_t bytes = to->channels * k->size;
    for (size_t example = 0; example < examples; example++) {
        View own = view_from_row(to_rows, example * to->positions),
             given = view_from_row(from_rows, example * from->positions);
        if (to->positions > 1) {
            k->gather(own, &(Source){{given.data, bytes}, to->channels, k->dtype}, nullptr, 0,
                      to->positions);
            continue;
        }
        node_unpad(from, own.data, given, 1);
        memset(own.data + bytes, 0, padded_bytes(k, to->channels) - bytes);
    }
}

static void forward_reshape(const Node *node, const Slice *slice) {
    const Node *input = node->inputs[0];
    reshape(node, value_of(node, slice), input, value_of(input, slice), slice->examples);
}

static void backward_reshape(const Node *node, const Slice *slice) {
    const Node *input = node->inputs[0];
    if (!node->same_delta)
        reshape(input, delta_of(input, slice), node, delta_of(node, slice), slice->examples);
}

const Operation reshape_operation = {"reshape",
                                     .fewest_inputs = 1,
                                     .most_inputs = 1,
                                     .traits = TAKES_SHAPE | REUSES_DELTA | SPARES_INPUTS,
                                     .infer = infer_reshape,
                                     .forward = forward_reshape,
                                     .backward = backward_reshape};

static void swap(size_t *list, const Node *node) {
    size_t first = (size_t)node->settings[0] - 1, second = (size_t)node->settings[1] - 1;
    size_t kept = list[first];
    list[first] = list[second], list[second] = kept;
}

static const char *infer_transpose(Node *node) {
    node->shape = node->inputs[0]->shape;
    if (!setting_up_to(node, 0, node->shape.rank) || !setting_up_to(node, 1, node->shape.rank))
        return "the axes must be ones that the value has";
    swap(node->shape.sizes, node);
    return nullptr;
}

// A transpose is its own way back.
static void transpose(const Node *node, const Node *to, View to_rows, const Node *from,
                      View from_rows, size_t examples) {
    size_t rank = node->shape.rank;
    if (rank > 1 && node->settings[0] + node->settings[1] == (double)(2 * rank - 1)) {
        Dims matrix = {to->channels, from->channels};
        for (size_t m = 0; m < examples * from->positions / matrix.rows; m++)
            node->kernels->transpose(view_from_row(to_rows, m * matrix.columns),
                                     view_from_row(from_rows, m * matrix.rows), matrix);
        return;
    }
    Mapping mapping = plain_mapping(to, from, &from->shape);
    swap(mapping.strides, node);
    take(&mapping, to_rows, from_rows, examples);
}

static void forward_transpose(const Node *node, const Slice *slice) {
    const Node *input = node->inputs[0];
    transpose(node, node, value_of(node, slice), input, value_of(input, slice), slice->examples);
}

static void backward_transpose(const Node *node, const Slice *slice) {
    const Node *input = node->inputs[0];
    transpose(node, input, delta_of(input, slice), node, delta_of(node, slice), slice->examples);
}

const Operation transpose_operation = {"transpose",
                                       .fewest_inputs = 1,
                                       .most_inputs = 1,
                                       .settings = {"first", "second"},
                                       .infer = infer_transpose,
                                       .forward = forward_transpose,
                                       .backward = backward_transpose};

enum { AXIS, FIRST, LAST };

static const char *infer_slice(Node *node) {
    node->shape = node->inputs[0]->shape;
    size_t axis = setting_up_to(node, AXIS, node->shape.rank);
    if (!axis) return "the axis must be one that the value has";
    size_t last = setting_up_to(node, LAST, node->shape.sizes[axis - 1]);
    size_t first = setting_up_to(node, FIRST, last);
    node->shape.sizes[axis - 1] = last - first + 1;
    return first ? nullptr
                 : "the first and the last place must be in order, from 1 to the axis's size";
}

static Mapping stretch_of(const Node *part, const Node *whole, double axis, size_t first) {
    Mapping mapping = plain_mapping(part, whole, &whole->shape);
    mapping.offset = first * mapping.strides[(size_t)axis - 1];
    return mapping;
}

static Mapping slice_mapping(const Node *node) {
    return stretch_of(node, node->inputs[0], node->settings[AXIS],
                      (size_t)node->settings[FIRST] - 1);
}

static void forward_slice(const Node *node, const Slice *slice) {
    Mapping mapping = slice_mapping(node);
    take_value(&mapping, slice);
}

static void backward_slice(const Node *node, const Slice *slice) {
    Mapping mapping = slice_mapping(node);
    return_delta(&mapping, slice);
}

const Operation slice_operation = {"slice",
                                   .fewest_inputs = 1,
                                   .most_inputs = 1,
                                   .settings = {"axis", "first", "last"},
                                   .infer = infer_slice,
                                   .forward = forward_slice,
                                   .backward = backward_slice};

static const char *infer_broadcast(Node *node) {
    const Shape *from = &node->inputs[0]->shape;
    bool fits = from->rank == node->shape.rank;
    for (size_t axis = 0; fits && axis < from->rank; axis++)
        fits = from->sizes[axis] == 1 || from->sizes[axis] == node->shape.sizes[axis];
    return fits ? nullptr : "only axes of size 1 can grow";
}

static Mapping broadcast_mapping(const Node *node) {
    const Shape *from = &node->inputs[0]->shape;
    Mapping mapping = plain_mapping(node, node->inputs[0], from);
    for (size_t axis = 0; axis < from->rank; axis++)
        if (from->sizes[axis] == 1) mapping.strides[axis] = 0;
    return mapping;
}

static bool only_widens(const Node *node) {
    return node->inputs[0]->channels == 1 && node->inputs[0]->positions == node->positions;
}

static void forward_broadcast(const Node *node, const Slice *slice) {
    Mapping mapping = broadcast_mapping(node);
    if (only_widens(node))
        node->kernels->spread(value_of(node, slice), value_of(mapping.whole, slice),
                              dims_of(node, slice), 1);
    else
        take_value(&mapping, slice);
}

static void backward_broadcast(const Node *node, const Slice *slice) {
    Mapping mapping = broadcast_mapping(node);
    if (only_widens(node))
        node->kernels->sum_rows(delta_of(mapping.whole, slice), delta_of(node, slice),
                                dims_of(node, slice), 1);
    else
        return_delta(&mapping, slice);
}

const Operation broadcast_operation = {"broadcast",
                                       .fewest_inputs = 1,
                                       .most_inputs = 1,
                                       .traits = TAKES_SHAPE,
                                       .infer = infer_broadcast,
                                       .forward = forward_broadcast,
                                       .backward = backward_broadcast};

static const char *infer_concat(Node *node) {
    node->shape = node->inputs[0]->shape;
    size_t axis = setting_up_to(node, AXIS, node->shape.rank);
    if (!axis--) return "the axis must be one that the values have";
    for (size_t i = 1; i < node->input_count; i++) {
        Shape other = node->inputs[i]->shape;
        size_t length = other.sizes[axis];
        other.sizes[axis] = node->shape.sizes[axis];
        if (!shapes_equal(&other, &node->shape))
            return "the shapes must be equal but for that axis";
        node->shape.sizes[axis] += length;
    }
    return nullptr;
}

static void forward_concat(const Node *node, const Slice *slice) {
    size_t axis = (size_t)node->settings[AXIS] - 1;
    clear_rows(value_of(node, slice), dims_of(node, slice).rows);
    for (size_t i = 0, first = 0; i < node->input_count;
         first += node->inputs[i++]->shape.sizes[axis]) {
        Mapping mapping = stretch_of(node->inputs[i], node, node->settings[AXIS], first);
        add_across(&mapping, value_of(mapping.part, slice), value_of(node, slice), slice->examples,
                   true);
    }
}

static void backward_concat(const Node *node, const Slice *slice) {
    size_t axis = (size_t)node->settings[AXIS] - 1;
    for (size_t i = 0, first = 0; i < node->input_count;
         first += node->inputs[i++]->shape.sizes[axis]) {
        Mapping mapping = stretch_of(node->inputs[i], node, node->settings[AXIS], first);
        if (wants_delta(mapping.part, slice))
            take(&mapping, delta_of(mapping.part, slice), delta_of(node, slice), slice->examples);
    }
}

const Operation concat_operation = {"concat",
                                    .fewest_inputs = 2,
                                    .most_inputs = MOST_INPUTS,
                                    .settings = {"axis"},
                                    .infer = infer_concat,
                                    .forward = forward_concat,
                                    .backward = backward_concat};
