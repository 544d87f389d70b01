// convolution(x, weights [, bias]), its transpose, and its depthwise form, in one or two
// dimensions.
//
// Weights are kernel × the image's channels × the patches' channels, or depthwise kernel ×
// channels. A transposed convolution has the image as its result, so it goes forward as the other
// goes back.
#include "ops/bands.h"
#include "ops/narrow.h"
#include "ops/operations.h"
#include "ops/shared.h"
#include "ops/winograd.h"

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
    return measure(node, &(Geometry){});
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

static Panels turned_weights(const Node *node, char *data) {
    const Node *weights = node->inputs[WEIGHTS];
    return (Panels){node->kernels, data, weights->channels, weights->positions};
}

static size_t carve(Node *node, size_t tile, Arena *arena) {
    Panels weights = panels_of(node->inputs[WEIGHTS]), turned = turned_weights(node, nullptr);
    Geometry unkept, *g = node->tables = arena_take(arena, sizeof *g);
    if (!g) g = &unkept;
    measure(node, g);
    g->together = kind_of(node) == PLAIN ? narrow_count(g, &weights) : 1;
    g->is_winograd = kind_of(node) == PLAIN && g->together == 1 && winograd_suits(g, &weights);
    if (g->is_winograd) return winograd_carve(g, &weights, arena);
    geometry_carve(g, node->kernels, kind_of(node) == DEPTHWISE, tile, arena);
    g->turned = arena_take(arena, panels_bytes(&turned));
    size_t wide = g->together > 1 ? narrow_carve(g, &weights, tile, arena) : 0;
    return tile * g->bytes + (size_t)2 * WIDEST_VECTOR +
           larger(wide, rows_at_once(node) * spelt_stride(node));
}

static View bias_of(const Node *node) {
    return (View){node->inputs[BIAS] ? node->inputs[BIAS]->value.data : nullptr, 0};
}

static void prepare(const Node *node, bool goes_back, Team *team) {
    const Geometry *g = node->tables;
    Panels weights = panels_of(node->inputs[WEIGHTS]), turned = turned_weights(node, g->turned);
    if (g->together > 1) narrow_prepare(g, &weights, bias_of(node).data);
    if (g->is_winograd)
        winograd_prepare(g, &weights, goes_back);
    else if (kind_of(node) == TRANSPOSED || (kind_of(node) == PLAIN && goes_back))
        panels_transpose(&(Transposition){&turned, &weights, 0, 0}, team);
}

// One tile's work, between its images and the rows of their patches.
typedef struct {
    const Node *node;
    Convolution c;
    char *bordered;
    View bias;
    Finish finish;
} Tile;

static Tile tile_of(const Node *node, const Slice *slice, View image, View patches) {
    return (Tile){node,
                  {node->tables, panels_of(node->inputs[WEIGHTS]), image, patches, slice->examples,
                   slice->scratch, slice->team},
                  .bordered = nullptr};
}

static size_t rows_of(const Tile *t) {
    return t->c.examples * area(t->c.g->patches);
}

static void add_border(Tile *t) {
    if (!t->bordered)
        t->bordered =
            geometry_add_border(t->c.g, t->node->kernels, t->c.scratch, t->c.image, t->c.examples);
}

static Patches patches_in(const Tile *t, size_t first, size_t rows) {
    const Geometry *g = t->c.g;
    return (Patches){rows,
                     t->c.weights.columns,
                     g->terms,
                     t->bordered,
                     g->row_offsets + first,
                     g->term_offsets,
                     t->node->inputs[WEIGHTS]->value,
                     view_from_row(t->c.patches, first),
                     t->bias,
                     t->finish};
}

static void multiply_panels(const Panels *weights, const Patches *all, size_t first_term) {
    const Kernels *k = weights->kernels;
    for (size_t column = 0; column < all->columns; column += panel_width(k)) {
        Patches panel = *all;
        panel.columns = panel_columns(weights, column);
        panel.term_offsets += first_term;
        panel.b = panels_at(weights, first_term, column);
        panel.c = from_column(k, all->c, column);
        if (all->start.data) panel.start = from_column(k, all->start, column);
        if (all->finish.factors)
            panel.finish.factors += column * k->size, panel.finish.levels += column * k->size;
        k->multiply_patches(&panel);
    }
}

