// A matrix stored as panels, strips of PANEL_VECTORS vectors that each lie in one piece, and the
// products that it takes part in.
#ifndef NNLUA_TENSOR_PANELS_H
#define NNLUA_TENSOR_PANELS_H

#include "tensor/arena.h"
#include "threads/team.h"

typedef struct {
    const Kernels *kernels;
    char *data;
    size_t rows, columns;
} Panels;

// Rows of a times the matrix (or its transpose), plus a bias row if there is one, into c.
typedef struct {
    Panels matrix;
    View a, c;
    size_t rows;
    char *bias;
    bool is_cold; // whether the weights, and those after them, are too many to stay in the cache
} PanelProduct;

static inline size_t panel_width(const Kernels *kernels) {
    return kernels->lanes * PANEL_VECTORS;
}

static inline size_t panel_count(const Kernels *kernels, size_t columns) {
    return (columns + panel_width(kernels) - 1) >> __builtin_ctzll(panel_width(kernels));
}

// The columns that fall to one part, in whole panels.
static inline Range panels_of_part(const Kernels *k, size_t columns, size_t part, size_t parts) {
    size_t panels = panel_count(k, columns);
    return (Range){smaller(part_start(panels, part, parts) * panel_width(k), columns),
                   smaller(part_start(panels, part + 1, parts) * panel_width(k), columns)};
}

// How many columns the panel that starts at `first` has.
static inline size_t panel_columns(const Panels *m, size_t first) {
    return smaller(m->columns - first, panel_width(m->kernels));
}

// The offset of a number, and the stride of the panel that holds it.
static inline size_t panels_offset(const Panels *m, size_t row, size_t column, size_t *stride) {
    size_t first = column & ~(panel_width(m->kernels) - 1);
    *stride = padded_bytes(m->kernels, panel_columns(m, first));
    return (first * m->rows + column - first) * m->kernels->size + row * *stride;
}

static inline View panels_at(const Panels *m, size_t row, size_t column) {
    View view = {m->data, 0};
    view.data += panels_offset(m, row, column, &view.stride);
    return view;
}

static inline View from_column(const Kernels *kernels, View view, size_t column) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): an absent view is never shifted
    return (View){view.data + column * kernels->size, view.stride};
}

// A product whose b is plain rows of any width.
static inline void multiply_wide(const Kernels *k, Product p) {
    for (size_t left = p.columns; left > 0; left -= p.columns) {
        p.columns = smaller(left, panel_width(k));
        k->multiply(&p);
        p.b = from_column(k, p.b, p.columns), p.c = from_column(k, p.c, p.columns);
        if (p.start.data) p.start = from_column(k, p.start, p.columns);
    }
}

static inline View bias_from(const PanelProduct *job, size_t column) {
    return (View){job->bias ? job->bias + column * job->matrix.kernels->size : nullptr, 0};
}

static inline size_t panels_bytes(const Panels *m) {
    return m->rows * padded_bytes(m->kernels, m->columns);
}

// Only the widest vectors outrun the processor's own fetching. Ours takes a few tiles of rows to
// hide behind, and very many rows hardly wait.
static inline bool gains_by_blocks(const PanelProduct *job) {
    enum { MANY_ROWS = 24, VERY_MANY_ROWS = 192 };
    const Kernels *k = job->matrix.kernels;
    return k->lanes * k->size == WIDEST_VECTOR && job->rows >= MANY_ROWS &&
           job->rows < VERY_MANY_ROWS;
}

// c = start + a × some rows of the panel that starts at column `first`, to which `start` belongs.
static inline Product panel_product(const Panels *m, Range terms, size_t first, View a, size_t rows,
                                    View c, View start) {
    return (Product){.rows = rows,
                     .columns = panel_columns(m, first),
                     .depth = terms.end - terms.first,
                     .a = a,
                     .a_step = m->kernels->size,
                     .b = panels_at(m, terms.first, first),
                     .c = from_column(m->kernels, c, first),
                     .start = start};
}

// The product with the one panel that starts at column `first`.
void panel_multiply_cold(const PanelProduct *, size_t first);
static inline void panel_multiply(const PanelProduct *job, size_t first) {
    const Panels *m = &job->matrix;
    if (job->is_cold && gains_by_blocks(job)) {
        panel_multiply_cold(job, first);
        return;
    }
    Product product = panel_product(m, (Range){0, m->rows}, first, job->a, job->rows, job->c,
                                    bias_from(job, first));
    m->kernels->multiply(&product);
}

// c = start + a × some rows of the matrix
void panels_multiply_rows(const Panels *, Range terms, View a, size_t rows, View c, View start);

// Fills some rows of `to` with the transpose of some rows of `from`. Each run starts at the row
// given, and is as long as the other matrix is wide.
typedef struct {
    const Panels *to, *from;
    size_t to_row, from_row;
} Transposition;

void panels_transpose(const Transposition *, Team *);

// Each of these is a Task on a PanelProduct, shared out by columns of c.
void panels_multiply(const void *product, size_t part, size_t parts);
// By the transpose, through dot products: the way for few rows, or for a matrix of few rows.
void panels_dot(const void *product, size_t part, size_t parts);
// By the transpose, through transposed blocks: the way for many rows.
void panels_multiply_back(const void *product, size_t part, size_t parts);

#endif
