// attention(x, present), where x has each step's queries, keys and values side by side.
//
// A head at a time, and a block of queries at a time, so that the scores stay in the cache. The way
// back works them out again. A stream has one step, and keeps the keys and values of those before.
#include "ops/operations.h"
#include "tensor/panels.h"

enum { X, PRESENT };
enum { HEADS, CAUSAL, STREAMS };
enum { QUERIES, KEYS, VALUES };

static const char *infer(Node *node) {
    const Node *x = node->inputs[X];
    size_t heads = setting_up_to(node, HEADS, x->channels),
           remembered = setting_up_to(node, STREAMS, 1 << 24);
    if (x->shape.rank != 2) return "it needs steps x channels";
    if (!heads || x->channels % (3 * heads) != 0) return "its heads must divide the channels";
    if (!isnan(node->settings[STREAMS]) &&
        (!remembered || x->positions > 1 || remembered * x->channels > 1 << 28))
        return "a stream takes one step at a time, and keeps at most 2^28 numbers";
    node->shape = (Shape){2, {x->positions, x->channels / 3}};
    return check_presence(x, node->inputs[PRESENT]);
}

static size_t steps_of(const Node *node) {
    return node->settings[STREAMS] >= 1 ? (size_t)node->settings[STREAMS] : node->positions;
}

static size_t width_of(const Node *node) {
    return node->channels / (size_t)node->settings[HEADS];
}

static size_t queries_at_once(const Node *node) {
    return node->positions > 128 ? 48 : 16;
}

static void plan(Node *node, Node *) {
    node->work =
        (2 * node->work + (size_t)node->settings[HEADS] * node->positions) * steps_of(node);
}

// One head's numbers, each padded. Some are also *turned*, with a row for each channel.
typedef struct {
    View turned_keys, values;
    char *present;
    View scores, result;
    View keys, turned_values, queries, deltas, by_scores, by_keys, by_values; // for the way back
} Head;

static Head head_in(const Node *node, Arena *kept, Arena *scratch) {
    const Kernels *k = node->kernels;
    size_t steps = steps_of(node), width = width_of(node), block = queries_at_once(node);
    Head head = {.turned_keys = arena_take_rows(kept, k, (Dims){width, steps})};
    head.values = arena_take_rows(kept, k, (Dims){steps, width});
    head.present = arena_take(scratch, padded_bytes(k, steps));
    head.scores = arena_take_rows(scratch, k, (Dims){block, steps});
    head.by_scores = arena_take_rows(scratch, k, (Dims){block, steps});
    head.turned_values = arena_take_rows(scratch, k, (Dims){width, steps});
    View *by_step[] = {&head.result, &head.keys,    &head.queries,
                       &head.deltas, &head.by_keys, &head.by_values};
    for (size_t i = 0; i < sizeof by_step / sizeof(View *); i++)
        *by_step[i] = arena_take_rows(scratch, k, (Dims){node->positions, width});
    return head;
}

// A stream's state is its count of steps, and then what each head keeps.
static size_t carve(Node *node, size_t, Arena *arena) {
    Arena kept = {}, scratch = {};
    head_in(node, &kept, &scratch);
    size_t bytes = WIDEST_VECTOR + (size_t)node->settings[HEADS] * kept.used;
    if (node->settings[STREAMS] >= 1) node->state = (View){arena_take(arena, bytes), bytes};
    return kept.used + scratch.used;
}

static View part_of(const Node *node, View x, size_t part, size_t head) {
    return from_column(node->kernels, x, part * node->channels + head * width_of(node));
}

static void copy_padded(const Node *node, View to, View from) {
    node->kernels->gather(to, &(Source){from, width_of(node), node->kernels->dtype}, nullptr, 0,
                          node->positions);
}

// Fills the scores of the queries from a step on, and gives what they are.
static Attending weigh(const Node *node, const Head *head, View queries, size_t first,
                       size_t rows) {
    const Kernels *k = node->kernels;
    bool is_causal = node->settings[CAUSAL] == 1 || node->state.data;
    Attending a = {{rows, is_causal ? first + rows : node->positions},
                   head->scores,
                   head->by_scores,
                   first,
                   head->present,
                   1 / sqrt((double)width_of(node)),
                   is_causal};
    multiply_wide(k, (Product){rows, a.dims.columns, width_of(node), queries, k->size,
                               head->turned_keys, .c = a.scores});
    k->attend(&a);
    return a;
}

static void mix(const Node *node, View weights, Dims dims, View rows, View to) {
    multiply_wide(node->kernels, (Product){dims.rows, width_of(node), dims.columns, weights,
                                           node->kernels->size, rows, .c = to});
}

// The same by the transpose of the weights, added to what is there.
static void mix_back(const Node *node, View weights, Dims dims, View rows, View to) {
    multiply_wide(node->kernels, (Product){dims.columns,
                                           width_of(node),
                                           dims.rows,
                                           {weights.data, node->kernels->size},
                                           weights.stride,
                                           rows,
                                           to,
                                           .start = to});
}

