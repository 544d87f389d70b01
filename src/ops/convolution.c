// convolution(x, weights [, bias]), its transpose, and its depthwise form, in one or two
// dimensions.
//
// Weights are kernel × the image's channels × the patches' channels, or depthwise kernel ×
// channels. A transposed convolution has the image as its result, so it goes forward as the other
// goes back.
#include "ops/operations.h"
#include "ops/patches.h"
#include "ops/shared.h"

enum { X, WEIGHTS, BIAS };
enum { PLAIN, TRANSPOSED, DEPTHWISE };

static int kind_of(const Node *node) {
    return node->operation->variant;
}

static const Node *image_of(const Node *node) {
    return kind_of(node) == TRANSPOSED ? node : node->inputs[X];
}

static const Node *patches_of(const Node *node) {
    return kind_of(node) == TRANSPOSED ? node->inputs[X] : node;
}

static const char *measure(const Node *node, Geometry *geometry) {
    return geometry_measure(geometry, node, &image_of(node)->shape, &patches_of(node)->shape,
                            node->inputs[WEIGHTS]->shape.sizes);
}

static const char *infer(Node *node) {
    const Shape *weights = &node->inputs[WEIGHTS]->shape;
    const Node *bias = node->inputs[BIAS];
    size_t rank = node->inputs[X]->shape.rank, last = rank - 1;
    if (rank < 2 || rank > 3) return "it needs steps x channels, or height x width x channels";
    if (node->shape.rank != rank || weights->rank != rank + (kind_of(node) != DEPTHWISE) ||
        weights->sizes[last] != image_of(node)->shape.sizes[last] ||
        weights->sizes[weights->rank - 1] != patches_of(node)->shape.sizes[last])
        return "the weights must fit the channels";
    if (bias && !shapes_equal(&bias->shape, &(Shape){1, {node->shape.sizes[last]}}))
        return "the bias needs a number for each channel";
    return measure(node, &(Geometry){0});
}

static size_t weight_bytes(const Node *node) {
    const Node *weights = node->inputs[WEIGHTS];
    return weights->positions * padded_bytes(node->kernels, weights->channels);
}

static void plan(Node *node, Node *weights) {
    const Kernels *k = node->kernels;
    weights->layout = kind_of(node) == DEPTHWISE ? LAYOUT_ROWS : LAYOUT_PANELS;
    node->work =
        patches_of(node)->positions * weights->positions * divide_up(weights->channels, k->lanes);
    node->partial_bytes = weight_bytes(node) + padded_bytes(k, node->channels);
}

// Patches that are spelt out in scratch at a time, on the way back to the image.
static size_t rows_at_once(const Node *node) {
    enum { BYTES = 128 * 1024, FEWEST = 48, MOST = 192 };
    return smaller(
        larger(BYTES / node->kernels->size / node->inputs[WEIGHTS]->positions / 24 * 24, FEWEST),
        MOST);
}

static size_t spelt_stride(const Node *node) {
    return padded_bytes(node->kernels, node->inputs[WEIGHTS]->positions) | WIDEST_VECTOR;
}

static size_t carve(Node *node, size_t tile, Arena *arena) {
    const Kernels *k = node->kernels;
    Geometry g;
    measure(node, &g);
    node->tables = geometry_carve(g, k, kind_of(node) == DEPTHWISE, tile, arena);
    size_t pixels = g.bordered.rows * g.bordered.columns;
    size_t image = kind_of(node) == DEPTHWISE ? pixels * padded_bytes(k, g.channels)
                                              : pixels * g.channels * k->size;
    return tile * round_up(image, WIDEST_VECTOR) + WIDEST_VECTOR +
           rows_at_once(node) * spelt_stride(node);
}

// One tile's work. `patches` is the other side from the bordered image.
typedef struct {
    const Node *node;
    const Geometry *g;
    Panels weights;
    char *bordered;
    View patches;
    size_t examples, rows;
    View bias;
    bool rectifies;
} Tile;

static Tile tile_of(const Node *node, const Slice *slice, View patches) {
    return (Tile){node,
                  node->tables,
                  panels_of(node->inputs[WEIGHTS]),
                  slice->scratch,
                  patches,
                  slice->examples,
                  .rows = slice->examples * patches_of(node)->positions};
}

static Patches patches_in(const Tile *t, size_t first, size_t rows) {
    return (Patches){rows,
                     t->weights.columns,
                     t->g->terms,
                     t->bordered,
                     t->g->row_offsets + first,
                     t->g->term_offsets,
                     t->node->inputs[WEIGHTS]->value,
                     view_from_row(t->patches, first),
                     t->bias,
                     t->rectifies};
}

static void multiply_share(const void *tile, size_t part, size_t parts) {
    const Tile *t = tile;
    const Kernels *k = t->weights.kernels;
    enum { ROWS_IN_THE_CACHE = 384 };
    size_t end = part_start(t->rows, part + 1, parts);
    for (size_t first = part_start(t->rows, part, parts); first < end; first += ROWS_IN_THE_CACHE) {
        Patches all = patches_in(t, first, smaller(end - first, ROWS_IN_THE_CACHE));
        if (kind_of(t->node) == DEPTHWISE) k->multiply_channels(&all);
        for (size_t column = 0; kind_of(t->node) != DEPTHWISE && column < all.columns;
             column += panel_width(k)) {
            Patches panel = all;
            panel.columns = panel_columns(&t->weights, column);
            panel.b = panels_at(&t->weights, 0, column);
            panel.c = from_column(k, all.c, column);
            if (all.start.data) panel.start = from_column(k, all.start, column);
            k->multiply_patches(&panel);
        }
    }
}