static void multiply_share(const void *tile, size_t part, size_t parts) {
    enum { ROWS_IN_THE_CACHE = 384 };
    const Tile *t = tile;
    size_t end = part_start(rows_of(t), part + 1, parts);
    for (size_t first = part_start(rows_of(t), part, parts), rows = 0; first < end; first += rows) {
        Range terms;
        rows = geometry_next_rows(t->c.g, first, smaller(end - first, ROWS_IN_THE_CACHE), &terms);
        Patches some = patches_in(t, first, rows);
        if (kind_of(t->node) == DEPTHWISE) {
            t->node->kernels->multiply_channels(&some);
            continue;
        }
        some.depth = terms.end - terms.first;
        multiply_panels(&t->c.weights, &some, terms.first);
    }
}

static bool slides(const Tile *t) {
    return kind_of(t->node) == DEPTHWISE && t->c.g->is_three_by_three;
}

static void slide(const Tile *t, Sliding s) {
    s.channels = t->c.g->channels, s.weights = t->node->inputs[WEIGHTS]->value;
    for (size_t example = 0; example < t->c.examples; example++) {
        t->node->kernels->multiply_channels_sliding(&s);
        s.x = view_from_row(s.x, area(s.image)), s.y = view_from_row(s.y, area(s.result));
    }
}

static void to_patches(Tile *t) {
    const Geometry *g = t->c.g;
    if (slides(t) || (kind_of(t->node) == DEPTHWISE && g->is_halving)) {
        slide(t, (Sliding){g->image, g->patches, g->border, .x = t->c.image, .y = t->c.patches,
                           .bias = t->bias.data, .finish = t->finish, .halves = g->is_halving});
        return;
    }
    if (t->c.g->is_winograd) {
        winograd_to_patches(&t->c, t->bias.data, t->finish);
        return;
    }
    add_border(t);
    if (g->together > 1) {
        narrow_to_patches(&t->c, t->bordered, t->finish);
        return;
    }
    size_t work = rows_of(t) * (t->node->work / patches_of(t->node)->positions);
    team_run(t->c.team, team_parts(t->c.team, work, rows_of(t)), multiply_share, t);
}

// Where patches overlap, they add up.
static void to_image(Tile *t) {
    const Kernels *k = t->node->kernels;
    const Geometry *g = t->c.g;
    Panels turned = turned_weights(t->node, g->turned);
    bool is_depthwise = kind_of(t->node) == DEPTHWISE;
    if (g->is_winograd) {
        winograd_to_image(&t->c);
        return;
    }
    if (slides(t)) {
        slide(t, (Sliding){g->patches, g->image, border_back(g), .x = t->c.patches, .y = t->c.image,
                           .is_mirrored = true});
        return;
    }
    if (g->is_pointwise && !is_depthwise) {
        panels_multiply(
            &(PanelProduct){turned, t->c.patches, t->c.image, rows_of(t), .bias = nullptr}, 0, 1);
        return;
    }
    size_t at_once = rows_at_once(t->node);
    View spelt = {scratch_after_images(&t->c), spelt_stride(t->node)};
    t->bordered = memset(t->c.scratch, 0, (size_t)(spelt.data - t->c.scratch));
    for (size_t first = 0; first < rows_of(t); first += at_once) {
        Patches some = patches_in(t, first, smaller(rows_of(t) - first, at_once));
        if (is_depthwise) {
            k->multiply_channels_back(&some);
            continue;
        }
        panels_multiply(&(PanelProduct){turned, some.c, spelt, some.rows, .bias = nullptr}, 0, 1);
        some.c = spelt, some.columns = g->run;
        k->add_patches(&some);
    }
    geometry_drop_border(g, k, t->c.image, t->bordered, t->c.examples);
}

// The same product as forward, with patches and terms in each other's roles.
static void to_weights(Tile *t, char *partial) {
    const Kernels *k = t->node->kernels;
    const Geometry *g = t->c.g;
    Convolution c = t->c;
    c.weights.data = partial;
    if (g->is_winograd) {
        winograd_to_weights(&c);
        return;
    }
    add_border(t);
    if (g->together > 1) {
        narrow_to_weights(&c, t->bordered);
        return;
    }
    if (kind_of(t->node) == DEPTHWISE) {
        Patches all = patches_in(t, 0, rows_of(t));
        all.b.data = partial;
        k->multiply_channels_gradient(&all);
        return;
    }
    for (size_t column = 0; column < c.weights.columns; column += panel_width(k))
        k->multiply_patches(&(Patches){g->terms, panel_columns(&c.weights, column), rows_of(t),
                                       t->bordered, g->term_offsets, g->row_offsets,
                                       from_column(k, c.patches, column),
                                       .c = panels_at(&c.weights, 0, column)});
}

