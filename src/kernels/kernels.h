// The contract between the core and the vector loops.
//
// Unless a kernel says otherwise, the rows that it reads and writes are *padded*: each runs on to
// a whole number of vectors, and the extra lanes hold zero. Kernels keep that true.
#ifndef NNLUA_KERNELS_KERNELS_H
#define NNLUA_KERNELS_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "kernels/catalog.h"

enum {
    WIDEST_VECTOR = 64, // bytes; all storage is aligned to this
    SLACK = 128,        // bytes that kernels may read, and ignore, after the end of any storage
    PANEL_VECTORS = 8,  // the widest product that `multiply` takes
    CACHE_LINE = 64,    // bytes
    DEPTH_BLOCK = 64,   // rows of a panel that stay in the first-level cache together
    MOST_MOMENTS = 3,
    FEW_ROWS = 4,           // that a chain takes one by one
    MOST_UNITS_ACROSS = 32, // in a chain whose rows go across the lanes
};

// A pixel is a byte that stands for its value / 255. Data sets store images that way.
typedef enum { DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_PIXEL } Dtype;

typedef struct {
    char *data;
    size_t stride; // bytes from one row to the next
} View;

typedef struct {
    size_t rows, columns;
} Dims;

// Unpadded rows of any type, as a user holds them.
typedef struct {
    View view;
    size_t columns;
    Dtype dtype;
} Source;

// What the next product will read: `count` rows of one or two matrices, and some bytes of each.
typedef struct {
    size_t count;
    View rows[2];
    size_t bytes[2];
} Ahead;

// c = start + a × b, where c is rows × columns and `depth` terms are added in order.
typedef struct {
    size_t rows, columns, depth;
    View a;
    size_t a_step; // bytes from one term of a row of `a` to the next
    View b, c;
    View start;         // no data: zero. No stride: a bias. The same as c: accumulate.
    const Ahead *ahead; // or nullptr; the product may fetch it into the cache meanwhile
} Product;

// A dense layer that is one panel wide. Its weights may be stored as outputs × inputs.
typedef struct {
    View weights;
    char *bias; // or nullptr
    size_t inputs, outputs;
    ActivationId activation;
    bool is_by_output;
    View sums, value, deltas; // room for those
} Dense;

// Rows from x through some layers to y. Only the last may have a softmax.
typedef struct {
    const Dense *layers;
    size_t count, first, rows; // `first` is their place in the layers' room
    View x, y;
} Chain;

// What becomes of sums before they are stored: sum × factor + level, if there are factors, and
// then perhaps ReLU.
typedef struct {
    const char *factors, *levels; // for each column
    bool rectifies;
    double ceiling; // of that, as in ReLU6; 0 for none
} Finish;

// A product in which term k of row m of `a` lies at image + row_offsets[m] + term_offsets[k].
typedef struct {
    size_t rows, columns, depth;
    char *image;
    const size_t *row_offsets, *term_offsets;
    View b, c, start;
    Finish finish;
} Patches;

// A depthwise convolution of one image, 3 × 3, from x to y.
typedef struct {
    Dims image, result, border;
    size_t channels;
    View x, y, weights;
    bool is_mirrored;
    const char *bias; // or nullptr
    Finish finish;
    bool halves; // its stride is 2, not 1
} Sliding;

// For Winograd's convolution, images are covered by squares of 2 × 2 pixels, and each square has a
// row in each of 16 planes.
enum { PLANES = 16 };
typedef struct {
    Dims image, squares; // of one example
    Dims border;         // by which the 4 × 4 pixels that a square needs start before it
    size_t channels;
    size_t first, count; // of the squares, which go on through the examples
    View pixels, planes;
    size_t plane_bytes;
    const char *bias; // or nullptr
    Finish finish;
} Squares;

enum { POOL_MAX, POOL_MEAN, POOLS };

// One image, x, of some width, and y with a row for each window.
typedef struct {
    Dims windows, window, stride;
    size_t width, channels;
    View x, y;
    View winners;   // the place of each maximum in its window; without data, they are not kept
    bool rectified; // whether x came from ReLU, so that no zero wins
    bool adds;      // going back, to x's delta, where windows overlap
} Pooling;

// y = (x - mean) / √(variance + eps) × scale + shift, each with a number for each column.
typedef struct {
    Dims dims;
    View x, y, x_delta, y_delta;
    const char *mean, *variance, *scale, *shift;
    char *sums[2];
    double eps;
    double share; // of each row in the mean and the variance; 0 if they are running ones
} Norm;

enum { CELL_RNN, CELL_GRU, CELL_LSTM, CELL_KINDS };

