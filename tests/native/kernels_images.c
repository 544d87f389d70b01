// Convolutions, pooling and batch norm, against their definitions.
#include "check.h"
#include "tensor/arena.h"

enum { HEIGHT = 5, WIDTH = 7, PIXELS = HEIGHT * WIDTH, SQUARES = 3 * 4 };

// A padded convolution of 3 × 3, with a factor and a level, and then ReLU.
typedef struct {
    Matrix image, weights, terms; // the last has the bias, the factors and the levels
    bool is_depthwise;
} Case;

static Finish finish_of(const Case *c) {
    return (Finish){view_row(c->terms.view, 1), view_row(c->terms.view, 2), true, 0};
}

static long double sum_at(const Case *c, size_t pixel, size_t j) {
    size_t inputs = c->is_depthwise ? 1 : c->image.dims.columns;
    long double sum = at(c->terms, 0, j);
    for (size_t tap = 0; tap < 9; tap++) {
        size_t line = pixel / WIDTH + tap / 3 - 1, column = pixel % WIDTH + tap % 3 - 1;
        for (size_t i = 0; line < HEIGHT && column < WIDTH && i < inputs; i++)
            sum += (long double)at(c->image, line * WIDTH + column, c->is_depthwise ? j : i) *
                   at(c->weights, tap * inputs + i, j);
    }
    return sum;
}

static void expect_result(const char *what, const Case *c, Matrix y) {
    for (size_t pixel = 0; pixel < PIXELS; pixel++)
        for (size_t j = 0; j < y.dims.columns; j++)
            expect_near(what, at(y, pixel, j),
                        fmaxl(sum_at(c, pixel, j) * at(c->terms, 1, j) + at(c->terms, 2, j), 0),
                        512 * epsilon());
    expect_padding(what, y);
}

// The patches read a copy with a border.
static void check_patches(const Case *c, size_t outputs) {
    Matrix bordered =
        random_matrix((size_t)(HEIGHT + 2) * (WIDTH + 2), c->image.dims.columns, 1, true);
    Matrix y = random_matrix(PIXELS, outputs, 0, false);
    size_t rows[PIXELS], terms[9 * 5], inputs = c->is_depthwise ? 1 : c->image.dims.columns;
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        size_t corner = pixel / WIDTH * (WIDTH + 2) + pixel % WIDTH;
        rows[pixel] = corner * bordered.view.stride;
        for (size_t i = 0; i < c->image.dims.columns; i++)
            put(bordered, corner + WIDTH + 3, i, at(c->image, pixel, i));
    }
    for (size_t term = 0; term < 9 * inputs; term++)
        terms[term] = (term / inputs / 3 * (WIDTH + 2) + term / inputs % 3) * bordered.view.stride +
                      term % inputs * under_test->size;
    Patches patches = {PIXELS, outputs,         9 * inputs, bordered.view.data,      rows,
                       terms,  c->weights.view, y.view,     {c->terms.view.data, 0}, finish_of(c)};
    (c->is_depthwise ? under_test->multiply_channels : under_test->multiply_patches)(&patches);
    expect_result("patches", c, y);
}

