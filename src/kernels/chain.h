// A chain of narrow dense layers in one call. The sums are added in the same order as by the
// products, so the outputs have the same bits, unless a number on the way is subnormal or infinite.
#ifndef NNLUA_KERNELS_CHAIN_H
#define NNLUA_KERNELS_CHAIN_H

#include "kernels/activations.h"
#include "kernels/transposed.h"

static void activate_any(ActivationId id, View outputs, View sums, Dims dims) {
#define ACTIVATE_CASE(name, ...)                                                                   \
    case ACTIVATION_##name: activate_##name(outputs, sums, dims); break;
    switch (id) {
        ACTIVATIONS(ACTIVATE_CASE)
    default: break;
    }
}

// One row is spared the call, and the loops over rows.
INLINE void activate_few(ActivationId id, View outputs, View sums, Dims dims) {
    Dims row = {1, dims.columns};
    if (id == ACTIVATION_linear) return;
    if (dims.rows == 1 && id == ACTIVATION_relu)
        map_values(outputs, sums, row, relu_value);
    else if (dims.rows == 1 && id == ACTIVATION_tanh)
        map_values(outputs, sums, row, tanh_value);
    else if (dims.rows == 1 && id == ACTIVATION_sigmoid)
        map_values(outputs, sums, row, sigmoid_value);
    else
        activate_any(id, outputs, sums, dims);
}

// Row by row: the processor overlaps them.
INLINE void multiply_few(const Product *p) {
    for (size_t row = 0; row < p->rows; row++)
        WITH_CONSTANT_VECTORS(vectors_for(p->columns), PANEL_VECTORS, tile(p, row, 0, 1, vectors))
}

INLINE void multiply_by(const Product *p, bool is_transposed) {
    const Product copy = *p; // so that the original can stay in registers
    if (is_transposed)
        multiply_transposed(&copy);
    else if (p->rows > FEW_ROWS)
        multiply_dense(&copy);
    else
        multiply_few(p);
}

static void chain_forward(const Chain *chain) {
    View x = chain->x;
    const Dense *last = chain->layers + chain->count - 1;
    for (const Dense *layer = chain->layers; layer <= last; layer++) {
        View y = layer < last ? view_from_row(layer->value, chain->first) : chain->y;
        View sums =
            layer->activation == ACTIVATION_linear ? y : view_from_row(layer->sums, chain->first);
        multiply_by(&(Product){chain->rows,
                               layer->outputs,
                               layer->inputs,
                               x,
                               sizeof(Real),
                               layer->weights,
                               sums,
                               {layer->bias, 0},
                               nullptr},
                    layer->is_by_output);
        activate_few(layer->activation, y, sums, (Dims){chain->rows, layer->outputs});
        x = y;
    }
}

INLINE void differentiate_any(const Dense *layer, View deltas, size_t rows) {
    Dims dims = {rows, layer->outputs};
#define DIFFERENTIATE_CASE(name, ...)                                                              \
    case ACTIVATION_##name: differentiate_##name(deltas, layer->sums, layer->value, &dims); break;
    switch (layer->activation) {
        ACTIVATIONS(DIFFERENTIATE_CASE)
    default: break;
    }
}

INLINE void sum_gradient(const Dense *layer, View x, View deltas, size_t rows, ptrdiff_t offset) {
    View left = layer->is_by_output ? deltas : x, right = layer->is_by_output ? x : deltas;
    Dims dims = layer->is_by_output ? (Dims){layer->outputs, layer->inputs}
                                    : (Dims){layer->inputs, layer->outputs};
    View to = {layer->weights.data + offset, layer->weights.stride};
    Product p = {dims.rows, dims.columns, rows,   {left.data, sizeof(Real)}, left.stride, right,
                 to,        {},           nullptr};
    multiply_few(&p);
    if (layer->bias) sum_columns(layer->bias + offset, deltas, (Dims){rows, layer->outputs}, false);
}

static void chain_back(const Chain *chain, bool is_by_sums, ptrdiff_t offset) {
    View deltas = chain->y;
    for (const Dense *layer = chain->layers + chain->count - 1;; layer--) {
        if (!is_by_sums) differentiate_any(layer, deltas, chain->rows);
        bool is_first = layer == chain->layers;
        sum_gradient(layer, is_first ? chain->x : layer[-1].value, deltas, chain->rows, offset);
        if (is_first) return;
        multiply_by(&(Product){chain->rows,
                               layer->inputs,
                               layer->outputs,
                               deltas,
                               sizeof(Real),
                               layer->weights,
                               layer[-1].deltas,
                               {},
                               nullptr},
                    !layer->is_by_output);
        deltas = layer[-1].deltas, is_by_sums = false;
    }
}

// With the rows across the lanes, no lane is padding. A unit then has this many vectors of rows.
enum { ACROSS = 8, ROWS_ACROSS = ACROSS * LANES };
typedef Vector Unit[ACROSS];

