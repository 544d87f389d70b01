// Activations, losses and the elementary functions, against libm in long double.
#include <float.h>

#include "check.h"

static long double logistic(long double z) {
    return 1 / (1 + expl(-z));
}

// Takes the whole row, for the sake of softmax, with `nudge` added to column `nudged`.
static long double activated(ActivationId id, Matrix sums, size_t column, size_t nudged,
                             long double nudge) {
    long double z = at(sums, 0, column) + (column == nudged ? nudge : 0), total = 0;
    switch (id) {
    case ACTIVATION_sigmoid: return logistic(z);
    case ACTIVATION_tanh: return tanhl(z);
    case ACTIVATION_relu: return z < 0 ? 0 : z;
    case ACTIVATION_linear: return z;
    case ACTIVATION_leaky_relu: return z < 0 ? z / 100 : z;
    case ACTIVATION_elu: return z < 0 ? expm1l(z) : z;
    case ACTIVATION_gelu: return z * erfcl(-z / sqrtl(2)) / 2;
    case ACTIVATION_silu: return z * logistic(z);
    case ACTIVATION_softplus: return z > 0 ? z + log1pl(expl(-z)) : log1pl(expl(z));
    case ACTIVATION_softmax:
        for (size_t i = 0; i < sums.dims.columns; i++)
            total += exp((double)(at(sums, 0, i) + (i == nudged ? nudge : 0) - z));
        return 1 / total;
    case ACTIVATION_CUSTOM: break;
    }
    return NAN;
}

static long double loss_term(LossId id, long double p, long double y) {
    long double miss = fabsl(p - y);
    switch (id) {
    case LOSS_mse: return miss * miss;
    case LOSS_mae: return miss;
    case LOSS_huber: return miss < 1 ? miss * miss / 2 : miss - 0.5;
    case LOSS_binary_cross_entropy: return -y * logl(p) - (1 - y) * log1pl(-p);
    case LOSS_categorical_cross_entropy: return -y * logl(p);
    case LOSS_CUSTOM: break;
    }
    return NAN;
}

static long double row_loss(LossId loss, ActivationId id, Matrix sums, Matrix y, size_t nudged,
                            long double nudge) {
    long double total = 0;
    for (size_t column = 0; column < sums.dims.columns; column++)
        total += loss_term(loss, activated(id, sums, column, nudged, nudge), at(y, 0, column));
    return total;
}

// Forward, loss and backward for one row. The deltas are checked against finite differences.
static void check_row(ActivationId id, LossId loss, size_t columns) {
    const Kernels *k = under_test;
    Matrix sums = random_matrix(1, columns, 0, true), y = random_matrix(1, columns, 0, true);
    Matrix outputs = random_matrix(1, columns, 0, false),
           deltas = random_matrix(1, columns, 0, false);
    for (size_t column = 0; column < columns; column++)
        put(y, 0, column, random_uniform(&generator));
    if (columns % 2) put(sums, 0, columns / 2, 6); // a softmax with a clear leader

    k->activate[id](outputs.view, sums.view, sums.dims);
    double total = 0;
    Comparison comparison = {sums.dims, sums.view, outputs.view, y.view, deltas.view, 0.5, &total};
    if (k->compare_sums[loss][id]) {
        k->compare_sums[loss][id](&comparison);
    } else {
        k->compare[loss](&comparison);
        k->differentiate[id](deltas.view, sums.view, outputs.view, &sums.dims);
    }
    long double expected = row_loss(loss, id, sums, y, 0, 0), step = 1e-5L;
    expect_near("loss", total, expected, 16 * epsilon() * (1 + expected));
    for (size_t column = 0; column < columns; column++)
        expect_near("activation", at(outputs, 0, column), activated(id, sums, column, 0, 0),
                    24 * epsilon());
    for (size_t column = columns % 8; column <= columns; column += 8) {
        size_t i = (column + columns - 1) % columns;
        long double slope =
            (row_loss(loss, id, sums, y, i, step) - row_loss(loss, id, sums, y, i, -step)) /
            (2 * step);
        expect_near("delta", at(deltas, 0, i), slope / 2,
                    (1e-8 + 200 * epsilon()) * (1 + fabsl(slope)));
    }
    expect_padding("activation's padding", outputs);
    expect_padding("deltas' padding", deltas);
    release_matrices();
}

