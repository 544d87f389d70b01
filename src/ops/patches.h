// What the convolutions share. Each has an *image* on one side, and on the other a row for each
// *patch* of it. A tile's images are copied into scratch with a border of zeros, where a patch is a
// fixed set of offsets from its corner.
#ifndef NNLUA_OPS_PATCHES_H
#define NNLUA_OPS_PATCHES_H

#include "ops/node.h"
#include "tensor/panels.h"

// Each pair is down and across. A signal is an image of one line.
enum { STRIDE, DILATION = STRIDE + 2, BORDER = DILATION + 2 }; // the last is before the image
// The anchor is for the library: see model/steps.lua.
#define PATCH_SETTINGS                                                                             \
    {"stride_down", "stride", "dilation_down", "dilation", "top", "left", "anchor"}

typedef struct Geometry {
    Dims image, patches, kernel, stride, dilation, border;
    Dims bordered;
    size_t channels; // of the image
    bool has_border, is_pointwise;
    bool is_three_by_three; // with steps of 1, and a border of at most 2
    bool is_halving;        // the same, but with steps of 2
    bool is_winograd;       // then the rest are not used

    size_t terms, run;         // in a patch; and how many of them lie together
    size_t pixel_bytes, bytes; // in the bordered copy of one image
    size_t *row_offsets, *term_offsets;

    size_t together; // patches: see narrow.h
    struct Geometry *wide;
    char *planes, *turned; // the weights: transformed or widened, and for the way back
} Geometry;

// One tile's numbers.
typedef struct {
    const Geometry *g;
    Panels weights;
    View image, patches; // each a value or a delta
    size_t examples;
    char *scratch;
    Team *team;
} Convolution;

// It leaves room for a vector that starts in the last pixel.
static inline char *scratch_after_images(const Convolution *c) {
    return c->scratch + round_up(c->examples * c->g->bytes, WIDEST_VECTOR) + WIDEST_VECTOR;
}

// With a kernel of 3 × 3, the way back is a convolution by its mirror image, with this border.
static inline Dims border_back(const Geometry *g) {
    return (Dims){2 - g->border.rows, 2 - g->border.columns};
}

static inline size_t span_down(const Geometry *g) {
    return (g->kernel.rows - 1) * g->dilation.rows + 1;
}

static inline size_t area(Dims dims) {
    return dims.rows * dims.columns;
}

static inline Dims extent_of(const Shape *shape) {
    return shape->rank > 2 ? (Dims){shape->sizes[0], shape->sizes[1]} : (Dims){1, shape->sizes[0]};
}

// `kernel` has the sizes of the weights' first axes. Gives what is wrong, or nullptr.
const char *geometry_measure(Geometry *, const Node *, const Shape *image, const Shape *patches,
                             const size_t *kernel);
// Lays out the tables for a tile. With `by_channel`, a term is a padded row of channels; otherwise
// it is one number.
void geometry_carve(Geometry *, const Kernels *, bool by_channel, size_t tile, Arena *);

// The lines of the image that some lines of patches cover, and the geometry of just those two.
Range geometry_lines_under(const Geometry *, Range lines);
Geometry geometry_of_band(const Geometry *, Range lines);

// How many of the next patches to take together, and the terms of theirs that are worth taking: a
// tall kernel's others lie in the border.
size_t geometry_next_rows(const Geometry *, size_t first, size_t most, Range *terms);

// Gives the bordered images: in `scratch`, unless they will do as they are.
char *geometry_add_border(const Geometry *, const Kernels *, char *scratch, View images,
                          size_t count);
void geometry_drop_border(const Geometry *, const Kernels *, View images, char *from, size_t count);

#endif
