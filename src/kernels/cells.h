// The gates of recurrent cells.
#ifndef NNLUA_KERNELS_CELLS_H
#define NNLUA_KERNELS_CELLS_H

#include "kernels/activations.h"

// One vector of the units of one row.
typedef struct {
    const Cells *cells;
    size_t row, v;
} Place;

INLINE char *gate_at(Place p, View sums, int gate) {
    return vector_at(sums, p.row, p.v) + (size_t)gate * p.cells->units * sizeof(Real);
}

INLINE Vector get(Place p, View view, int gate) {
    return load(gate_at(p, view, gate));
}

// A long sequence's memo is in no cache.
INLINE void fetch_next(Place p, int gates) {
    const Cells *c = p.cells;
    UNROLLED(gate, gates) __builtin_prefetch(gate_at(p, c->sums, gate) + c->next, 1, 2);
    __builtin_prefetch(gate_at(p, c->old_cell, 0) + c->next, 1, 2);
    __builtin_prefetch(gate_at(p, c->y, 0) + c->next_y, 1, 2);
}

// The next gate follows at once, so there is no padding to write over.
INLINE void put_gate(Place p, View sums, int gate, Vector value) {
    store_first(gate_at(p, sums, gate), value, p.cells->units - p.v * LANES);
}

INLINE void put(Place p, View view, Vector value) {
    store(gate_at(p, view, 0), keep(first_lanes(p.cells->units - p.v * LANES), value));
}

INLINE Vector rnn_step(Place p, const Cells *c) {
    Vector sum = get(p, c->sums, 0), state = c->rectifies ? relu_value(sum) : tanh_value(sum);
    put(p, c->sums, state);
    return state;
}

INLINE Vector rnn_step_back(Place p, const Cells *c, Vector delta) {
    Vector y = get(p, c->sums, 0);
    put(p, c->sums, delta * (c->rectifies ? relu_slope(y, y) : tanh_slope(y, y)));
    return splat(0);
}

enum { RESET, UPDATE, NEW };

INLINE Vector gru_step(Place p, const Cells *c) {
    Vector reset = sigmoid_value(get(p, c->sums, RESET) + get(p, c->recurrent, RESET));
    Vector update = sigmoid_value(get(p, c->sums, UPDATE) + get(p, c->recurrent, UPDATE));
    Vector fresh = tanh_value(multiply_add(reset, get(p, c->recurrent, NEW), get(p, c->sums, NEW)));
    if (c->old_state.data) {
        put_gate(p, c->sums, RESET, reset);
        put_gate(p, c->sums, UPDATE, update);
        put_gate(p, c->sums, NEW, fresh);
    }
    return multiply_add(update, get(p, c->state, 0) - fresh, fresh);
}

INLINE Vector gru_step_back(Place p, const Cells *c, Vector delta) {
    Vector reset = get(p, c->sums, RESET), update = get(p, c->sums, UPDATE),
           fresh = get(p, c->sums, NEW);
    Vector by_new = delta * (1 - update) * tanh_slope(fresh, fresh);
    Vector by_update = delta * (get(p, c->old_state, 0) - fresh) * sigmoid_slope(update, update);
    Vector by_reset = by_new * get(p, c->recurrent, NEW) * sigmoid_slope(reset, reset);
    put_gate(p, c->sums, RESET, by_reset), put_gate(p, c->recurrent, RESET, by_reset);
    put_gate(p, c->sums, UPDATE, by_update), put_gate(p, c->recurrent, UPDATE, by_update);
    put_gate(p, c->sums, NEW, by_new), put_gate(p, c->recurrent, NEW, by_new * reset);
    return delta * update;
}

enum { INPUT, FORGET, CANDIDATE, OUTPUT };

// Gives only the output gate: see `cells_lstm`.
INLINE Vector lstm_step(Place p, const Cells *c) {
    Vector gates[4], old = get(p, c->cell, 0);
    UNROLLED(gate, 4)
        gates[gate] = gate == CANDIDATE ? tanh_value(get(p, c->sums, gate))
                                        : sigmoid_value(get(p, c->sums, gate));
    Vector cell = multiply_add(gates[FORGET], old, gates[INPUT] * gates[CANDIDATE]);
    put(p, c->cell, cell);
    if (c->old_state.data) {
        UNROLLED(gate, 4) put_gate(p, c->sums, gate, gates[gate]);
        put(p, c->old_cell, old);
    }
    return gates[OUTPUT];
}

