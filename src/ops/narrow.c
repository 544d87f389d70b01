#include "ops/narrow.h"

static size_t wide_columns(const Geometry *g, size_t together) {
    return g->kernel.columns + (together - 1) * g->stride.columns;
}

size_t narrow_count(const Geometry *g, const Panels *weights) {
    enum { WORK_OF_SPREADING = 4 };
    size_t together = weights->kernels->lanes / weights->columns,
           down = g->kernel.rows * g->channels;
    while (together > 1 && g->patches.columns % together != 0) together--;
    if (together < 2 || g->dilation.columns > 1) return 1;
    size_t work = down * wide_columns(g, together) / together + WORK_OF_SPREADING;
    return 5 * work < 4 * down * g->kernel.columns ? together : 1;
}

static size_t vector_bytes(const Kernels *k) {
    return k->lanes * k->size;
}

// The wide weights have a row for each term, and then the bias.
size_t narrow_carve(Geometry *g, const Panels *weights, size_t tile, Arena *arena) {
    const Kernels *k = weights->kernels;
    Geometry wide = *g;
    wide.kernel.columns = wide_columns(g, g->together);
    wide.stride.columns *= g->together, wide.patches.columns /= g->together;
    geometry_carve(&wide, k, false, tile, arena);
    g->planes = arena_take(arena, (wide.terms + 1) * vector_bytes(k));
    g->wide = arena_take(arena, sizeof wide);
    if (g->wide) *g->wide = wide;
    return (tile * area(wide.patches) + wide.terms + 1) * vector_bytes(k);
}

// Adds each copy of the weights to its place among the wide ones, or the other way.
static void add_copies(const Geometry *g, const Panels *weights, char *wide, bool to_wide) {
    const Kernels *k = weights->kernels;
    for (size_t line = 0; line < g->kernel.rows; line++)
        for (size_t copy = 0; copy < g->together; copy++) {
            size_t term = line * g->wide->run + copy * g->stride.columns * g->channels;
            View far = from_column(k, view_from_row((View){wide, vector_bytes(k)}, term),
                                   copy * weights->columns);
            View near = panels_at(weights, line * g->run, 0);
            k->add_columns(to_wide ? far : near, to_wide ? near : far,
                           (Dims){g->run, weights->columns});
        }
}

void narrow_prepare(const Geometry *g, const Panels *weights, const char *bias) {
    const Kernels *k = weights->kernels;
    size_t bytes = weights->columns * k->size;
    memset(g->planes, 0, (g->wide->terms + 1) * vector_bytes(k));
    add_copies(g, weights, g->planes, true);
    for (size_t copy = 0; bias && copy < g->together; copy++)
        memcpy(g->planes + g->wide->terms * vector_bytes(k) + copy * bytes, bias, bytes);
}

void narrow_to_patches(const Convolution *c, char *bordered, Finish finish) {
    const Kernels *k = c->weights.kernels;
    const Geometry *wide = c->g->wide;
    size_t together = c->g->together, rows = c->examples * area(c->g->patches) / together,
           channels = c->weights.columns;
    View sums = {scratch_after_images(c), vector_bytes(k)},
         weights = {c->g->planes, vector_bytes(k)};
    k->multiply_patches(&(Patches){rows,
                                   together * channels,
                                   wide->terms,
                                   bordered,
                                   wide->row_offsets,
                                   wide->term_offsets,
                                   weights,
                                   sums,
                                   {view_row(weights, wide->terms), 0},
                                   finish.factors ? (Finish){} : finish});
    for (size_t copy = 0; copy < together; copy++)
        k->gather((View){view_row(c->patches, copy), together * c->patches.stride},
                  &(Source){from_column(k, sums, copy * channels), channels, k->dtype}, nullptr, 0,
                  rows);
    if (finish.factors)
        k->finish(c->patches, c->patches, (Dims){rows * together, channels}, &finish);
}

void narrow_to_weights(const Convolution *c, char *bordered) {
    const Kernels *k = c->weights.kernels;
    const Geometry *wide = c->g->wide;
    size_t rows = c->examples * area(wide->patches), together = c->g->together,
           channels = c->weights.columns;
    View sums = {scratch_after_images(c), vector_bytes(k)},
         deltas = {view_row(sums, wide->terms), channels * k->size};
    k->unpad(deltas, c->patches, (Dims){rows * together, channels});
    deltas.stride *= together;
    memset(view_row(deltas, rows), 0, vector_bytes(k));
    k->multiply_patches(&(Patches){wide->terms, together * channels, rows, bordered,
                                   wide->term_offsets, wide->row_offsets, deltas, .c = sums});
    memset(c->weights.data, 0, panels_bytes(&c->weights));
    add_copies(c->g, &c->weights, sums.data, false);
}
