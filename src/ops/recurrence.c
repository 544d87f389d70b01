// rnn, gru and lstm(x, weights, present [, biases]): the state after each step, and 0 at padding.
//
// The weights have a row for each input and then for each unit, and the biases a row for each of
// those two parts. Threads divide the examples, so they never meet between steps.
#include "ops/operations.h"
#include "ops/shared.h"
#include "ops/vocabulary.h"

enum { X, WEIGHTS, PRESENT, BIASES };
enum { REVERSE, STREAMS, RECTIFIES_STATE };

static size_t gates_of(const Node *node) {
    return (const size_t[]){1, 3, 4}[node->operation->variant];
}

static bool is_gru(const Node *node) {
    return node->operation->variant == CELL_GRU;
}

static const char *infer(Node *node) {
    const Node *x = node->inputs[X], *weights = node->inputs[WEIGHTS],
               *biases = node->inputs[BIASES];
    size_t units = weights->channels / gates_of(node);
    if (x->shape.rank != 2) return "it needs steps x channels";
    if (!shapes_equal(&weights->shape,
                      &(Shape){2, {x->channels + units, gates_of(node) * units}}) ||
        (biases && !shapes_equal(&biases->shape, &(Shape){2, {2, weights->channels}})))
        return "the weights must fit the channels and the gates";
    node->shape = (Shape){2, {x->positions, units}};
    return check_presence(x, node->inputs[PRESENT]);
}

// A step's memo is its sums, a GRU's recurrent sums or an LSTM's old cell, and the old state. An
// example's running numbers are its state, its cell, and room for one step's sums.
typedef struct {
    size_t sums, units, second; // bytes
    size_t step, running;
} Sizes;

static Sizes sizes_of(const Node *node) {
    const Kernels *k = node->kernels;
    Sizes s = {padded_bytes(k, gates_of(node) * node->channels),
               .units = padded_bytes(k, node->channels)};
    s.second = is_gru(node) ? s.sums : node->operation->variant == CELL_LSTM ? s.units : 0;
    s.step = row_stride(k, (s.sums + s.second + s.units) / k->size);
    s.running = row_stride(k, 2 * (s.sums + s.units) / k->size);
    return s;
}

static void plan(Node *node, Node *weights) {
    const Kernels *k = node->kernels;
    weights->layout = LAYOUT_PANELS;
    node->work =
        node->positions * (weights->positions + 24) * divide_up(weights->channels, k->lanes);
    node->memo_columns = node->positions * sizes_of(node).step / k->size;
    node->sees_blocks =
        node->inputs[X]->operation == &embedding_operation && node->inputs[X]->uses == 1;
}

typedef struct {
    View running, biases;
    Panels to_inputs, to_state; // the weights, transposed
    Vocabulary vocabulary;
    bool by_vocabulary; // in this block
} Tables;

static size_t carve(Node *node, size_t examples, Arena *arena) {
    const Node *weights = node->inputs[WEIGHTS];
    Sizes sizes = sizes_of(node);
    Tables tables = {
        {arena_take(arena, examples * sizes.running), sizes.running},
        {arena_take(arena, 2 * sizes.sums), sizes.sums},
        .to_inputs = {node->kernels, nullptr, weights->channels, node->inputs[X]->channels},
        .to_state = {node->kernels, nullptr, weights->channels, node->channels}};
    tables.to_inputs.data = arena_take(arena, panels_bytes(&tables.to_inputs));
    tables.to_state.data = arena_take(arena, panels_bytes(&tables.to_state));
    if (node->sees_blocks && vocabulary_pays(node->inputs[X], examples))
        tables.vocabulary = vocabulary_carve(node->inputs[X], weights->channels, arena);
    node->tables = arena_take(arena, sizeof tables);
    if (node->tables) *(Tables *)node->tables = tables;
    if (node->settings[STREAMS] >= 1) node->state = (View){tables.running.data, sizes.running};
    return 0;
}

