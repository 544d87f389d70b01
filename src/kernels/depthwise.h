// Depthwise convolution. A term of a patch is a row of channels, each with its own weight.
#ifndef NNLUA_KERNELS_DEPTHWISE_H
#define NNLUA_KERNELS_DEPTHWISE_H

#include "kernels/finish.h"

static void multiply_channels(const Patches *patches) {
    enum { TOGETHER = 8 };
    const Patches p = *patches;
    for (size_t row = 0; row < p.rows; row += TOGETHER)
        for (size_t v = 0; v < vectors_for(p.columns); v++) {
            Vector sums[TOGETHER];
            const char *a[TOGETHER];
            UNROLLED(r, TOGETHER) {
                a[r] = p.image + p.row_offsets[smaller(row + r, p.rows - 1)] + v * VECTOR_BYTES;
                sums[r] = p.start.data ? load(vector_at(p.start, 0, v)) : splat(0);
            }
            for (size_t term = 0; term < p.depth; term++) {
                Vector weights = load(vector_at(p.b, term, v));
                UNROLLED(r, TOGETHER)
                    sums[r] = multiply_add(load(a[r] + p.term_offsets[term]), weights, sums[r]);
            }
            Finisher finisher = finisher_for(&p.finish, v);
            UNROLLED(r, TOGETHER)
                if (row + r < p.rows)
                    store(vector_at(p.c, row + r, v), finished(finisher, sums[r]));
        }
}

static void multiply_channels_back(const Patches *patches) {
    const Patches p = *patches;
    for (size_t row = 0; row < p.rows; row++)
        for (size_t v = 0; v < vectors_for(p.columns); v++) {
            Vector delta = load(vector_at(p.c, row, v));
            char *a = p.image + p.row_offsets[row] + v * VECTOR_BYTES;
            for (size_t term = 0; term < p.depth; term++) {
                char *to = a + p.term_offsets[term];
                store(to, multiply_add(delta, load(vector_at(p.b, term, v)), load(to)));
            }
        }
}

static void multiply_channels_gradient(const Patches *patches) {
    enum { TOGETHER = 9 };
    const Patches p = *patches;
    for (size_t term = 0; term < p.depth; term += TOGETHER)
        for (size_t v = 0; v < vectors_for(p.columns); v++) {
            Vector sums[TOGETHER];
            const char *a[TOGETHER];
            UNROLLED(t, TOGETHER) {
                a[t] = p.image + p.term_offsets[smaller(term + t, p.depth - 1)] + v * VECTOR_BYTES;
                sums[t] = splat(0);
            }
            for (size_t row = 0; row < p.rows; row++) {
                Vector delta = load(vector_at(p.c, row, v));
                UNROLLED(t, TOGETHER)
                    sums[t] = multiply_add(load(a[t] + p.row_offsets[row]), delta, sums[t]);
            }
            UNROLLED(t, TOGETHER)
                if (term + t < p.depth) store(vector_at(p.b, term + t, v), sums[t]);
        }
}

// One line of the result. The window of 3 × 3 slides through the registers.
INLINE void slide_window(const Sliding *s, const Vector *weights, size_t line, size_t v,
                         int stride) {
    static const Vector zeros;
    View rows[3];
    Vector window[3][3], bias = s->bias ? column_of(s->bias, v) : splat(0);
    Finisher finisher = finisher_for(&s->finish, v);
    int kept = 3 - stride;            // of its columns, from one place to the next
    size_t left = -s->border.columns; // in the border, these wrap round below zero
    UNROLLED(i, 3) {
        size_t own = line * stride + i - s->border.rows;
        rows[i] = own < s->image.rows
                      ? (View){vector_at(s->x, own * s->image.columns, v), s->x.stride}
                      : (View){(char *)&zeros, 0};
        UNROLLED(j, kept)
            window[i][j + stride] =
                left + j < s->image.columns ? load(vector_at(rows[i], left + j, 0)) : zeros;
    }
    for (size_t column = 0; column < s->result.columns; column++, left += stride) {
        UNROLLED(j, 3) {
            if (j < kept)
                UNROLLED(i, 3) window[i][j] = window[i][(j + stride) % 3];
            else if (left + j < s->image.columns)
                UNROLLED(i, 3) window[i][j] = load(vector_at(rows[i], left + j, 0));
            else
                UNROLLED(i, 3) window[i][j] = zeros;
        }
        Vector sum = bias;
        UNROLLED(tap, 9) sum = multiply_add(window[tap / 3][tap % 3], weights[tap], sum);
        store(vector_at(s->y, line * s->result.columns + column, v), finished(finisher, sum));
    }
}

INLINE void slide_lines(const Sliding *sliding, int stride) {
    enum { LINES_IN_THE_CACHE = 4 };
    const Sliding s = *sliding;
    size_t lines = LINES_IN_THE_CACHE / stride;
    for (size_t first = 0; first < s.result.rows; first += lines)
        for (size_t v = 0; v < vectors_for(s.channels); v++) {
            Vector weights[9];
            UNROLLED(tap, 9)
                weights[tap] = load(vector_at(s.weights, s.is_mirrored ? 8 - tap : tap, v));
            for (size_t line = first; line < smaller(first + lines, s.result.rows); line++)
                slide_window(&s, weights, line, v, stride);
        }
}

static void multiply_channels_sliding(const Sliding *sliding) {
    if (sliding->halves)
        slide_lines(sliding, 2);
    else
        slide_lines(sliding, 1);
}

#endif