// One step of a recurrence, with a row for each example. The gates lie side by side in the sums, in
// PyTorch's order. Going forward those become the gates' values, and going back their deltas.
typedef struct {
    size_t rows, units;
    View sums, recurrent;     // a GRU keeps the sums from its state apart
    View state, cell;         // carried from step to step; going back, their deltas
    View old_state, old_cell; // kept for the way back, if they have data
    View y;                   // going back, its delta
    View present;             // 0 in a row that skips this step
    ptrdiff_t next, next_y;   // from the sums and from y to those of the next step
    bool rectifies;           // a plain cell, in place of tanh
} Cells;

// Some queries' scores against the first keys.
typedef struct {
    Dims dims;
    View scores, deltas;
    size_t first;        // the step of the first query
    const char *present; // 1 or 0 for each step
    double scale;
    bool is_causal;
} Attending;

// Outputs against targets. Each row's loss goes to `losses`, its slope times `scale` to `deltas`.
typedef struct {
    Dims dims;
    View sums, outputs, targets, deltas;
    double scale;
    double *losses;
} Comparison;

// One optimizer step. Each optimizer reads the fields that PyTorch gives it.
typedef struct {
    double lr, weight_decay, momentum, dampening, alpha, beta1, beta2, eps;
    bool nesterov, centered, amsgrad;
    bool first_step;
    double beta1_power, beta2_power; // beta to the number of this step
    double gradient_scale;           // below 1 when the gradient is clipped
    char *parameters, *moments[MOST_MOMENTS];
} Update;

static inline size_t update_moments(OptimizerId id, const Update *u) {
    if (u->centered || u->amsgrad) return 3;
    size_t velocity = u->momentum != 0;
    if (id == OPTIMIZER_sgd) return velocity;
    return id == OPTIMIZER_rmsprop ? 1 + velocity : 2;
}

// y = f(a) or f(a, b), and the deltas of those three. A delta with no data is not wanted.
typedef struct {
    Dims dims;
    View a, b, y;
    View a_delta, b_delta, y_delta;
} Elements;

// A random number is a function of the key, the row and the column, so it is never stored.
typedef struct {
    double rate; // of dropout
    uint32_t key, first_row;
} Draw;

typedef struct {
    double lowest, highest;
    bool has_nan; // the other two then mean nothing
} Extent;

typedef struct {
    size_t first, end;
} Range;

// A graph's connections, sorted by target: node n has those from starts[n] up to starts[n + 1].
typedef struct {
    const uint32_t *starts, *sources, *targets;
    const char *weights;
} Wiring;

