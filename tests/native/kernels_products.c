// The matrix products and the transpose, at every width and height of tile.
#include "check.h"

typedef struct {
    size_t rows, columns, depth;
    double zeros;
    bool a_by_columns, b_by_columns;
    int start; // 0: nothing, 1: a bias, 2: accumulate
    double b_zeros;
} Case;

static void check_case(const Case *c) {
    size_t size = under_test->size;
    Matrix a = c->a_by_columns ? random_matrix(c->depth, c->rows, c->zeros, false)
                               : random_matrix(c->rows, c->depth, c->zeros, c->b_by_columns);
    Matrix b = c->b_by_columns ? random_matrix(c->columns, c->depth, 0, true)
                               : random_matrix(c->depth, c->columns, c->b_zeros, true);
    Matrix start = random_matrix(c->rows, c->columns, c->start ? 0 : 1, true);
    Matrix result = random_matrix(c->rows, c->columns, 0, c->start == 2);
    if (c->start == 1) start.view.stride = 0;
    if (c->start == 2)
        under_test->activate[ACTIVATION_linear](result.view, start.view, result.dims);

    Product product = {.rows = c->rows,
                       .columns = c->columns,
                       .depth = c->depth,
                       .a = {a.view.data, c->a_by_columns ? size : a.view.stride},
                       .a_step = c->a_by_columns ? a.view.stride : size,
                       .b = b.view,
                       .c = result.view,
                       .start = c->start == 2 ? result.view
                                : c->start    ? start.view
                                              : (View){}};
    (c->b_by_columns ? under_test->multiply_transposed : under_test->multiply)(&product);

    for (size_t row = 0; row < c->rows; row++)
        for (size_t column = 0; column < c->columns; column++) {
            double sum = at(start, row, column), magnitude = fabs(sum);
            for (size_t k = 0; k < c->depth; k++) {
                double term = (c->a_by_columns ? at(a, k, row) : at(a, row, k)) *
                              (c->b_by_columns ? at(b, column, k) : at(b, k, column));
                sum += term, magnitude += fabs(term);
            }
            expect_near("product", at(result, row, column), sum, 8 * epsilon() * magnitude);
        }
    expect_padding("product's padding", result);
    release_matrices();
}

// One infinite weight makes a NaN where a zero is multiplied by it, and none where it is skipped.
// Rows without zeros force the dense way, which must give the other rows the same bits.
static void check_skipping_changes_nothing() {
    enum { ROWS = 9, DEPTH = 150 };
    size_t columns = under_test->lanes * PANEL_VECTORS;
    Matrix a = random_matrix(ROWS * 10, DEPTH, 0, false),
           b = random_matrix(DEPTH, columns, 0, true);
    Matrix sparse = random_matrix(ROWS, columns, 0, true),
           dense = random_matrix(ROWS * 10, columns, 0, true);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t k = 0; k < DEPTH; k++)
            if (k == 0 || random_uniform(&generator) < 0.8) put(a, row, k, 0);
    put(b, 0, 0, INFINITY);
    Product product = {ROWS, columns, DEPTH, a.view, under_test->size, b.view, .c = sparse.view};
    under_test->multiply(&product);
    product.rows = ROWS * 10, product.c = dense.view;
    under_test->multiply(&product);
    expect_near("the dense way was taken", at(dense, 0, 0), NAN, 0);
    expect_near("zeros were skipped", isnan(at(sparse, 0, 0)), 0, 0);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t column = 1; column < columns; column++)
            expect_near("sparse against dense", at(sparse, row, column), at(dense, row, column), 0);
    release_matrices();
}

static void check_transpose(size_t rows, size_t columns) {
    Matrix from = random_matrix(rows, columns, 0, false),
           to = random_matrix(columns, rows, 0, false);
    under_test->transpose(to.view, from.view, from.dims);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            expect_near("transpose", at(to, column, row), at(from, row, column), 0);
    expect_padding("transpose's padding", to);
    release_matrices();
}

static void check_sum_columns(size_t rows, size_t columns, bool adds) {
    Matrix from = random_matrix(rows + 1, columns, 0, true),
           to = random_matrix(1, columns, 0, true);
    for (size_t column = 0; column < columns; column++) put(to, 0, column, at(from, rows, column));
    under_test->sum_columns(to.view.data, from.view, (Dims){rows, columns}, adds);
    for (size_t column = 0; column < columns; column++) {
        double sum = 0;
        for (size_t row = 0; row < rows + adds; row++) sum += at(from, row, column);
        expect_near("column sum", at(to, 0, column), sum, 32 * epsilon());
    }
    expect_padding("column sums' padding", to);
    release_matrices();
}

void check_products() {
    size_t lanes = under_test->lanes, widest = lanes * PANEL_VECTORS;
    for (size_t columns = 1; columns <= widest; columns++)
        for (size_t rows = 1; rows <= 18; rows++)
            check_case(&(Case){rows, columns, 1 + (rows + columns) % 5, 0, columns % 2, false,
                               (int)(rows % 3), 0});
    for (size_t depth = 1; depth <= 2 * DEPTH_BLOCK + 2; depth++)
        for (int by_columns = 0; by_columns < 2; by_columns++)
            check_case(&(Case){by_columns ? lanes + depth % lanes : 1 + depth % 3,
                               widest - depth % (widest / 2), depth, 0.8, by_columns, false,
                               (int)(depth % 3), 0});
    for (size_t rows = widest - lanes; rows <= widest + lanes; rows++)
        check_case(&(Case){rows, widest - rows % lanes, 70, 0, true, false, 0, 0.8});
    check_case(&(Case){300, widest, 70, 0.7, false, false, 1, 0});
    check_case(&(Case){300, widest, 70, 0.7, true, false, 2, 0});
    for (size_t columns = 1; columns <= 2 * lanes + 1; columns++)
        for (size_t depth = 1; depth <= 2 * lanes + 1; depth++) {
            check_case(&(Case){2, columns, depth, 0, false, true, (int)(depth % 3), 0});
            check_transpose(columns, depth);
        }
    for (size_t columns = 1; columns <= widest; columns++)
        check_sum_columns(1 + columns % 5, columns, columns % 2);
    check_skipping_changes_nothing();
}
