#include "ops/winograd.h"

enum {
    TAPS = 9,
    USUAL_SQUARES = 48, // at a time: a whole number of any register tile
    MOST_SQUARES = 64,  // so that the last few are not left on their own
    MOST_PARTS = 8,     // in which threads can share one example
};

static Dims squares_over(Dims image) {
    return (Dims){divide_up(image.rows, 2), divide_up(image.columns, 2)};
}

bool winograd_suits(const Geometry *g, const Panels *weights) {
    enum { WORK_OF_A_TRANSFORM = 72 };
    size_t lanes = weights->kernels->lanes, outputs = divide_up(weights->columns, lanes);
    size_t product = g->channels * outputs, transforms = divide_up(g->channels, lanes) + outputs;
    size_t work =
        area(squares_over(g->patches)) * (PLANES * product + WORK_OF_A_TRANSFORM * transforms);
    return g->is_three_by_three && work < area(g->patches) * TAPS * product;
}

static Panels planes_of(const Kernels *k, char *data, size_t inputs, size_t outputs) {
    return (Panels){k, data, PLANES * inputs, outputs};
}

// An odd number of cache lines, so that a square's planes spread over the whole cache.
static size_t plane_bytes(const Kernels *k, size_t squares, size_t channels) {
    return round_up(squares * row_stride(k, channels), WIDEST_VECTOR) | WIDEST_VECTOR;
}

static size_t part_bytes(const Kernels *k, size_t inputs, size_t outputs) {
    return PLANES * (plane_bytes(k, MOST_SQUARES, inputs) + plane_bytes(k, MOST_SQUARES, outputs)) +
           plane_bytes(k, MOST_SQUARES, larger(inputs, outputs));
}

size_t winograd_carve(Geometry *g, const Panels *weights, Arena *arena) {
    const Kernels *k = weights->kernels;
    Panels planes = planes_of(k, nullptr, g->channels, weights->columns);
    Panels turned = planes_of(k, nullptr, weights->columns, g->channels);
    g->planes = arena_take(arena, panels_bytes(&planes));
    g->turned = arena_take(arena, panels_bytes(&turned));
    size_t part = part_bytes(k, g->channels, weights->columns);
    return larger(MOST_PARTS * part, part + panels_bytes(&planes));
}

// The way back is a convolution by the mirrored kernel, whose planes are these in another order.
void winograd_prepare(const Geometry *g, const Panels *weights, bool goes_back) {
    static const size_t mirrored[4] = {3, 1, 2, 0};
    const Kernels *k = weights->kernels;
    size_t inputs = g->channels, outputs = weights->columns;
    Panels planes = planes_of(k, g->planes, inputs, outputs),
           turned = planes_of(k, g->turned, outputs, inputs);
    for (size_t column = 0; column < outputs; column += panel_width(k))
        k->weights_to_planes(panels_at(&planes, 0, column), panels_at(weights, 0, column),
                             (Dims){inputs, panel_columns(weights, column)});
    for (size_t plane = 0; goes_back && plane < PLANES; plane++)
        panels_transpose(&(Transposition){&turned, &planes,
                                          (4 * mirrored[plane / 4] + mirrored[plane % 4]) * outputs,
                                          plane * inputs},
                         nullptr);
}

// The two sides of the products, each over all of a tile's squares.
typedef struct {
    Panels planes;
    Squares given, result;
    char *scratch;
} Sides;

static Sides sides_of(const Convolution *w, char *planes, bool goes_back) {
    const Geometry *g = w->g;
    Squares image = {.image = g->image, .channels = g->channels, .pixels = w->image};
    Squares patches = {.image = g->patches, .channels = w->weights.columns, .pixels = w->patches};
    Squares given = goes_back ? patches : image, result = goes_back ? image : patches;
    given.border = goes_back ? border_back(g) : g->border;
    given.squares = result.squares = squares_over(result.image);
    given.count = result.count = w->examples * area(result.squares);
    return (Sides){planes_of(w->weights.kernels, planes, given.channels, result.channels), given,
                   result, w->scratch};
}