// One instruction set at one float type.
typedef struct {
    const char *isa;
    Dtype dtype;
    size_t size, lanes; // bytes in a number, numbers in a vector

    // `a` need not be padded. Either its rows or its columns are contiguous.
    void (*multiply)(const Product *);
    // The same with b given as columns × depth. Any width; `a` is padded and has contiguous rows.
    void (*multiply_transposed)(const Product *);
    void (*transpose)(View to, View from, Dims of_from);
    // Adds up rows in order, so that the bits do not depend on how they are cut into blocks. They
    // are at most PANEL_VECTORS wide.
    void (*sum_columns)(char *to, View from, Dims, bool adds);

    // For a few rows. x need be padded only if its weights are by output.
    void (*chain_forward)(const Chain *);
    // After that, from the deltas in y, which may be those of the last sums already. Each gradient
    // lies at an offset from its parameter. No slope may need its sum.
    void (*chain_back)(const Chain *, bool is_by_sums, ptrdiff_t offset);
    // For many rows. Neither x nor y need be padded.
    void (*chain_across_lanes)(const Chain *);

    // The first is at most PANEL_VECTORS wide. The second adds c's rows to their patches.
    void (*multiply_patches)(const Patches *), (*add_patches)(const Patches *);
    // Depthwise. These fill c, add to the image, and fill b, each from the other two.
    void (*multiply_channels)(const Patches *), (*multiply_channels_back)(const Patches *),
        (*multiply_channels_gradient)(const Patches *);
    void (*multiply_channels_sliding)(const Sliding *);
    // Into the planes: 4 × 4 pixels of the image, or the 2 × 2 deltas of the result. And out of
    // them, to the result.
    void (*image_to_planes)(const Squares *), (*deltas_to_planes)(const Squares *),
        (*planes_to_result)(const Squares *);
    // Between weights with 9 runs of so many rows, and with 16.
    void (*weights_to_planes)(View to, View from, Dims),
        (*planes_to_weights)(View to, View from, Dims);
    // Going back, x and y are the deltas.
    void (*pool[POOLS])(const Pooling *), (*pool_back[POOLS])(const Pooling *);

    // These fill the sums: with x's mean and its squared distances from that; with the factors and
    // levels of a Finish; and with the gradients by the scale and by the shift, which `norm_back`
    // takes for the whole batch.
    void (*norm_moments)(const Norm *), (*norm_factors)(const Norm *),
        (*norm_gradient)(const Norm *);
    void (*norm_back)(const Norm *);
    void (*finish)(View to, View from, Dims, const Finish *);
    // Each row has its own mean and variance. With a scale, the way back fills the sums with the
    // gradients by that and by the shift.
    void (*standardise)(const Norm *), (*standardise_back)(const Norm *);

    void (*cells[CELL_KINDS])(const Cells *), (*cells_back[CELL_KINDS])(const Cells *);
    // A softmax over the keys that each query may see; and from its deltas to those of the scores.
    void (*attend)(const Attending *), (*attend_back)(const Attending *);

    // Each node of a graph has a vector of rows, or for `sum_single_nodes` one number.
    void (*sum_nodes)(const Wiring *, char *sums, const char *values, Range nodes);
    void (*sum_single_nodes)(const Wiring *, char *sums, const char *values, Range nodes);
    // Adds the nodes' gradients to their deltas, and those times the weights to their sources'
    // gradients.
    void (*pass_deltas_back)(const Wiring *, char *deltas, char *gradients, Range nodes);
    void (*add_wire_gradients)(const Wiring *, char *gradient, const char *values,
                               const char *deltas, Range connections);

    // Outputs may be the sums' own memory. `differentiate` turns the gradient by the outputs into
    // the gradient by the sums, in place.
    void (*activate[ACTIVATION_CUSTOM])(View outputs, View sums, Dims);
    void (*differentiate[ACTIVATION_CUSTOM])(View deltas, View sums, View outputs, const Dims *);
    // Where a slope needs the sum, it shares most of its work with the value.
    void (*activate_with_slopes[ACTIVATION_CUSTOM])(View outputs, View slopes, View sums,
                                                    const Dims *);
    void (*apply_slopes)(View deltas, View slopes, Dims);
    void (*log_softmax)(const Elements *), (*log_softmax_back)(const Elements *);
    void (*drop)(View to, View from, Dims, const Draw *);
    void (*draw_normal)(View to, Dims, const Draw *);

    // Each of the first fills y, which may be a or b. Each of the second fills the other deltas.
    void (*map[FUNCTION_COUNT])(const Elements *), (*map_back[FUNCTION_COUNT])(const Elements *);
    void (*pair[OPERATOR_COUNT])(const Elements *), (*pair_back[OPERATOR_COUNT])(const Elements *);
    // From each row to one number, times a scale; and from one number to a row. `dims` is the
    // rows'.
    void (*sum_rows)(View to, View from, Dims, double scale);
    void (*spread)(View to, View from, Dims, double scale);
    // The same sums, of the squares; and from their deltas to those of `a`.
    void (*sum_squares)(View to, View from, Dims, double scale);
    void (*sum_squares_back)(const Elements *, double scale);
    // Adds some columns to others. Neither need be padded or aligned.
    void (*add_columns)(View to, View from, Dims);

    // `compare` gives the slope by the outputs. `compare_sums` gives it by the sums, and exists
    // where that is better conditioned.
    void (*compare[LOSS_CUSTOM])(const Comparison *);
    void (*compare_sums[LOSS_CUSTOM][ACTIVATION_CUSTOM])(const Comparison *);

    // Updates `bytes` of parameters from `offset` on. A weight that would stop being finite keeps
    // its value, and the result is then false.
    bool (*update[OPTIMIZER_COUNT])(const Update *, const char *gradient, size_t offset,
                                    size_t bytes);

    // Fills padded rows from rows first, first + 1, ... of `order`, or of the source without one.
    void (*gather)(View to, const Source *, const uint32_t *order, size_t first, size_t rows);

    // Copies padded rows to unpadded ones.
    void (*unpad)(View to, View from, Dims);

    // These take `count` contiguous numbers, with no padding.
    void (*convert)(char *to, const char *from, Dtype, size_t count);
    // Moves the numbers a share of the way to the others. `count` fills whole vectors.
    void (*approach)(char *numbers, const char *others, double share, size_t count);
    // A step is 1 for an operand that has `count` numbers, 0 for a single number.
    void (*combine)(Operator, char *to, const char *a, size_t a_step, const char *b, size_t b_step,
                    size_t count);
    double (*sum)(const char *, size_t count);
    double (*squared_norm)(const char *, size_t count);
    Extent (*extent)(const char *, size_t count);
    // The place of the first of the highest numbers, or SIZE_MAX if there is a NaN.
    size_t (*argmax)(const char *, size_t count);
    void (*clamp)(char *to, const char *from, double low, double high, size_t count);
    void (*accumulate)(double *totals, const char *numbers, size_t count);
} Kernels;

static inline View view_from_row(View view, size_t row) {
    return (View){view.data + row * view.stride, view.stride};
}

static inline size_t dtype_size(Dtype dtype) {
    return dtype == DTYPE_FLOAT32 ? sizeof(float) : dtype == DTYPE_FLOAT64 ? sizeof(double) : 1;
}

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit;
}

// `unit` is a power of two.
static inline size_t round_up(size_t count, size_t unit) {
    return (count + unit - 1) & ~(unit - 1);
}

#endif