INLINE Vector lstm_step_back(Place p, const Cells *c, Vector delta) {
    Vector input = get(p, c->sums, INPUT), forget = get(p, c->sums, FORGET);
    Vector candidate = get(p, c->sums, CANDIDATE), output = get(p, c->sums, OUTPUT),
           old = get(p, c->old_cell, 0);
    Vector shown = tanh_value(multiply_add(forget, old, input * candidate));
    Vector by_cell = multiply_add(delta * output, tanh_slope(shown, shown), get(p, c->cell, 0));
    put_gate(p, c->sums, INPUT, by_cell * candidate * sigmoid_slope(input, input));
    put_gate(p, c->sums, FORGET, by_cell * old * sigmoid_slope(forget, forget));
    put_gate(p, c->sums, CANDIDATE, by_cell * input * tanh_slope(candidate, candidate));
    put_gate(p, c->sums, OUTPUT, delta * shown * sigmoid_slope(output, output));
    put(p, c->cell, by_cell * forget);
    return splat(0);
}

INLINE bool is_present(const Cells *c, size_t row) {
    return *(const Real *)vector_at(c->present, row, 0) != 0;
}

INLINE void step_cells(const Cells *cells, int gates, Vector (*step)(Place, const Cells *)) {
    const Cells c = *cells;
    for (Place p = {&c, 0, 0}; p.row < c.rows; p.row++)
        for (p.v = 0; p.v < vectors_for(c.units); p.v++) {
            if (c.old_state.data)
                fetch_next(p, gates), store(gate_at(p, c.old_state, 0), get(p, c.state, 0));
            if (!is_present(&c, p.row)) {
                put(p, c.y, splat(0));
                continue;
            }
            Vector state = step(p, &c);
            put(p, c.state, state), put(p, c.y, state);
        }
}

// Leaves in the state the part of its delta that does not go through the weights.
INLINE void step_cells_back(const Cells *cells, int gates,
                            Vector (*step)(Place, const Cells *, Vector)) {
    const Cells c = *cells;
    for (Place p = {&c, 0, 0}; p.row < c.rows; p.row++) {
        if (!is_present(&c, p.row)) {
            memset(vector_at(c.sums, p.row, 0), 0, (size_t)gates * c.units * sizeof(Real));
            memset(vector_at(c.recurrent, p.row, 0), 0, (size_t)gates * c.units * sizeof(Real));
            continue;
        }
        for (p.v = 0; p.v < vectors_for(c.units); p.v++) {
            fetch_next(p, gates);
            put(p, c.state, step(p, &c, get(p, c.state, 0) + get(p, c.y, 0)));
        }
    }
}

static void cells_rnn(const Cells *c) {
    step_cells(c, 1, rnn_step);
}

static void cells_gru(const Cells *c) {
    step_cells(c, 3, gru_step);
}

// The cells' tanh has a loop of its own, or it would hold up the next gates while it waits.
static void cells_lstm(const Cells *cells) {
    step_cells(cells, 4, lstm_step);
    const Cells c = *cells;
    for (Place p = {&c, 0, 0}; p.row < c.rows; p.row++) {
        if (!is_present(&c, p.row)) continue;
        for (p.v = 0; p.v < vectors_for(c.units); p.v++) {
            Vector state = get(p, c.state, 0) * tanh_value(get(p, c.cell, 0));
            store(gate_at(p, c.state, 0), state), store(gate_at(p, c.y, 0), state);
        }
    }
}

static void cells_rnn_back(const Cells *c) {
    step_cells_back(c, 1, rnn_step_back);
}

static void cells_gru_back(const Cells *c) {
    step_cells_back(c, 3, gru_step_back);
}

static void cells_lstm_back(const Cells *c) {
    step_cells_back(c, 4, lstm_step_back);
}

#endif