static void expect_ulps(const char *what, double actual, long double expected, double ulps) {
    bool single = under_test->dtype == DTYPE_FLOAT32;
    if (fabsl(expected) > (single ? FLT_MAX : DBL_MAX)) expected = copysignl(INFINITY, expected);
    long double unit =
        isfinite(expected) && expected != 0 ? ldexpl(epsilon(), ilogbl(expected)) : 0;
    expect_near(what, actual, expected, ulps * fmaxl(unit, single ? FLT_TRUE_MIN : DBL_TRUE_MIN));
}

static void check_elementary_functions() {
    enum { COUNT = 4000 };
    bool single = under_test->dtype == DTYPE_FLOAT32;
    const double specials[] = {0, NAN, INFINITY, -INFINITY, 1, -1};
    Matrix x = random_matrix(1, COUNT, 0, true), y = random_matrix(1, COUNT, 0, true);
    for (size_t i = 0; i < COUNT; i++)
        put(x, 0, i, i < 6 ? specials[i] : at(x, 0, i) * (single ? 55 : 380));
    Elements elements = {x.dims, .a = x.view, .y = y.view};
    under_test->map[FUNCTION_exp](&elements);
    for (size_t i = 0; i < COUNT; i++) expect_ulps("exp", at(y, 0, i), expl(at(x, 0, i)), 1.5);

    for (size_t i = 6; i < COUNT; i++)
        put(x, 0, i, i % 2 ? at(y, 0, i) : 2 * random_uniform(&generator));
    under_test->map[FUNCTION_log](&elements);
    for (size_t i = 0; i < COUNT; i++) expect_ulps("log", at(y, 0, i), logl(at(x, 0, i)), 1.5);

    for (size_t i = 6; i < COUNT; i++)
        put(x, 0, i, (i % 2 ? 1 : -1) * exp(24 * random_uniform(&generator) - 6));
    under_test->map[FUNCTION_sin](&elements);
    for (size_t i = 0; i < COUNT; i++)
        expect_near("sin", at(y, 0, i), sinl(at(x, 0, i)), 2 * epsilon());
    under_test->map[FUNCTION_cos](&elements);
    for (size_t i = 0; i < COUNT; i++)
        expect_near("cos", at(y, 0, i), cosl(at(x, 0, i)), 2 * epsilon());
    under_test->map[FUNCTION_erf](&elements);
    for (size_t i = 0; i < COUNT; i++)
        expect_near("erf", at(y, 0, i), erfl(at(x, 0, i)), 8 * epsilon());
    under_test->map[FUNCTION_floor](&elements);
    for (size_t i = 0; i < COUNT; i++) expect_near("floor", at(y, 0, i), floorl(at(x, 0, i)), 0);

    release_matrices();
}

static void check_activation_accuracy() {
    enum { COUNT = 4000 };
    Matrix x = random_matrix(1, COUNT, 1, true), y = random_matrix(1, COUNT, 0, true);
    put(x, 0, 1, NAN);
    for (size_t i = 2; i < COUNT; i++)
        put(x, 0, i, (i % 2 ? 1 : -1) * exp(4 - 20 * random_uniform(&generator)));
    for (ActivationId id = 0; id < ACTIVATION_CUSTOM; id++) {
        if (id == ACTIVATION_softmax) continue;
        under_test->activate[id](y.view, x.view, x.dims);
        for (size_t i = 0; i < COUNT; i++) {
            double z = at(x, 0, i);
            if (id != ACTIVATION_gelu)
                expect_ulps("activation in ULPs", at(y, 0, i), activated(id, x, i, 0, 0), 4);
            // In GELU's left tail, rounding z² alone costs z² / 2 units.
            else if (!(z < -12))
                expect_ulps("gelu in ULPs", at(y, 0, i), activated(id, x, i, 0, 0),
                            8 + (z < 0 ? z * z : 0));
        }
    }
    release_matrices();
}

void check_functions() {
    for (size_t columns = 1; columns <= 2 * under_test->lanes + 1; columns++) {
        for (ActivationId id = 0; id < ACTIVATION_CUSTOM; id++) check_row(id, LOSS_mse, columns);
        check_row(ACTIVATION_linear, LOSS_mae, columns);
        check_row(ACTIVATION_linear, LOSS_huber, columns);
        check_row(ACTIVATION_sigmoid, LOSS_binary_cross_entropy, columns);
        check_row(ACTIVATION_sigmoid, LOSS_categorical_cross_entropy, columns);
        check_row(ACTIVATION_softmax, LOSS_binary_cross_entropy, columns + 1);
        check_row(ACTIVATION_softmax, LOSS_categorical_cross_entropy, columns + 1);
    }
    check_elementary_functions();
    check_activation_accuracy();
}
