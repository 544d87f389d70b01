// Gathering, arithmetic, reductions, dropout and the optimizers, at every tail length.
#include "check.h"

static void check_gather(size_t columns, Dtype dtype) {
    const uint32_t order[] = {5, 2, 0, 1, 6, 3, 4};
    Matrix room = random_matrix(7, 2 * columns, 0, false), to = random_matrix(6, columns, 0, false);
    Source source = {{room.view.data, columns * dtype_size(dtype)}, columns, dtype};
    for (size_t i = 0; i < 7 * columns; i++)
        if (dtype == DTYPE_PIXEL)
            room.view.data[i] = (char)random_below(&generator, 256);
        else
            number_set(room.view.data, dtype, i, random_normal(&generator));
    Matrix flat = random_matrix(1, columns, 0, true);
    under_test->gather(to.view, &source, order, 1, 6);
    under_test->convert(flat.view.data, view_row(source.view, order[1]), dtype, columns);
    for (size_t row = 0; row < 6; row++)
        for (size_t column = 0; column < columns; column++) {
            double expected = source_get(&source, order[row + 1], column);
            expect_near("gather", at(to, row, column), expected, epsilon() * fabs(expected) / 2);
            expect_near("convert", at(flat, 0, column), at(to, 0, column), 0);
        }
    expect_padding("gather's padding", to);
    expect_padding("after convert", flat);
}

static void check_arithmetic(size_t count) {
    Matrix a = random_matrix(1, count, 0, false), b = random_matrix(1, count, 0, false);
    Matrix result = random_matrix(1, count, 0, true);
    for (Operator operation = 0; operation < OPERATOR_COUNT; operation++)
        for (size_t b_step = 0; b_step < 2; b_step++) {
            under_test->combine(operation, result.view.data, a.view.data, 1, b.view.data, b_step,
                                count);
            for (size_t i = 0; i < count; i++) {
                double x = at(a, 0, i), y = at(b, 0, i * b_step);
                double expected =
                    (double[]){x + y,      x - y,      x * y, x / y,  pow(x, y),
                               fmax(x, y), fmin(x, y), x < y, x == y, y != 0 ? x : 0}[operation];
                expect_near("combine", at(result, 0, i), expected, epsilon() * fabs(expected));
            }
        }
    expect_padding("after combine", result);

    double sum = 0, squares = 0, lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double x = at(a, 0, i);
        sum += x, squares += x * x, lowest = fmin(lowest, x), highest = fmax(highest, x);
    }
    Extent extent = under_test->extent(a.view.data, count);
    expect_near("sum", under_test->sum(a.view.data, count), sum, 1e-13);
    expect_near("sum of squares", under_test->squared_norm(a.view.data, count), squares, 1e-13);
    expect_near("lowest", extent.lowest, lowest, 0);
    expect_near("highest", extent.highest, highest, 0);
    expect_near("no NaN", extent.has_nan, false, 0);
    size_t first = 0;
    while (at(a, 0, first) < highest) first++;
    put(a, 0, count - 1, highest); // a tie goes to the first
    expect_near("argmax", (double)under_test->argmax(a.view.data, count), first, 0);
    expect_near("argmax of a NaN", under_test->argmax(a.view.data, count + 1) == SIZE_MAX, true, 0);
    expect_near("a NaN at the end", under_test->extent(a.view.data, count + 1).has_nan, true, 0);
}

static void check_dropout(size_t columns) {
    enum { ROWS = 400 };
    Matrix from = random_matrix(ROWS, columns, 0, true),
           to = random_matrix(ROWS, columns, 0, false);
    under_test->drop(to.view, from.view, from.dims, &(Draw){0.75, (uint32_t)columns, 0});
    for (size_t column = 0; column < columns; column++) {
        double kept = 0;
        for (size_t row = 0; row < ROWS; row++) {
            if (at(to, row, column) == 0) continue;
            expect_near("a kept unit", at(to, row, column), 4 * at(from, row, column), 0);
            kept++;
        }
        expect_near("units kept", kept, ROWS / 4.0, 5 * sqrt(ROWS * 3 / 16.0));
    }
    expect_padding("dropout's padding", to);
}

static double plain_update(OptimizerId id, const Update *u, double w, double g, double first,
                           double second) {
    if (id == OPTIMIZER_adamw)
        w *= 1 - u->lr * u->weight_decay;
    else
        g += u->weight_decay * w;
    if (id == OPTIMIZER_sgd) return w - u->lr * (u->momentum * first + g);
    if (id == OPTIMIZER_rmsprop)
        return w - u->lr * (u->momentum * second +
                            g / (sqrt(u->alpha * first + (1 - u->alpha) * g * g) + u->eps));
    double mean = (u->beta1 * first + (1 - u->beta1) * g) / (1 - u->beta1_power);
    double square = (u->beta2 * second + (1 - u->beta2) * g * g) / (1 - u->beta2_power);
    return w - u->lr * mean / (sqrt(square) + u->eps);
}

static void check_update(OptimizerId id, size_t count) {
    Matrix state = random_matrix(4, count, 0, true), before = random_matrix(4, count, 0, true);
    for (size_t i = 0; i < 2 * count; i++)
        put(state, 1 + i % 2, i / 2, 0.1 + random_uniform(&generator));
    under_test->activate[ACTIVATION_linear](before.view, state.view, state.dims);
    Update u = {.lr = 0.1,
                .weight_decay = 0.01,
                .momentum = 0.5,
                .alpha = 0.9,
                .beta1 = 0.8,
                .beta2 = 0.7,
                .eps = 1e-3,
                .beta1_power = 0.64,
                .beta2_power = 0.49,
                .gradient_scale = 1,
                .parameters = state.view.data,
                .moments = {view_row(state.view, 1), view_row(state.view, 2)}};
    size_t bytes = round_up(count, under_test->lanes) * under_test->size;
    expect_near("a finite update", under_test->update[id](&u, view_row(state.view, 3), 0, bytes),
                true, 0);
    for (size_t i = 0; i < count; i++) {
        double expected = plain_update(id, &u, at(before, 0, i), at(before, 3, i), at(before, 1, i),
                                       at(before, 2, i));
        expect_near("update", at(state, 0, i), expected, 8 * epsilon());
    }
    expect_padding("update's padding", state);

    double weight = at(state, 0, count - 1);
    put(state, 3, count - 1, INFINITY);
    expect_near("an infinite update", under_test->update[id](&u, view_row(state.view, 3), 0, bytes),
                false, 0);
    expect_near("the weight stays", at(state, 0, count - 1), weight, 0);
}

void check_arrays() {
    for (size_t count = 1; count <= 2 * under_test->lanes + 1; count++) {
        for (Dtype dtype = DTYPE_FLOAT32; dtype <= DTYPE_PIXEL; dtype++) check_gather(count, dtype);
        for (OptimizerId id = 0; id < OPTIMIZER_COUNT; id++) check_update(id, count);
        check_arithmetic(count);
        check_dropout(count);
        release_matrices();
    }
}
