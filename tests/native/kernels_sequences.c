// Recurrent cells and attention's softmax, against plain formulas and their finite differences.
#include "check.h"

enum { ROWS = 3, MOST_GATES = 4 };
// The numbers that go into one unit of a cell.
enum { SUMS, RECURRENT = SUMS + MOST_GATES, STATE = RECURRENT + MOST_GATES, CELL, INPUTS };

typedef struct {
    long double state, cell;
} Unit;

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static Unit plain_step(int kind, const long double *x) {
    if (kind == CELL_RNN) return (Unit){tanhl(x[0]), x[CELL]};
    if (kind == CELL_GRU) {
        long double reset = sigmoid(x[0] + x[RECURRENT]), update = sigmoid(x[1] + x[RECURRENT + 1]);
        long double fresh = tanhl(x[2] + reset * x[RECURRENT + 2]);
        return (Unit){(1 - update) * fresh + update * x[STATE], x[CELL]};
    }
    long double cell = sigmoid(x[1]) * x[CELL] + sigmoid(x[0]) * tanhl(x[2]);
    return (Unit){sigmoid(x[3]) * tanhl(cell), cell};
}

static long double plain_slope(int kind, long double *x, size_t input, Unit delta) {
    const long double nudge = 1e-6L, middle = x[input];
    x[input] = middle + nudge;
    Unit above = plain_step(kind, x);
    x[input] = middle - nudge;
    Unit below = plain_step(kind, x);
    x[input] = middle;
    return (delta.state * (above.state - below.state) + delta.cell * (above.cell - below.cell)) /
           (2 * nudge);
}

// Kernels work in place, so each matrix has a twin that keeps its first numbers.
typedef struct {
    Matrix now, before;
} Twins;

static Twins random_twins(size_t rows, size_t columns) {
    Random start = generator;
    Matrix now = random_matrix(rows, columns, 0, true);
    generator = start;
    return (Twins){now, random_matrix(rows, columns, 0, true)};
}

static void check_cells(int kind, size_t gates, size_t units) {
    Twins sums = random_twins(ROWS, gates * units), recurrent = random_twins(ROWS, gates * units);
    Twins state = random_twins(ROWS, units), cell = random_twins(ROWS, units);
    Twins by_state = random_twins(ROWS, units), by_cell = random_twins(ROWS, units);
    Matrix y = random_matrix(ROWS, units, 0, true), by_y = random_matrix(ROWS, units, 0, true);
    Cells c = {ROWS,
               units,
               .sums = sums.now.view,
               .recurrent = recurrent.now.view,
               .state = state.now.view,
               .cell = cell.now.view,
               .old_state = random_matrix(ROWS, units, 0, true).view,
               .old_cell = random_matrix(ROWS, units, 0, true).view,
               .y = y.view,
               .present = random_matrix(ROWS, 1, 0, true).view};
    under_test->cells[kind](&c);
    c.state = by_state.now.view, c.cell = by_cell.now.view, c.y = by_y.view;
    under_test->cells_back[kind](&c);

    double tolerance = 64 * epsilon(), rough = tolerance + 1e-10; // for finite differences
    for (size_t i = 0; i < ROWS * units; i++) {
        size_t row = i / units, unit = i % units;
        long double x[INPUTS] = {[STATE] = at(state.before, row, unit), at(cell.before, row, unit)};
        for (size_t gate = 0; gate < gates; gate++) {
            x[SUMS + gate] = at(sums.before, row, gate * units + unit);
            x[RECURRENT + gate] = at(recurrent.before, row, gate * units + unit);
        }
        Unit next = plain_step(kind, x);
        Unit delta = {(long double)at(by_state.before, row, unit) + at(by_y, row, unit),
                      at(by_cell.before, row, unit)};
        expect_near("a cell's output", at(y, row, unit), next.state, tolerance);
        expect_near("a cell's state", at(state.now, row, unit), next.state, tolerance);
        expect_near("a cell's memory", at(cell.now, row, unit), next.cell, tolerance);
        expect_near("by a cell's state", at(by_state.now, row, unit),
                    plain_slope(kind, x, STATE, delta), rough);
        expect_near("by a cell's memory", at(by_cell.now, row, unit),
                    plain_slope(kind, x, CELL, delta), rough);
        for (size_t gate = 0; gate < gates; gate++) {
            expect_near("by a gate", at(sums.now, row, gate * units + unit),
                        plain_slope(kind, x, SUMS + gate, delta), rough);
            if (kind == CELL_GRU)
                expect_near("by a recurrent sum", at(recurrent.now, row, gate * units + unit),
                            plain_slope(kind, x, RECURRENT + gate, delta), rough);
        }
    }
    expect_padding("a cell's output", y);
    expect_padding("a cell's gates", sums.now);
    release_matrices();
}

// The queries are the last steps.
static void check_attention(size_t keys, bool is_causal) {
    Twins scores = random_twins(ROWS, keys), deltas = random_twins(ROWS, keys);
    Matrix present = random_matrix(1, keys, 0.3, true);
    Attending a = {scores.now.dims,   scores.now.view, deltas.now.view, keys - ROWS,
                   present.view.data, .scale = 0.75,   is_causal};
    under_test->attend(&a);
    under_test->attend_back(&a);
    for (size_t row = 0; row < ROWS; row++) {
        size_t seen = is_causal ? a.first + row + 1 : keys;
        if (at(present, 0, a.first + row) == 0) seen = 0;
        long double total = 0, mean = 0;
        for (size_t key = 0; key < seen; key++) {
            long double e =
                (at(present, 0, key) != 0) * expl(a.scale * at(scores.before, row, key));
            total += e, mean += e * at(deltas.before, row, key);
        }
        for (size_t key = 0; key < keys; key++) {
            bool is_seen = key < seen && at(present, 0, key) != 0;
            long double share = is_seen ? expl(a.scale * at(scores.before, row, key)) / total : 0;
            long double above_mean = is_seen ? at(deltas.before, row, key) - mean / total : 0;
            expect_near("attend", at(scores.now, row, key), share, 16 * epsilon());
            expect_near("attend_back", at(deltas.now, row, key), a.scale * share * above_mean,
                        32 * epsilon());
        }
    }
    expect_padding("attend", scores.now);
    release_matrices();
}

// Scores that have all overflowed in one direction are equal, and hidden keys still get nothing.
static void check_infinite_scores(size_t keys, double score) {
    Matrix scores = random_matrix(ROWS, keys, 0, true), present = random_matrix(1, keys, 0, true);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t key = 0; key < keys; key++) put(scores, row, key, score);
    Attending a = {scores.dims,       scores.view,   .first = keys - ROWS,
                   present.view.data, .scale = 0.75, .is_causal = true};
    under_test->attend(&a);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t key = 0, seen = a.first + row + 1; key < keys; key++)
            expect_near("attend to infinite scores", at(scores, row, key),
                        key < seen ? 1.0L / seen : 0, epsilon());
    release_matrices();
}

void check_sequences() {
    for (size_t size = 1; size <= 2 * under_test->lanes + 1; size++) {
        check_cells(CELL_RNN, 1, size);
        check_cells(CELL_GRU, 3, size);
        check_cells(CELL_LSTM, 4, size);
        check_attention(size + ROWS - 1, false);
        check_attention(size + ROWS - 1, true);
        check_infinite_scores(size + ROWS - 1, -INFINITY);
        check_infinite_scores(size + ROWS - 1, INFINITY);
    }
}