// But for a GRU, the two biases only ever count together.
static void prepare(const Node *node, bool goes_back, Team *team) {
    const Tables *tables = node->tables;
    const Node *biases = node->inputs[BIASES];
    Panels weights = panels_of(node->inputs[WEIGHTS]);
    clear_rows(tables->biases, 2);
    if (biases)
        node->kernels->add_columns(
            (View){tables->biases.data, is_gru(node) ? tables->biases.stride : 0}, biases->value,
            (Dims){2, biases->channels});
    if (!goes_back) return;
    panels_transpose(&(Transposition){&tables->to_inputs, &weights, 0, 0}, team);
    panels_transpose(&(Transposition){&tables->to_state, &weights, 0, node->inputs[X]->channels},
                     team);
}

// One step of each example.
static View at_step(const Node *node, View rows, size_t step) {
    return (View){view_row(rows, step), node->positions * rows.stride};
}

static View shifted(View rows, size_t bytes) {
    return (View){rows.data + bytes, rows.stride};
}

static View memo_from(const Node *node, size_t example) {
    return (View){view_row(node->memo, example), sizes_of(node).step};
}

// The numbers of the first step.
static Cells cells_of(const Node *node, const Slice *slice, bool goes_back) {
    Sizes sizes = sizes_of(node);
    View y = goes_back ? delta_of(node, slice) : value_of(node, slice);
    ptrdiff_t way = (node->settings[REVERSE] == 1) == goes_back ? 1 : -1;
    View running = view_from_row(((const Tables *)node->tables)->running, slice->first);
    View memo = at_step(node, memo_from(node, slice->first), 0);
    return (Cells){slice->examples,
                   node->channels,
                   .sums = memo,
                   .recurrent = shifted(memo, is_gru(node) ? sizes.sums : 0),
                   .state = running,
                   .cell = shifted(running, sizes.units),
                   .old_state = shifted(memo, sizes.sums + sizes.second),
                   .old_cell = shifted(memo, sizes.sums),
                   .y = at_step(node, y, 0),
                   .present = at_step(node, value_of(node->inputs[PRESENT], slice), 0),
                   .next = way * (ptrdiff_t)sizes.step,
                   .next_y = way * (ptrdiff_t)y.stride,
                   .rectifies = node->settings[RECTIFIES_STATE] == 1};
}

static Cells cells_at(const Node *node, Cells c, size_t step, size_t bytes) {
    c.sums.data += step * bytes, c.recurrent.data += step * bytes;
    c.old_state.data += step * bytes, c.old_cell.data += step * bytes;
    c.y.data += step * node->value.stride;
    c.present.data += step * node->inputs[PRESENT]->value.stride;
    return c;
}

static size_t step_at(const Node *node, size_t time) {
    return node->settings[REVERSE] == 1 ? node->positions - 1 - time : time;
}

// A trace shows the delta of each step's embedding.
static void see_block(const Node *node, const Slice *block, bool goes_back) {
    Tables *tables = node->tables;
    Panels weights = panels_of(node->inputs[WEIGHTS]);
    tables->by_vocabulary = !block->is_traced && vocabulary_pays(node->inputs[X], block->examples);
    embedding_stand_in(node->inputs[X],
                       tables->by_vocabulary ? tables->vocabulary.deltas : (View){});
    if (!tables->by_vocabulary) return;
    if (goes_back)
        vocabulary_go_back(&tables->vocabulary, block, memo_from(node, 0), &tables->to_inputs);
    else
        vocabulary_multiply(&tables->vocabulary, &weights, (View){tables->biases.data, 0});
}