// A head of whole vectors needs no padding, so it is read and written where it lies.
static void attend_whole(const Node *node, const Head *head, View x, size_t number, View y) {
    Dims dims = {node->positions, width_of(node)};
    bool pads = dims.columns % node->kernels->lanes != 0;
    View values = pads ? head->values : part_of(node, x, VALUES, number);
    View result = pads ? head->result : part_of(node, y, 0, number);
    if (pads) copy_padded(node, values, part_of(node, x, VALUES, number));
    node->kernels->transpose(head->turned_keys, part_of(node, x, KEYS, number), dims);
    for (size_t first = 0, rows = 0; first < dims.rows; first += rows) {
        rows = smaller(dims.rows - first, queries_at_once(node));
        Attending a =
            weigh(node, head, view_from_row(part_of(node, x, QUERIES, number), first), first, rows);
        mix(node, a.scores, a.dims, values, view_from_row(result, first));
    }
    if (pads) node->kernels->unpad(part_of(node, y, 0, number), result, dims);
}

static void attend_back(const Node *node, const Head *head, View x, size_t number, View by_y,
                        View by_x) {
    const Kernels *k = node->kernels;
    Dims dims = {node->positions, width_of(node)};
    k->transpose(head->turned_keys, part_of(node, x, KEYS, number), dims);
    k->transpose(head->turned_values, part_of(node, x, VALUES, number), dims);
    copy_padded(node, head->queries, part_of(node, x, QUERIES, number));
    copy_padded(node, head->keys, part_of(node, x, KEYS, number));
    copy_padded(node, head->deltas, part_of(node, by_y, 0, number));
    clear_rows(head->by_keys, dims.rows), clear_rows(head->by_values, dims.rows);
    for (size_t first = 0, rows = 0; first < dims.rows; first += rows) {
        rows = smaller(dims.rows - first, queries_at_once(node));
        View queries = view_from_row(head->queries, first),
             deltas = view_from_row(head->deltas, first);
        Attending a = weigh(node, head, queries, first, rows);
        multiply_wide(k, (Product){rows, a.dims.columns, dims.columns, deltas, k->size,
                                   head->turned_values, .c = a.deltas});
        k->attend_back(&a);
        mix(node, a.deltas, a.dims, head->keys, view_from_row(head->result, first));
        mix_back(node, a.deltas, a.dims, queries, head->by_keys);
        mix_back(node, a.scores, a.dims, deltas, head->by_values);
    }
    k->unpad(part_of(node, by_x, QUERIES, number), head->result, dims);
    k->unpad(part_of(node, by_x, KEYS, number), head->by_keys, dims);
    k->unpad(part_of(node, by_x, VALUES, number), head->by_values, dims);
}

// The heads fill only their own columns.
static void clear_padding(const Node *node, View rows, size_t count) {
    if (node->channels % node->kernels->lanes) clear_rows(rows, count);
}

static void run(const Node *node, const Slice *slice, bool goes_back) {
    const Node *x = node->inputs[X], *present = node->inputs[PRESENT],
               *filled = goes_back ? x : node;
    Arena scratch = {slice->scratch, 0};
    Head head = head_in(node, &scratch, &scratch);
    View to = goes_back ? delta_of(x, slice) : value_of(node, slice);
    clear_padding(filled, to, dims_of(node, slice).rows);
    for (size_t row = 0; row < dims_of(node, slice).rows; row += node->positions) {
        View own = view_from_row(value_of(x, slice), row);
        node->kernels->transpose((View){head.present, 0},
                                 view_from_row(value_of(present, slice), row),
                                 (Dims){node->positions, 1});
        for (size_t number = 0; number < (size_t)node->settings[HEADS]; number++)
            if (goes_back)
                attend_back(node, &head, own, number, view_from_row(delta_of(node, slice), row),
                            view_from_row(to, row));
            else
                attend_whole(node, &head, own, number, view_from_row(to, row));
    }
}

static void take_step(const Node *node, const Slice *slice) {
    const Kernels *k = node->kernels;
    View x = value_of(node->inputs[X], slice), y = value_of(node, slice);
    size_t *count = (size_t *)node->state.data, width = width_of(node);
    clear_rows(y, 1);
    if (!is_present(node->inputs[PRESENT], slice, 0) || *count == steps_of(node)) return;
    Arena kept = {node->state.data + WIDEST_VECTOR, 0};
    Head head = head_in(node, &kept, &(Arena){slice->scratch, 0});
    k->spread((View){head.present, 0}, value_of(node->inputs[PRESENT], slice),
              (Dims){1, *count + 1}, 1);
    for (size_t number = 0; number < (size_t)node->settings[HEADS]; number++) {
        k->unpad(from_column(k, head.turned_keys, *count),
                 (View){part_of(node, x, KEYS, number).data, k->size}, (Dims){width, 1});
        copy_padded(node, view_from_row(head.values, *count), part_of(node, x, VALUES, number));
        Attending a = weigh(node, &head, part_of(node, x, QUERIES, number), *count, 1);
        mix(node, a.scores, a.dims, head.values, head.result);
        k->unpad(part_of(node, y, 0, number), head.result, (Dims){1, width});
        head.turned_keys.data += kept.used, head.values.data += kept.used;
    }
    ++*count;
}

static void forward(const Node *node, const Slice *slice) {
    if (node->state.data)
        take_step(node, slice);
    else
        run(node, slice, false);
}

static void backward(const Node *node, const Slice *slice) {
    run(node, slice, true);
}

const Operation attention_operation = {
    "attention",
    .fewest_inputs = 2,
    .most_inputs = 2,
    .traits = PER_EXAMPLE | SPARES_VALUE,
    .settings = {"heads", "causal", "streams"},
    .fixed_inputs = 1 << PRESENT,
    .infer = infer,
    .plan = plan,
    .carve = carve,
    .forward = forward,
    .backward = backward,
};
