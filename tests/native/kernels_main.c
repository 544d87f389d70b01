// Checks kernel variants against plain loops and libm: check_kernels ISA
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "tensor/arena.h"
#include "tensor/isa.h"

const Kernels *under_test;
Random generator;

static alignas(WIDEST_VECTOR) char memory[8 << 20];
static Arena arena = {memory, 0};
static size_t checks, failures;

double at(Matrix m, size_t row, size_t column) {
    return number_get(view_row(m.view, row), under_test->dtype, column);
}

void put(Matrix m, size_t row, size_t column, double value) {
    number_set(view_row(m.view, row), under_test->dtype, column, value);
}

Matrix random_matrix(size_t rows, size_t columns, double zeros, bool padded) {
    size_t padded_columns = round_up(columns, under_test->lanes);
    size_t stored = padded_columns + under_test->lanes, stride = stored * under_test->size;
    Matrix m = {{arena_take(&arena, rows * stride + SLACK), stride}, {rows, columns}};
    if (arena.used > sizeof memory) abort();
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < stored; column++) {
            double value =
                random_uniform(&generator) < zeros ? 0 : 4 * random_uniform(&generator) - 2;
            put(m, row, column,
                column < columns                    ? value
                : padded && column < padded_columns ? 0
                                                    : NAN);
        }
    return m;
}

void release_matrices() {
    arena.used = 0;
}

double epsilon() {
    return under_test->dtype == DTYPE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

void expect_near(const char *what, double actual, long double expected, long double tolerance) {
    checks++;
    if (isnan(expected) ? isnan(actual)
                        : actual == expected || fabsl(actual - expected) <= tolerance)
        return;
    if (++failures <= 20)
        printf("%s float%zu %s: %.17g, expected %.17Lg\n", under_test->isa, 8 * under_test->size,
               what, actual, expected);
}

void expect_padding(const char *what, Matrix m) {
    size_t padded = round_up(m.dims.columns, under_test->lanes);
    for (size_t row = 0; row < m.dims.rows; row++)
        for (size_t column = m.dims.columns; column < padded + under_test->lanes; column++)
            expect_near(what, at(m, row, column), column < padded ? 0 : NAN, 0);
}

int main(int argc, char **argv) {
    extern const Kernels kernels_wide_32, kernels_wide_64;
    Isa isas[MOST_ISAS + 1];
    size_t count = isa_list(isas);
    isas[count++] = (Isa){{&kernels_wide_32, &kernels_wide_64}};
    for (size_t i = 0; i < 2 * count; i++) {
        under_test = isas[i / 2].kernels[i % 2];
        if (argc < 2 && i % 2) puts(under_test->isa);
        if (argc < 2 || strcmp(argv[1], under_test->isa) != 0) continue;
        check_products();
        check_functions();
        check_arrays();
        check_wiring();
        check_images();
        check_sequences();
    }
    if (argc < 2) return EXIT_SUCCESS;
    printf("%s: %zu checks, %zu failures\n", argv[1], checks, failures);
    return checks && !failures ? EXIT_SUCCESS : EXIT_FAILURE;
}