// With few examples, the inputs of all steps make one product. With many, each step's sums are
// better made just before they are used. The bits are the same.
static void forward(const Node *node, const Slice *slice) {
    enum { MANY_EXAMPLES = 12 };
    const Tables *tables = node->tables;
    Sizes sizes = sizes_of(node);
    Panels weights = panels_of(node->inputs[WEIGHTS]);
    Range inputs = {0, node->inputs[X]->channels}, units = {inputs.end, weights.rows};
    View x = value_of(node->inputs[X], slice), bias = {tables->biases.data, 0},
         recurrent_bias = shifted(bias, sizes.sums);
    Cells first = cells_of(node, slice, false);
    bool by_step = slice->examples >= MANY_EXAMPLES || tables->by_vocabulary;
    if (!node->state.data) clear_rows(first.state, slice->examples);
    if (!by_step)
        panels_multiply_rows(&weights, inputs, x, dims_of(node, slice).rows,
                             memo_from(node, slice->first), bias);
    for (size_t time = 0; time < node->positions; time++) {
        size_t step = step_at(node, time);
        Cells c = cells_at(node, first, step, sizes.step);
        if (slice->only_outputs) {
            View room = shifted(c.state, 2 * sizes.units);
            c.old_state.data = nullptr, c.recurrent = shifted(room, sizes.sums);
            if (by_step) c.sums = room;
        }
        if (tables->by_vocabulary)
            vocabulary_look_up(&tables->vocabulary, slice, step, c.sums, sizes.sums);
        else if (by_step)
            panels_multiply_rows(&weights, inputs, at_step(node, x, step), c.rows, c.sums, bias);
        if (is_gru(node))
            panels_multiply_rows(&weights, units, c.state, c.rows, c.recurrent, recurrent_bias);
        else if (time > 0 || node->state.data) // the first state is zeros
            panels_multiply_rows(&weights, units, c.state, c.rows, c.sums, c.sums);
        node->kernels->cells[node->operation->variant](&c);
    }
}

static void backward(const Node *node, const Slice *slice) {
    const Tables *tables = node->tables;
    const Node *x = node->inputs[X];
    Cells first = cells_of(node, slice, true);
    size_t step_bytes = sizes_of(node).step;
    Range sums = {0, tables->to_state.rows};
    clear_rows(first.state, slice->examples);
    for (size_t time = node->positions; time-- > 0;) {
        Cells c = cells_at(node, first, step_at(node, time), step_bytes);
        node->kernels->cells_back[node->operation->variant](&c);
        if (time > 0)
            panels_multiply_rows(&tables->to_state, sums, c.recurrent, c.rows, c.state, c.state);
    }
    if (wants_delta(x, slice) && !tables->by_vocabulary)
        panels_multiply_rows(&tables->to_inputs, sums, memo_from(node, slice->first),
                             dims_of(node, slice).rows, delta_of(x, slice), (View){});
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    const Tables *tables = node->tables;
    const Node *x = node->inputs[X], *weights = node->inputs[WEIGHTS],
               *biases = node->inputs[BIASES];
    Sizes sizes = sizes_of(node);
    View inputs = x->value, sums = memo_from(node, 0);
    View recurrent = shifted(sums, is_gru(node) ? sizes.sums : 0);
    View old_states = shifted(sums, sizes.sums + sizes.second);
    size_t steps = examples * node->positions, rows = steps;
    if (tables->by_vocabulary) {
        inputs = tables->vocabulary.vectors, sums = tables->vocabulary.sums;
        rows = tables->vocabulary.entries - 1; // the last vector is NaN
    }
    if (weights->depends) {
        shared_send_product(weights, (Range){0, x->channels}, inputs, sums, rows, sink);
        shared_send_product(weights, (Range){x->channels, weights->positions}, old_states,
                            recurrent, steps, sink);
    }
    if (!biases || !biases->depends) return;
    shared_sum_rows(biases, 0, sums, rows, sink);
    shared_sum_rows(biases, 1, is_gru(node) ? recurrent : sums, is_gru(node) ? steps : rows, sink);
}

#define ROW(name, kind)                                                                            \
    {name,                                                                                         \
     kind,                                                                                         \
     3,                                                                                            \
     4,                                                                                            \
     PER_EXAMPLE | SPARES_VALUE | NEVER_TILED,                                                     \
     1 << WEIGHTS | 1 << BIASES,                                                                   \
     {"reverse", "streams", "rectifies"},                                                          \
     .fixed_inputs = 1 << PRESENT,                                                                 \
     .infer = infer,                                                                               \
     .plan = plan,                                                                                 \
     .carve = carve,                                                                               \
     .prepare = prepare,                                                                           \
     .see_block = see_block,                                                                       \
     .forward = forward,                                                                           \
     .backward = backward,                                                                         \
     .gradient = gradient}

const Operation recurrence_operations[] = {ROW("rnn", CELL_RNN), ROW("gru", CELL_GRU),
                                           ROW("lstm", CELL_LSTM)};
