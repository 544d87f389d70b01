// batch_norm(x, scale, shift, mean, variance [, present])
//
// In training, batch norm's examples meet: each grain sums up its own, and those sums are joined in
// order. Otherwise it uses the running mean and variance, so that a row is on its own. With a
// presence, x must be zero at padding, which then counts for nothing.
#include "ops/operations.h"
#include "ops/shared.h"

enum { X, SCALE, SHIFT, MEAN, VARIANCE, PRESENT };
enum { EPS, MOMENTUM };
enum { BATCH_MEAN, BATCH_VARIANCE, FACTORS, LEVELS, BY_SCALE, BY_SHIFT, COUNT, TABLE_ROWS };

static const char *infer(Node *node) {
    for (size_t i = SCALE; i <= VARIANCE; i++)
        if (!shapes_equal(&node->inputs[i]->shape, &(Shape){1, {node->inputs[X]->channels}}))
            return "its weights need a number for each channel";
    const char *problem =
        node->inputs[PRESENT] ? check_presence(node->inputs[X], node->inputs[PRESENT]) : nullptr;
    if (problem) return problem;
    bool has_momentum = node->settings[MOMENTUM] >= 0 && node->settings[MOMENTUM] <= 1;
    return has_momentum ? infer_with_eps(node) : "the momentum must be from 0 to 1";
}

static void plan(Node *node, Node *) {
    node->work *= 8;
    node->partial_bytes = 2 * node_row_bytes(node);
}

static size_t carve(Node *node, size_t, Arena *arena) {
    node->tables = arena_take(arena, TABLE_ROWS * node_row_bytes(node));
    if (node->tables) memset(node->tables, 0, TABLE_ROWS * node_row_bytes(node));
    return 0;
}

static char *table_row(const Node *node, size_t row) {
    return (char *)node->tables + row * node_row_bytes(node);
}

static Norm statistics_of(const Node *node, bool meets) {
    return (Norm){.dims = {0, node->channels},
                  .mean = meets ? table_row(node, BATCH_MEAN) : node->inputs[MEAN]->value.data,
                  .variance =
                      meets ? table_row(node, BATCH_VARIANCE) : node->inputs[VARIANCE]->value.data,
                  .scale = node->inputs[SCALE]->value.data,
                  .shift = node->inputs[SHIFT]->value.data,
                  .eps = node->settings[EPS]};
}

static Norm norm_of(const Node *node, const Slice *slice) {
    Norm norm = statistics_of(node, node_meets(node, slice));
    norm.dims = dims_of(node, slice);
    norm.x = value_of(node->inputs[X], slice);
    norm.x_delta = delta_of(node->inputs[X], slice), norm.y_delta = delta_of(node, slice);
    norm.sums[0] = partial_of(node, slice), norm.sums[1] = norm.sums[0] + node_row_bytes(node);
    return norm;
}

static void find_factors(const Node *node, bool meets) {
    Norm norm = statistics_of(node, meets);
    norm.sums[0] = table_row(node, FACTORS), norm.sums[1] = table_row(node, LEVELS);
    node->kernels->norm_factors(&norm);
}

static void prepare(const Node *node, bool, Team *) {
    find_factors(node, false);
}

Finish batch_norm_finish(const Node *node) {
    return (Finish){table_row(node, FACTORS), table_row(node, LEVELS), node->rectifies, 0};
}

static void summarise(const Node *node, const Slice *slice, bool goes_back) {
    Norm norm = norm_of(node, slice);
    (goes_back ? node->kernels->norm_gradient : node->kernels->norm_moments)(&norm);
}

static void move_towards(const Node *statistic, size_t channel, double value, double share) {
    Dtype dtype = statistic->kernels->dtype;
    double old = number_get(statistic->value.data, dtype, channel);
    number_set(statistic->value.data, dtype, channel, old + share * (value - old));
}