static Finish finish_of(const Node *node, const Node *folded) {
    if (folded && folded->operation == &batch_norm_operation) return batch_norm_finish(folded);
    return (Finish){.rectifies = node->rectifies, .ceiling = folded ? folded->settings[0] : 0};
}

static const Node *folded_into(const Node *node, const Slice *slice) {
    return slice->only_outputs ? node->folded : nullptr;
}

// Each line of patches must meet the image.
bool convolution_suits_bands(const Node *node) {
    Geometry g;
    if (node->operation != &convolution_operations[PLAIN] &&
        node->operation != &convolution_operations[DEPTHWISE])
        return false;
    measure(node, &g);
    return g.patches.rows > 1 && g.bordered.rows - g.image.rows < span_down(&g);
}

void convolution_fill(const Node *node, const Slice *slice, const Geometry *g, View image,
                      View to) {
    Tile tile = tile_of(node, slice, image, to);
    tile.c.g = g;
    tile.bias = bias_of(node);
    tile.finish = finish_of(node, folded_into(node, slice));
    to_patches(&tile);
}

static void forward(const Node *node, const Slice *slice) {
    const Node *folded = folded_into(node, slice);
    View to = value_of(folded ? folded : node, slice);
    bool may_band = slice->locality == LOCAL_FORWARD;
    if (may_band && node->gives_bands) return;
    if (may_band && node->bands_before > 0)
        bands_forward(node, slice, to);
    else
        convolution_fill(node, slice, node->tables, value_of(node->inputs[X], slice), to);
}

static void forward_transposed(const Node *node, const Slice *slice) {
    View y = value_of(node, slice);
    Tile tile = tile_of(node, slice, y, value_of(node->inputs[X], slice));
    to_image(&tile);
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
    Tile tile = tile_of(node, slice, value_of(x, slice), delta_of(node, slice));
    sum_bias(node, slice);
    if (wants_delta(node->inputs[WEIGHTS], slice)) to_weights(&tile, partial_of(node, slice));
    tile.c.image = delta_of(x, slice);
    if (wants_delta(x, slice)) to_image(&tile);
}

static void backward_transposed(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[X];
    Tile tile = tile_of(node, slice, delta_of(node, slice), value_of(x, slice));
    sum_bias(node, slice);
    if (wants_delta(node->inputs[WEIGHTS], slice)) to_weights(&tile, partial_of(node, slice));
    tile.c.patches = delta_of(x, slice);
    if (wants_delta(x, slice)) to_patches(&tile);
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    shared_sum_partials(node->inputs[WEIGHTS], node, 0, examples, sink);
    if (node->inputs[BIAS])
        shared_sum_partials(node->inputs[BIAS], node, weight_bytes(node), examples, sink);
}

#define ROW(name, kind, more_traits, there, back)                                                  \
    {name,                                                                                         \
     kind,                                                                                         \
     2,                                                                                            \
     3,                                                                                            \
     TAKES_SHAPE | PER_EXAMPLE | SPARES_VALUE | TAKES_BIAS | (more_traits),                        \
     1 << WEIGHTS | 1 << BIAS,                                                                     \
     PATCH_SETTINGS,                                                                               \
     .infer = infer,                                                                               \
     .plan = plan,                                                                                 \
     .carve = carve,                                                                               \
     .prepare = prepare,                                                                           \
     .forward = (there),                                                                           \
     .backward = (back),                                                                           \
     .gradient = gradient}

const Operation convolution_operations[] = {
    ROW("convolution", PLAIN, RECTIFIES | FINISHES | TAKES_UNPADDED, forward, backward),
    ROW("transposed_convolution", TRANSPOSED, 0, forward_transposed, backward_transposed),
    ROW("depthwise_convolution", DEPTHWISE, RECTIFIES | FINISHES, forward, backward),
};