// In the order of `sum_lanes`.
INLINE Vector add_in_pairs(Vector lanes[LANES]) {
    UNROLLED(level, __builtin_ctz(LANES))
        UNROLLED(i, LANES / 2 >> level) lanes[i] = lanes[2 * i] + lanes[2 * i + 1];
    return lanes[0];
}

static void softmax_across(Unit *units, size_t count) {
    Unit highest, totals;
    Vector lanes[ACROSS][LANES] = {};
    UNROLLED(v, ACROSS) highest[v] = splat(-INFINITY);
    for (size_t i = 0; i < count; i++)
        UNROLLED(v, ACROSS) highest[v] = at_least(highest[v], units[i][v]);
    for (size_t i = 0; i < count; i++)
        UNROLLED(v, ACROSS) {
            units[i][v] = exp_of_negative(below_highest(units[i][v], highest[v]));
            lanes[v][i % LANES] += units[i][v];
        }
    for (size_t v = 0; v < ACROSS; v++) totals[v] = add_in_pairs(lanes[v]);
    for (size_t i = 0; i < count; i++)
        UNROLLED(v, ACROSS) units[i][v] /= totals[v];
}

INLINE void sum_across(Unit y, const Unit *x, View weights, size_t inputs, Vector bias) {
    Unit sums;
    UNROLLED(v, ACROSS) sums[v] = bias;
    for (size_t i = 0; i < inputs; i++) {
        Vector weight = broadcast(vector_at(weights, i, 0));
        UNROLLED(v, ACROSS) sums[v] = multiply_add(x[i][v], weight, sums[v]);
    }
    UNROLLED(v, ACROSS) y[v] = sums[v];
}

// As a dot product sums each lane, and then pairs.
INLINE void dot_across(Unit y, const Unit *x, const Real *weights, size_t inputs, Vector bias) {
    for (size_t v = 0; v < ACROSS; v++) {
        Vector lanes[LANES];
        UNROLLED(lane, LANES) lanes[lane] = splat(0);
        for (size_t first = 0; first < inputs; first += LANES)
            UNROLLED(lane, LANES) {
                size_t i = first + lane;
                if (i < inputs) lanes[lane] = multiply_add(x[i][v], splat(weights[i]), lanes[lane]);
            }
        y[v] = bias + add_in_pairs(lanes);
    }
}

INLINE void layer_across(Unit *y, const Unit *x, const Dense *dense) {
    const Dense layer = *dense;
    for (size_t output = 0; output < layer.outputs; output++) {
        Vector bias = layer.bias ? broadcast(layer.bias + output * sizeof(Real)) : splat(0);
        View column = {layer.weights.data + output * sizeof(Real), layer.weights.stride};
        if (layer.is_by_output)
            dot_across(y[output], x, (const Real *)vector_at(layer.weights, output, 0),
                       layer.inputs, bias);
        else
            sum_across(y[output], x, column, layer.inputs, bias);
    }
    View quarters = {(char *)y, layer.outputs * sizeof *y / 4}; // it takes four rows together
    if (layer.activation != ACTIVATION_softmax)
        activate_any(layer.activation, quarters, quarters,
                     (Dims){4, layer.outputs * ROWS_ACROSS / 4});
}

// Two transposes, into the lanes and out of them. With few columns, moving single numbers beats
// shuffling.
INLINE void turn(View to, View from, Dims dims) {
    for (size_t column = 0; column < dims.columns; column++)
#pragma GCC unroll 8
        for (size_t row = 0; row < dims.rows; row++)
            memcpy(vector_at(to, column, 0) + row * sizeof(Real),
                   vector_at(from, row, 0) + column * sizeof(Real), sizeof(Real));
}

INLINE void turn_back(View to, const Unit *units, Dims dims) {
    if (to.stride == sizeof(Real)) {
        memcpy(to.data, units, dims.rows * sizeof(Real));
        return;
    }
    for (size_t column = 0; column < dims.columns; column++)
#pragma GCC unroll 8
        for (size_t row = 0; row < dims.rows; row++)
            ((Real *)vector_at(to, row, 0))[column] = ((const Real *)units[column])[row];
}

static void chain_across_lanes(const Chain *chain) {
    Unit units[2][MOST_UNITS_ACROSS];
    const Dense *first = chain->layers, *last = first + chain->count - 1;
    for (size_t done = 0; done < chain->rows; done += ROWS_ACROSS) {
        Dims inputs = {smaller(chain->rows - done, ROWS_ACROSS), first->inputs};
        Unit *x = units[0], *y = units[1];
        if (inputs.rows < ROWS_ACROSS) memset(x, 0, inputs.columns * sizeof *x);
        (inputs.columns > LANES / 2 ? transpose : turn)((View){(char *)x, sizeof *x},
                                                        view_from_row(chain->x, done), inputs);
        for (const Dense *layer = first; layer <= last; layer++) {
            layer_across(y, x, layer);
            Unit *used = x;
            x = y, y = used;
        }
        if (last->activation == ACTIVATION_softmax) softmax_across(x, last->outputs);
        turn_back(view_from_row(chain->y, done), x, (Dims){inputs.rows, last->outputs});
    }
}

#endif
