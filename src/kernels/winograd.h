// The transforms of Winograd's F(2 × 2, 3 × 3), as in Lavin and Gray (2016). Each works down the
// columns of a little grid, and then along its lines.
#ifndef NNLUA_KERNELS_WINOGRAD_H
#define NNLUA_KERNELS_WINOGRAD_H

#include "kernels/finish.h"

typedef struct {
    Vector at[4];
} Line;

INLINE Line image_line(Line d) {
    return (Line){{d.at[0] - d.at[2], d.at[1] + d.at[2], d.at[2] - d.at[1], d.at[1] - d.at[3]}};
}

INLINE Line weight_line(Line g) {
    Vector ends = (g.at[0] + g.at[2]) * (Real)0.5, middle = g.at[1] * (Real)0.5;
    return (Line){{g.at[0], ends + middle, ends - middle, g.at[2]}};
}

INLINE Line weight_line_back(Line u) {
    Vector middle = (u.at[1] + u.at[2]) * (Real)0.5;
    return (Line){{u.at[0] + middle, (u.at[1] - u.at[2]) * (Real)0.5, middle + u.at[3]}};
}

INLINE Line result_line(Line m) {
    return (Line){{m.at[0] + m.at[1] + m.at[2], m.at[1] - m.at[2] - m.at[3]}};
}

INLINE Line result_line_back(Line y) {
    return (Line){{y.at[0], y.at[0] + y.at[1], y.at[0] - y.at[1], -y.at[1]}};
}

// From `given` columns, each transformed already, to one line of the whole transform.
INLINE Line across(const Line *columns, int given, int line, Line (*transform)(Line)) {
    Line crossing = {};
    UNROLLED(j, given) crossing.at[j] = columns[j].at[line];
    return transform(crossing);
}

// Between two grids whose entries lie evenly apart.
INLINE void transform_grid(View to, int wanted, View from, int given, Line (*transform)(Line)) {
    Line columns[4];
    UNROLLED(j, given) {
        Line column = {};
        UNROLLED(i, given) column.at[i] = load(vector_at(from, i * given + j, 0));
        columns[j] = transform(column);
    }
    UNROLLED(i, wanted) {
        Line line = across(columns, given, i, transform);
        UNROLLED(j, wanted) store(vector_at(to, i * wanted + j, 0), line.at[j]);
    }
}

INLINE void transform_weights(View to, int wanted, View from, int given, Dims dims,
                              Line (*transform)(Line)) {
    for (size_t row = 0; row < dims.rows; row++)
        for (size_t v = 0; v < vectors_for(dims.columns); v++)
            transform_grid((View){vector_at(to, row, v), dims.rows * to.stride}, wanted,
                           (View){vector_at(from, row, v), dims.rows * from.stride}, given,
                           transform);
}

static void weights_to_planes(View to, View from, Dims dims) {
    transform_weights(to, 4, from, 3, dims, weight_line);
}

static void planes_to_weights(View to, View from, Dims dims) {
    transform_weights(to, 3, from, 4, dims, weight_line_back);
}

// A corner in the border has wrapped round below zero, so one comparison tells what is inside.
typedef struct {
    size_t example, top, left;
    size_t row; // in the planes
} Corner;

INLINE char *pixel_at(const Squares *s, Corner corner, size_t i, size_t j, size_t v) {
    size_t line = corner.example * s->image.rows + corner.top + i;
    return vector_at(s->pixels, line * s->image.columns + corner.left + j, v);
}

INLINE bool is_inside(const Squares *s, Corner corner, size_t i, size_t j) {
    return corner.top + i < s->image.rows && corner.left + j < s->image.columns;
}

typedef void SquareStep(const Squares *, Corner, size_t v, bool is_whole);

INLINE void each_square(const Squares *squares, size_t size, SquareStep *step) {
    const Squares s = *squares;
    size_t column = s.first % s.squares.columns, lines = s.first / s.squares.columns;
    size_t line = lines % s.squares.rows, example = lines / s.squares.rows;
    for (size_t row = 0; row < s.count; row++) {
        Corner corner = {example, 2 * line - s.border.rows, 2 * column - s.border.columns, row};
        if (is_inside(&s, corner, 0, 0) && is_inside(&s, corner, size - 1, size - 1))
            for (size_t v = 0; v < vectors_for(s.channels); v++) step(&s, corner, v, true);
        else
            for (size_t v = 0; v < vectors_for(s.channels); v++) step(&s, corner, v, false);
        if (++column < s.squares.columns) continue;
        column = 0;
        if (++line == s.squares.rows) line = 0, example++;
    }
}

INLINE void square_to_planes(const Squares *s, Corner corner, size_t v, bool is_whole, int size,
                             Line (*transform)(Line)) {
    Line columns[4];
    UNROLLED(j, size) {
        Line column = {};
        UNROLLED(i, size)
            if (is_whole || is_inside(s, corner, i, j))
                column.at[i] = load(pixel_at(s, corner, i, j, v));
        columns[j] = transform(column);
    }
    char *to = vector_at(s->planes, corner.row, v);
    UNROLLED(i, 4) {
        Line line = across(columns, size, i, transform);
        UNROLLED(j, 4) store(to, line.at[j]), to += s->plane_bytes;
    }
}

INLINE void image_step(const Squares *s, Corner corner, size_t v, bool is_whole) {
    square_to_planes(s, corner, v, is_whole, 4, image_line);
}

INLINE void deltas_step(const Squares *s, Corner corner, size_t v, bool is_whole) {
    square_to_planes(s, corner, v, is_whole, 2, result_line_back);
}

INLINE void result_step(const Squares *s, Corner corner, size_t v, bool is_whole) {
    View from = {vector_at(s->planes, corner.row, v), s->plane_bytes};
    Line columns[4];
    UNROLLED(j, 4) {
        Line column;
        UNROLLED(i, 4) column.at[i] = load(vector_at(from, 4 * i + j, 0));
        columns[j] = result_line(column);
    }
    Vector bias = s->bias ? column_of(s->bias, v) : splat(0);
    Finisher finisher = finisher_for(&s->finish, v);
    UNROLLED(i, 2) {
        Line line = across(columns, 4, i, result_line);
        UNROLLED(j, 2)
            if (is_whole || is_inside(s, corner, i, j))
                store(pixel_at(s, corner, i, j, v), finished(finisher, line.at[j] + bias));
    }
}

static void image_to_planes(const Squares *s) {
    each_square(s, 4, image_step);
}

static void deltas_to_planes(const Squares *s) {
    each_square(s, 2, deltas_step);
}

static void planes_to_result(const Squares *s) {
    each_square(s, 2, result_step);
}

#endif
