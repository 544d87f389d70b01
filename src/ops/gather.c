// gather(x): any of x's numbers, in any order and any shape, as its picks say.
//
// Its table has the place in x of each *run*: numbers that lie together in one row on both sides.
// Where the outermost axis moves by whole rows on both, the table covers only its first *turn*.
#include "ops/operations.h"
#include "tensor/picks.h"

typedef struct {
    uint32_t row, column;
} Place;

static constexpr uint32_t NOWHERE = UINT32_MAX;

typedef struct {
    size_t run, turns, rows_of_a_turn; // the last in x
    bool shuffles; // each row takes single numbers from its own row, in the same way
    Place places[];
} Table;

static bool read_picks(const Node *node, Picks *picks) {
    return picks_read(picks, node->numbers, shape_count(&node->inputs[0]->shape));
}

static const char *infer(Node *node) {
    Picks picks;
    bool fit = read_picks(node, &picks) && picks.count == shape_count(&node->shape);
    return fit ? nullptr : "its picks must lie inside its input, and fill its shape";
}

static void plan(Node *node, Node *) {
    node->work += node->positions * node->channels / 2;
}

static size_t common_divisor(size_t a, size_t b) {
    for (size_t rest = 0; b > 0; a = b, b = rest) rest = a % b;
    return a;
}

static size_t longest_run(const Node *node, const Picks *picks) {
    const PickedAxis *last = &picks->axes[picks->rank - 1];
    const Node *x = node->inputs[0];
    if (last->stride != 1 || last->places) return 1;
    size_t run = common_divisor(last->size, node->channels);
    if (x->positions == 1) return run;
    for (const PickedAxis *axis = picks->axes; axis < last; axis++)
        run = common_divisor(run, (size_t)(axis->stride < 0 ? -axis->stride : axis->stride));
    return common_divisor(common_divisor(run, x->channels), (size_t)picks->start);
}

static size_t carve(Node *node, size_t, Arena *arena) {
    Picks picks;
    read_picks(node, &picks);
    size_t run = longest_run(node, &picks), turns = 1;
    uint32_t channels = (uint32_t)node->inputs[0]->channels;
    PickedAxis *outer = picks.axes;
    if (picks.rank > 1 && !outer->places && outer->stride > 0 && outer->stride % channels == 0 &&
        node->positions % outer->size == 0)
        turns = outer->size, outer->size = 1;
    Table *table = node->tables =
        arena_take(arena, sizeof *table + picks.count / turns / run * sizeof(Place));
    if (!table) return 0;
    *table =
        (Table){run, turns, turns > 1 ? (size_t)outer->stride / channels : 0, .shuffles = false};
    const PickedAxis *last = &picks.axes[picks.rank - 1];
    Place *place = table->places;
    PickedLine line = picks_first_line(&picks);
    do {
        for (size_t i = 0; i < last->size; i += run) {
            ptrdiff_t at = line.offset + picked_offset(last, i);
            *place++ = at < 0 ? (Place){NOWHERE, 0}
                              : (Place){(uint32_t)at / channels, (uint32_t)at % channels};
        }
    } while (picks_next_line(&picks, &line));
    table->shuffles = run == 1 && turns == node->positions && turns == node->inputs[0]->positions;
    while (place > table->places) table->shuffles &= (--place)->row == 0;
    return 0;
}

// Copies each run from x, or adds it back there. The constant arguments make it several loops.
[[gnu::always_inline]] static inline void move_runs(const Node *node, const Slice *slice,
                                                    bool goes_back, size_t run, Dtype dtype) {
    const Node *x = node->inputs[0];
    View own = goes_back ? delta_of(node, slice) : value_of(node, slice);
    View whole = goes_back ? delta_of(x, slice) : value_of(x, slice);
    const Table *table = node->tables;
    size_t size = dtype_size(dtype), bytes = node->channels * size, turns = table->turns,
           rows = node->positions / turns;
    for (size_t turn = 0; turn < slice->examples * turns; turn++) {
        const Place *place = table->places;
        View far = view_from_row(whole, turn / turns * x->positions +
                                            turn % turns * table->rows_of_a_turn);
        for (size_t row = 0; row < rows; row++, own.data += own.stride)
            for (char *near = own.data; near < own.data + bytes; near += run * size, place++) {
                if (place->row == NOWHERE) continue;
                char *there = view_row(far, place->row) + place->column * size;
                if (!goes_back)
                    memcpy(near, there, run * size);
                else if (run == 1)
                    number_set(there, dtype, 0,
                               number_get(there, dtype, 0) + number_get(near, dtype, 0));
                else
                    node->kernels->add_columns((View){there, 0}, (View){near, 0}, (Dims){1, run});
            }
    }
}

[[gnu::always_inline]] static inline void move(const Node *node, const Slice *slice,
                                               bool goes_back) {
    size_t run = ((const Table *)node->tables)->run;
    if (run == 1 && node->kernels->dtype == DTYPE_FLOAT32)
        move_runs(node, slice, goes_back, 1, DTYPE_FLOAT32);
    else
        move_runs(node, slice, goes_back, run, node->kernels->dtype);
}

static void shuffle(const Node *node, const Slice *slice) {
    View to = value_of(node, slice), from = value_of(node->inputs[0], slice);
    const Place *places = ((const Table *)node->tables)->places;
    Dims dims = dims_of(node, slice);
    for (size_t row = 0; row < dims.rows; row++)
#pragma GCC unroll 8
        for (size_t i = 0; i < dims.columns; i++)
            ((float *)view_row(to, row))[i] =
                ((const float *)view_row(from, row))[places[i].column];
}

static void forward(const Node *node, const Slice *slice) {
    clear_rows(value_of(node, slice), dims_of(node, slice).rows);
    if (((const Table *)node->tables)->shuffles && node->kernels->dtype == DTYPE_FLOAT32)
        shuffle(node, slice);
    else
        move(node, slice, false);
}

static void backward(const Node *node, const Slice *slice) {
    clear_rows(delta_of(node->inputs[0], slice), dims_of(node->inputs[0], slice).rows);
    move(node, slice, true);
}

const Operation gather_operation = {
    "gather",
    .fewest_inputs = 1,
    .most_inputs = 1,
    .traits = TAKES_SHAPE | TAKES_NUMBERS | PER_EXAMPLE | SPARES_VALUE | SPARES_INPUTS,
    .infer = infer,
    .plan = plan,
    .carve = carve,
    .forward = forward,
    .backward = backward,
};
