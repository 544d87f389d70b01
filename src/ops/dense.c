// The dense layer: sums = inputs × weights + bias.
//
// Weights are panels of inputs × outputs, and the bias row follows them. A layer with few outputs
// would be mostly padding that way, so it stores outputs × inputs, and its products swap roles.
#include "ops/layer.h"
#include "tensor/numbers.h"
#include "tensor/panels.h"

static Panels weights_of(const Layer *layer) {
    if (layer->stored_by_output)
        return (Panels){layer->kernels, layer->parameters, layer->outputs, layer->inputs};
    return (Panels){layer->kernels, layer->parameters, layer->inputs, layer->outputs};
}

static size_t bias_offset(const Panels *weights) {
    return weights->rows * padded_bytes(weights->kernels, weights->columns);
}

static void plan(Layer *layer) {
    const Kernels *k = layer->kernels;
    size_t plain_work = layer->inputs * divide_up(layer->outputs, k->lanes);
    size_t lane_sums = 3 * (layer->outputs + 3) * panel_count(k, layer->inputs);
    size_t dot_work = layer->outputs * divide_up(layer->inputs, k->lanes) + lane_sums;
    layer->stored_by_output = layer->outputs < k->lanes && dot_work < plain_work;
    layer->takes_unpadded = !layer->stored_by_output;
    layer->work = layer->stored_by_output ? dot_work : plain_work;

    Panels weights = weights_of(layer);
    layer->count = (layer->inputs + layer->bias) * layer->outputs;
    layer->bytes = bias_offset(&weights) + (layer->bias ? padded_bytes(k, layer->outputs) : 0);
}

// A few rows cannot be shared among threads, but a wide layer's columns can.
static void run(const Layer *layer, const Slice *slice, Task *task, const PanelProduct *product,
                size_t columns) {
    enum { ROWS_WORTH_OF_LOADING = 4 };
    size_t work = layer->work * (slice->rows + ROWS_WORTH_OF_LOADING);
    team_run(slice->team, team_parts(slice->team, work, panel_count(layer->kernels, columns)), task,
             product);
}

static void forward(const Layer *layer, const Stage *stage, const Slice *slice) {
    PanelProduct product = {weights_of(layer), stage->inputs, stage->sums, slice->rows, NULL};
    if (layer->bias) product.bias = layer->parameters + bias_offset(&product.matrix);
    run(layer, slice, layer->stored_by_output ? panels_dot : panels_multiply, &product,
        layer->outputs);
}

static void backward(const Layer *layer, const Stage *stage, const Slice *slice) {
    if (!stage->input_deltas.data) return;
    PanelProduct product = {weights_of(layer), stage->deltas, stage->input_deltas, slice->rows,
                            NULL};
    // The two ways round differently, so the choice rests on the batch and not on a thread's share.
    size_t row_lanes = slice->batch_rows * layer->kernels->lanes;
    bool few_rows = row_lanes <= round_up(panel_columns(&product.matrix, 0), layer->kernels->lanes);
    Task *back = few_rows ? panels_dot : panels_multiply_back;
    run(layer, slice, layer->stored_by_output ? panels_multiply : back, &product, layer->inputs);
}

// Sends leftᵀ × right to the sink, as the gradient of panels that start at `offset`.
static inline void send_product(const Panels *m, size_t offset, View left, size_t left_step,
                                View right, size_t depth, Sink *sink) {
    const Kernels *k = m->kernels;
    for (size_t column = 0; column < m->columns; column += panel_width(k)) {
        size_t columns = panel_columns(m, column), stride = padded_bytes(k, columns);
        for (size_t row = 0; row < m->rows; row += PIECE_ROWS) {
            size_t rows = smaller(m->rows - row, PIECE_ROWS);
            char *to = sink_open(sink, offset, rows * stride);
            if (to) {
                k->multiply(&(Product){.rows = rows,
                                       .columns = columns,
                                       .depth = depth,
                                       .a = {left.data + row * left_step, left_step},
                                       .a_step = left.stride,
                                       .b = {right.data + column * k->size, right.stride},
                                       .c = {to, stride},
                                       .start = {sink->adds ? to : NULL, stride}});
                sink_close(sink, offset, rows * stride);
            }
            offset += rows * stride;
        }
    }
}

// inputsᵀ × deltas, or its transpose. The bias is a weight whose input is always one.
static void gradient(const Layer *layer, const Stage *stage, size_t rows, Sink *sink) {
    const Kernels *k = layer->kernels;
    Panels weights = weights_of(layer), bias = {k, NULL, 1, layer->outputs};
    bool swap = layer->stored_by_output;
    send_product(&weights, layer->offset, swap ? stage->deltas : stage->inputs, k->size,
                 swap ? stage->inputs : stage->deltas, rows, sink);
    if (layer->bias)
        send_product(&bias, layer->offset + bias_offset(&weights), (View){(char *)k->one, 0}, 0,
                     stage->deltas, rows, sink);
}

static Run locate(const Layer *layer, size_t parameter) {
    Panels weights = weights_of(layer);
    size_t input = parameter / layer->outputs, output = parameter % layer->outputs;
    size_t size = layer->kernels->size, rest = layer->outputs - output, stride = 0;
    if (input == layer->inputs) return (Run){bias_offset(&weights) + output * size, size, rest};
    if (layer->stored_by_output) {
        size_t offset = panels_offset(&weights, output, input, &stride);
        return (Run){offset, stride, rest};
    }
    size_t width = panel_width(layer->kernels);
    return (Run){panels_offset(&weights, input, output, &stride), size,
                 smaller(rest, width - output % width)};
}

// Biases start at zero.
static void initialise(const Layer *layer, Random *random) {
    Init init = init_for_fan(layer->init, layer->inputs, layer->outputs);
    for (size_t parameter = 0; parameter < layer->inputs * layer->outputs;) {
        Run run = locate(layer, parameter);
        for (size_t i = 0; i < run.count; i++, parameter++)
            number_set(layer->parameters + run.offset + i * run.step, layer->kernels->dtype, 0,
                       init_draw(init, random));
    }
}

const LayerKind dense_layer = {
    .name = "dense",
    .plan = plan,
    .forward = forward,
    .backward = backward,

    .gradient = gradient,
    .locate = locate,
    .initialise = initialise,
};