// From the bordered image to its patches' rows.
static void to_patches(const Tile *t, Team *team) {
    team_run(team, team_parts(team, t->examples * t->node->work, t->rows), multiply_share, t);
}

// From the patches' rows to the image, where overlaps add up.
static void to_image(const Tile *t, View image) {
    const Kernels *k = t->weights.kernels;
    bool is_depthwise = kind_of(t->node) == DEPTHWISE;
    if (t->g->is_pointwise && !is_depthwise) {
        panels_multiply_back(&(PanelProduct){t->weights, t->patches, image, t->rows, NULL}, 0, 1);
        return;
    }
    size_t bytes = t->examples * t->g->bytes + WIDEST_VECTOR, at_once = rows_at_once(t->node);
    View spelt = {t->bordered + bytes, spelt_stride(t->node)};
    memset(t->bordered, 0, bytes);
    for (size_t first = 0; first < t->rows; first += at_once) {
        Patches some = patches_in(t, first, smaller(t->rows - first, at_once));
        if (is_depthwise) {
            k->multiply_channels_back(&some);
            continue;
        }
        panels_multiply_back(&(PanelProduct){t->weights, some.c, spelt, some.rows, NULL}, 0, 1);
        some.c = spelt, some.columns = t->g->run;
        k->add_patches(&some);
    }
    geometry_drop_border(t->g, k, image, t->bordered, t->examples);
}

// The same product, with patches and terms in each other's roles.
static void to_weights(const Tile *t, char *partial) {
    const Kernels *k = t->weights.kernels;
    Panels sums = t->weights;
    sums.data = partial;
    if (kind_of(t->node) == DEPTHWISE) {
        Patches all = patches_in(t, 0, t->rows);
        all.b.data = partial;
        k->multiply_channels_gradient(&all);
        return;
    }
    for (size_t column = 0; column < sums.columns; column += panel_width(k))
        k->multiply_patches(&(Patches){t->g->terms, panel_columns(&sums, column), t->rows,
                                       t->bordered, t->g->term_offsets, t->g->row_offsets,
                                       from_column(k, t->patches, column),
                                       .c = panels_at(&sums, 0, column)});
}

static View bias_of(const Node *node) {
    return (View){node->inputs[BIAS] ? node->inputs[BIAS]->value.data : NULL, 0};
}

static void forward(const Node *node, const Slice *slice) {
    Tile tile = tile_of(node, slice, value_of(node, slice));
    tile.bias = bias_of(node), tile.rectifies = node->rectifies;
    geometry_add_border(tile.g, node->kernels, tile.bordered, value_of(node->inputs[X], slice),
                        tile.examples);
    to_patches(&tile, slice->team);
}

static void forward_transposed(const Node *node, const Slice *slice) {
    Tile tile = tile_of(node, slice, value_of(node->inputs[X], slice));
    View y = value_of(node, slice);
    to_image(&tile, y);
    if (node->inputs[BIAS])
        node->kernels->pair[OPERATOR_add](
            &(Elements){dims_of(node, slice), y, bias_of(node), .y = y});
}

static void sum_bias(const Node *node, const Slice *slice) {
    const Kernels *k = node->kernels;
    if (!node->inputs[BIAS] || !wants_delta(node->inputs[BIAS], slice)) return;
    View sums = {partial_of(node, slice) + weight_bytes(node), 0};
    for (size_t column = 0; column < node->channels; column += panel_width(k))
        k->sum_columns(
            from_column(k, sums, column).data, from_column(k, delta_of(node, slice), column),
            (Dims){dims_of(node, slice).rows, smaller(node->channels - column, panel_width(k))},
            false);
}

static void backward(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[X];
    Tile tile = tile_of(node, slice, delta_of(node, slice));
    sum_bias(node, slice);
    if (wants_delta(node->inputs[WEIGHTS], slice)) {
        geometry_add_border(tile.g, node->kernels, tile.bordered, value_of(x, slice),
                            tile.examples);
        to_weights(&tile, partial_of(node, slice));
    }
    if (wants_delta(x, slice)) to_image(&tile, delta_of(x, slice));
}

static void backward_transposed(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[X];
    Tile tile = tile_of(node, slice, value_of(x, slice));
    sum_bias(node, slice);
    geometry_add_border(tile.g, node->kernels, tile.bordered, delta_of(node, slice), tile.examples);
    if (wants_delta(node->inputs[WEIGHTS], slice)) to_weights(&tile, partial_of(node, slice));
    tile.patches = delta_of(x, slice);
    if (wants_delta(x, slice)) to_patches(&tile, slice->team);
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    shared_sum_partials(node->inputs[WEIGHTS], node, 0, examples, sink);
    if (node->inputs[BIAS])
        shared_sum_partials(node->inputs[BIAS], node, weight_bytes(node), examples, sink);
}

#define ROW(name, kind, more_traits, there, back)                                                  \
    {                                                                                              \
        name, kind, 2, 3, TAKES_SHAPE | PER_EXAMPLE | SPARES_VALUE | (more_traits),                \
            1 << WEIGHTS | 1 << BIAS, PATCH_SETTINGS,                                              \
            .infer = infer, .plan = plan, .carve = carve, .forward = (there), .backward = (back),  \
            .gradient = gradient                                                                   \
    }

const Operation convolution_operations[] = {
    ROW("convolution", PLAIN, RECTIFIES | TAKES_UNPADDED, forward, backward),
    ROW("transposed_convolution", TRANSPOSED, 0, forward_transposed, backward_transposed),
    ROW("depthwise_convolution", DEPTHWISE, RECTIFIES, forward, backward),
};