static void place_planes(Squares *squares, const Kernels *k, View planes, size_t first,
                         size_t count) {
    squares->first = first, squares->count = count;
    squares->planes = (View){planes.data, row_stride(k, squares->channels)};
    squares->plane_bytes = planes.stride;
}

static View plane_of(const Squares *squares, size_t plane) {
    return (View){squares->planes.data + plane * squares->plane_bytes, squares->planes.stride};
}

static void convolve_share(const void *sides, size_t part, size_t parts) {
    Sides s = *(const Sides *)sides;
    const Kernels *k = s.planes.kernels;
    size_t inputs = s.given.channels;
    size_t first = part_start(s.given.count, part, parts),
           end = part_start(s.given.count, part + 1, parts);
    char *room = s.scratch + part * part_bytes(k, inputs, s.result.channels);
    for (size_t count = 0; first < end; first += count) {
        count = end - first <= MOST_SQUARES ? end - first : USUAL_SQUARES;
        // Each product overwrites the plane that the last one read, which is still in the cache.
        View planes = {room, plane_bytes(k, count, larger(inputs, s.result.channels))};
        place_planes(&s.result, k, planes, first, count);
        place_planes(&s.given, k, view_from_row(planes, 1), first, count);
        k->image_to_planes(&s.given);
        for (size_t plane = 0; plane < PLANES; plane++)
            for (size_t column = 0; column < s.planes.columns; column += panel_width(k))
                k->multiply(&(Product){.rows = count,
                                       .columns = panel_columns(&s.planes, column),
                                       .depth = inputs,
                                       .a = plane_of(&s.given, plane),
                                       .a_step = k->size,
                                       .b = panels_at(&s.planes, plane * inputs, column),
                                       .c = from_column(k, plane_of(&s.result, plane), column)});
        k->planes_to_result(&s.result);
    }
}

static void convolve(const Sides *sides, Team *team) {
    const Panels *planes = &sides->planes;
    size_t work =
        sides->given.count * planes->rows * divide_up(planes->columns, planes->kernels->lanes);
    team_run(team, team_parts(team, work, smaller(MOST_PARTS, divide_up(sides->given.count, 8))),
             convolve_share, sides);
}

void winograd_to_patches(const Convolution *w, const char *bias, Finish finish) {
    Sides sides = sides_of(w, w->g->planes, false);
    sides.result.bias = bias, sides.result.finish = finish;
    convolve(&sides, w->team);
}

void winograd_to_image(const Convolution *w) {
    Sides sides = sides_of(w, w->g->turned, true);
    convolve(&sides, w->team);
}

void winograd_to_weights(const Convolution *w) {
    const Kernels *k = w->weights.kernels;
    size_t inputs = w->g->channels, outputs = w->weights.columns;
    Sides s = sides_of(w, w->scratch + part_bytes(k, inputs, outputs), false);
    size_t all = s.given.count, blocks = divide_up(all, MOST_SQUARES);
    for (size_t block = 0; block < blocks; block++) {
        size_t first = part_start(all, block, blocks),
               count = part_start(all, block + 1, blocks) - first;
        View given = {s.scratch, plane_bytes(k, count, inputs)};
        place_planes(&s.given, k, given, first, count);
        place_planes(&s.result, k, (View){view_row(given, PLANES), plane_bytes(k, count, outputs)},
                     first, count);
        k->image_to_planes(&s.given);
        k->deltas_to_planes(&s.result);
        for (size_t column = 0; column < outputs; column += panel_width(k))
            for (size_t plane = 0; plane < PLANES; plane++) {
                View sums = panels_at(&s.planes, plane * inputs, column);
                k->multiply(&(Product){.rows = inputs,
                                       .columns = panel_columns(&s.planes, column),
                                       .depth = count,
                                       .a = {plane_of(&s.given, plane).data, k->size},
                                       .a_step = s.given.planes.stride,
                                       .b = from_column(k, plane_of(&s.result, plane), column),
                                       .c = sums,
                                       .start = block ? sums : (View){}});
            }
    }
    for (size_t column = 0; column < outputs; column += panel_width(k))
        k->planes_to_weights(panels_at(&w->weights, 0, column), panels_at(&s.planes, 0, column),
                             (Dims){inputs, panel_columns(&s.planes, column)});
}