static void check_winograd(const Case *c, size_t outputs) {
    const Kernels *k = under_test;
    size_t inputs = c->image.dims.columns;
    Matrix weights = random_matrix(PLANES * inputs, outputs, 0, false),
           y = random_matrix(PIXELS, outputs, 0, false);
    Matrix given = random_matrix((size_t)PLANES * SQUARES, inputs, 0, false),
           sums = random_matrix((size_t)PLANES * SQUARES, outputs, 0, false);
    k->weights_to_planes(weights.view, c->weights.view, (Dims){inputs, outputs});
    k->image_to_planes(&(Squares){{HEIGHT, WIDTH},
                                  {3, 4},
                                  {1, 1},
                                  inputs,
                                  0,
                                  SQUARES,
                                  c->image.view,
                                  given.view,
                                  .plane_bytes = SQUARES * given.view.stride});
    for (size_t plane = 0; plane < PLANES; plane++)
        k->multiply(&(Product){.rows = SQUARES,
                               .columns = outputs,
                               .depth = inputs,
                               .a = view_from_row(given.view, plane * SQUARES),
                               .a_step = k->size,
                               .b = view_from_row(weights.view, plane * inputs),
                               .c = view_from_row(sums.view, plane * SQUARES)});
    k->planes_to_result(&(Squares){{HEIGHT, WIDTH},
                                   {3, 4},
                                   {0, 0},
                                   outputs,
                                   0,
                                   SQUARES,
                                   y.view,
                                   sums.view,
                                   SQUARES * sums.view.stride,
                                   c->terms.view.data,
                                   finish_of(c)});
    expect_result("winograd", c, y);
}

static void check_sliding(const Case *c, size_t channels) {
    Matrix y = random_matrix(PIXELS, channels, 0, false);
    under_test->multiply_channels_sliding(&(Sliding){{HEIGHT, WIDTH},
                                                     {HEIGHT, WIDTH},
                                                     {1, 1},
                                                     channels,
                                                     c->image.view,
                                                     y.view,
                                                     c->weights.view,
                                                     false,
                                                     c->terms.view.data,
                                                     .finish = finish_of(c)});
    expect_result("sliding", c, y);
}

// Half the numbers are zero, so there are ties.
static void check_max_pool(size_t channels) {
    Matrix x = random_matrix(6, channels, 0.5, true), y = random_matrix(1, channels, 0, false);
    Matrix winners = random_matrix(1, channels, 0, false),
           back = random_matrix(6, channels, 0, false);
    Pooling pooling = {{1, 1},   {2, 3}, {1, 1}, 3,
                       channels, x.view, y.view, .winners = winners.view};
    under_test->pool[POOL_MAX](&pooling);
    pooling.x = back.view;
    under_test->pool_back[POOL_MAX](&pooling);
    for (size_t j = 0; j < channels; j++) {
        size_t best = 0;
        for (size_t row = 1; row < 6; row++) best = at(x, row, j) > at(x, best, j) ? row : best;
        for (size_t row = 0; row < 6; row++)
            expect_near("max_pool", at(back, row, j), row == best ? at(x, best, j) : 0, 0);
    }
    expect_padding("max_pool", back);
}

static void check_moments(size_t channels) {
    enum { ROWS = 150 };
    Matrix x = random_matrix(ROWS, channels, 0, true), sums = random_matrix(2, channels, 0, false);
    under_test->norm_moments(
        &(Norm){x.dims, x.view, .sums = {sums.view.data, view_row(sums.view, 1)}});
    for (size_t j = 0; j < channels; j++) {
        long double total = 0, squares = 0;
        for (size_t row = 0; row < ROWS; row++)
            total += at(x, row, j), squares += (long double)at(x, row, j) * at(x, row, j);
        expect_near("mean", at(sums, 0, j), total / ROWS, 8 * epsilon());
        expect_near("squares", at(sums, 1, j), squares - total * total / ROWS,
                    16 * ROWS * epsilon());
    }
}

void check_images() {
    for (size_t outputs = 1; outputs <= PANEL_VECTORS * under_test->lanes;
         outputs += 1 + outputs / 8) {
        size_t inputs = 1 + outputs % 5;
        Case plain = {random_matrix(PIXELS, inputs, 0, true),
                      random_matrix(9 * inputs, outputs, 0, true),
                      random_matrix(3, outputs, 0, true), false};
        Case depthwise = {random_matrix(PIXELS, outputs, 0, true), plain.weights, plain.terms,
                          true};
        check_patches(&plain, outputs);
        check_winograd(&plain, outputs);
        check_patches(&depthwise, outputs);
        check_sliding(&depthwise, outputs);
        check_max_pool(outputs);
        check_moments(outputs);
        release_matrices();
    }
}