static double rows_present(const Node *node, size_t examples) {
    const Node *present = node->inputs[PRESENT];
    size_t count = 0;
    if (!present) return (double)(examples * node->positions);
    for (size_t row = 0; row < examples * present->positions; row++)
        count += is_present(present, &(Slice){}, row);
    return (double)count * (double)node->positions / (double)present->positions;
}

static void join_moments(const Node *node, size_t examples, size_t channel, double count) {
    Dtype dtype = node->kernels->dtype;
    double rows = 0, mean = 0, squares = 0;
    for (size_t first = 0; first < examples; first += node->grain) {
        const char *partial = view_row(node->partials, first / node->grain);
        double more = (double)(smaller(examples - first, node->grain) * node->positions);
        double move = number_get(partial, dtype, channel) - mean, share = more / (rows + more);
        squares +=
            number_get(partial + node_row_bytes(node), dtype, channel) + move * share * rows * move;
        mean += move * share, rows += more;
    }
    if (count < rows) { // takes the zeros out again
        double share = rows / fmax(count, 1);
        squares = fmax(squares + mean * mean * rows * (1 - share), 0), mean *= share;
    }
    number_set(table_row(node, BATCH_MEAN), dtype, channel, mean);
    number_set(table_row(node, BATCH_VARIANCE), dtype, channel, squares / fmax(count, 1));
    if (count < 2) return;
    move_towards(node->inputs[MEAN], channel, mean, node->settings[MOMENTUM]);
    move_towards(node->inputs[VARIANCE], channel, squares / (count - 1), node->settings[MOMENTUM]);
}

static void join(const Node *node, size_t examples, bool goes_back) {
    const Kernels *k = node->kernels;
    double *count = (double *)table_row(node, COUNT);
    if (!goes_back) *count = rows_present(node, examples);
    for (size_t channel = 0; !goes_back && channel < node->channels; channel++)
        join_moments(node, examples, channel, *count);
    if (!goes_back) find_factors(node, true);
    size_t numbers = node->partial_bytes / k->size;
    for (size_t column = 0; goes_back && column < numbers; column += panel_width(k))
        k->sum_columns(
            table_row(node, BY_SCALE) + column * k->size, from_column(k, node->partials, column),
            (Dims){divide_up(examples, node->grain), smaller(numbers - column, panel_width(k))},
            false);
}

static void forward(const Node *node, const Slice *slice) {
    if (node->is_folded && slice->only_outputs) return;
    Finish finish = batch_norm_finish(node);
    node->kernels->finish(value_of(node, slice), value_of(node->inputs[X], slice),
                          dims_of(node, slice), &finish);
}

static void backward(const Node *node, const Slice *slice) {
    Norm norm = norm_of(node, slice);
    if (node_meets(node, slice)) {
        norm.sums[0] = table_row(node, BY_SCALE), norm.sums[1] = table_row(node, BY_SHIFT);
        norm.share = 1 / fmax(*(const double *)table_row(node, COUNT), 1);
    } else if (wants_delta(node->inputs[SCALE], slice) || wants_delta(node->inputs[SHIFT], slice)) {
        node->kernels->norm_gradient(&norm);
    }
    if (wants_delta(node->inputs[X], slice)) node->kernels->norm_back(&norm);
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    shared_sum_partials(node->inputs[SCALE], node, 0, examples, sink);
    shared_sum_partials(node->inputs[SHIFT], node, node_row_bytes(node), examples, sink);
}

const Operation batch_norm_operation = {
    "batch_norm",
    .fewest_inputs = 5,
    .most_inputs = 6,
    .fixed_inputs = 1 << PRESENT,
    .traits = PER_EXAMPLE | SPARES_VALUE | REUSES_DELTA | RECTIFIES,
    .weight_inputs = 1 << SCALE | 1 << SHIFT | 1 << MEAN | 1 << VARIANCE,
    .statistic_inputs = 1 << MEAN | 1 << VARIANCE,
    .settings = {"eps", "momentum"},
    .infer = infer,
    .plan = plan,
    .carve = carve,
    .prepare = prepare,
    .forward = forward,
    .backward = backward,
    .gradient = gradient,
    .summarise = summarise,
    .join = join,
};
