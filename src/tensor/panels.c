#include "tensor/panels.h"

// A block of the weights at a time, while the next is fetched.
void panel_multiply_cold(const PanelProduct *job, size_t first) {
    const Panels *m = &job->matrix;
    const Kernels *k = m->kernels;
    View start = bias_from(job, first);
    for (size_t term = 0, depth = 0; term < m->rows; term += depth) {
        depth = m->rows - term < DEPTH_BLOCK * 3 / 2 ? m->rows - term : DEPTH_BLOCK;
        Product block = panel_product(m, (Range){term, term + depth}, first,
                                      from_column(k, job->a, term), job->rows, job->c, start);
        block.ahead = &(Ahead){depth, {view_from_row(block.b, depth)}, {block.b.stride}};
        k->multiply(&block);
        start = block.c;
    }
}

void panels_multiply(const void *product, size_t part, size_t parts) {
    const PanelProduct *job = product;
    const Panels *m = &job->matrix;
    const Kernels *k = m->kernels;
    Range own = panels_of_part(k, m->columns, part, parts);
    for (size_t first = own.first; first < own.end; first += panel_width(k))
        panel_multiply(job, first);
}

void panels_dot(const void *product, size_t part, size_t parts) {
    const PanelProduct *job = product;
    const Panels *m = &job->matrix;
    const Kernels *k = m->kernels;
    Range own = panels_of_part(k, m->rows, part, parts);
    View c = from_column(k, job->c, own.first);
    for (size_t term = 0; term < m->columns; term += panel_width(k))
        k->multiply_transposed(&(Product){.rows = job->rows,
                                          .columns = own.end - own.first,
                                          .depth = panel_columns(m, term),
                                          .a = from_column(k, job->a, term),
                                          .b = panels_at(m, own.first, term),
                                          .c = c,
                                          .start = term ? c : bias_from(job, own.first)});
}

void panels_multiply_back(const void *product, size_t part, size_t parts) {
    const PanelProduct *job = product;
    const Panels *m = &job->matrix;
    const Kernels *k = m->kernels;
    alignas(WIDEST_VECTOR) char storage[DEPTH_BLOCK * PANEL_VECTORS * WIDEST_VECTOR];
    Range own = panels_of_part(k, m->rows, part, parts);
    for (size_t first = own.first; first < own.end; first += panel_width(k)) {
        size_t columns = smaller(own.end - first, panel_width(k));
        View block = {storage, padded_bytes(k, columns)}, c = from_column(k, job->c, first);
        for (size_t term = 0; term < m->columns; term += DEPTH_BLOCK) {
            size_t depth = smaller(m->columns - term, DEPTH_BLOCK);
            for (size_t done = 0; done < depth; done += panel_width(k))
                k->transpose(view_from_row(block, done), panels_at(m, first, term + done),
                             (Dims){columns, smaller(depth - done, panel_width(k))});
            size_t next = term + DEPTH_BLOCK;
            Ahead ahead = {};
            if (job->is_cold && next < m->columns) {
                View weights = panels_at(m, first, next);
                ahead =
                    (Ahead){columns, {weights}, {smaller(DEPTH_BLOCK * k->size, weights.stride)}};
            }
            k->multiply(&(Product){.rows = job->rows,
                                   .ahead = ahead.count ? &ahead : nullptr,
                                   .columns = columns,
                                   .depth = depth,
                                   .a = from_column(k, job->a, term),
                                   .a_step = k->size,
                                   .b = block,
                                   .c = c,
                                   .start = term ? c : bias_from(job, first)});
        }
    }
}

static void transpose_part(const void *argument, size_t part, size_t parts) {
    const Transposition *job = argument;
    const Panels *to = job->to, *from = job->from;
    const Kernels *k = to->kernels;
    Range own = panels_of_part(k, from->columns, part, parts);
    for (size_t j = own.first; j < own.end; j += panel_width(k))
        for (size_t i = 0; i < to->columns; i += panel_width(k))
            k->transpose(panels_at(to, job->to_row + j, i), panels_at(from, job->from_row + i, j),
                         (Dims){panel_columns(to, i), panel_columns(from, j)});
}

void panels_transpose(const Transposition *job, Team *team) {
    enum { WORK_OF_A_NUMBER = 3 }; // most of it in waiting for the cache
    size_t work = job->to->columns * job->from->columns * WORK_OF_A_NUMBER;
    size_t panels = panel_count(job->to->kernels, job->from->columns);
    team_run(team, team_parts(team, work, panels), transpose_part, job);
}

void panels_multiply_rows(const Panels *m, Range terms, View a, size_t rows, View c, View start) {
    const Kernels *k = m->kernels;
    for (size_t first = 0; first < m->columns; first += panel_width(k)) {
        Product product = panel_product(m, terms, first, a, rows, c,
                                        start.data ? from_column(k, start, first) : start);
        k->multiply(&product);
    }
}
