#include "ops/functions.h"

#include <math.h>

#include "tensor/numbers.h"

#define FACTS(name, ...) {#name, __VA_ARGS__},

const ActivationFacts activation_facts[] = {ACTIVATIONS(FACTS)
                                                FACTS(custom, -INFINITY, INFINITY, "glorot", true)};
const LossFacts loss_facts[] = {LOSSES(FACTS) FACTS(custom, false, true)};

void custom_activate(Caller *caller, Dtype dtype, int function, View outputs, View sums,
                     Dims dims) {
    for (size_t row = 0; row < dims.rows; row++)
        for (size_t column = 0; column < dims.columns; column++) {
            double sum = number_get(view_row(sums, row), dtype, column);
            double value = caller->call(caller, function, &sum, 1);
            number_set(view_row(outputs, row), dtype, column, value);
        }
}

void custom_differentiate(Caller *caller, Dtype dtype, int function, View deltas, View sums,
                          Dims dims) {
    for (size_t row = 0; row < dims.rows; row++)
        for (size_t column = 0; column < dims.columns; column++) {
            double sum = number_get(view_row(sums, row), dtype, column);
            double slope = caller->call(caller, function, &sum, 1);
            char *delta = view_row(deltas, row);
            number_set(delta, dtype, column, number_get(delta, dtype, column) * slope);
        }
}

void custom_check_probabilities(Caller *caller, Dtype dtype, View outputs, Dims dims) {
    for (size_t row = 0; row < dims.rows; row++)
        for (size_t column = 0; column < dims.columns && !caller->failed; column++) {
            double output = number_get(view_row(outputs, row), dtype, column);
            if (output < 0 || output > 1) caller->refuse_probability(caller, output);
        }
}

// Asks for slopes only when there is a scale to apply to them.
void custom_compare(Caller *caller, Dtype dtype, int function, const Comparison *c) {
    for (size_t row = 0; row < c->dims.rows; row++) {
        c->losses[row] = 0;
        for (size_t column = 0; column < c->dims.columns; column++) {
            double pair[2] = {number_get(view_row(c->outputs, row), dtype, column),
                              number_get(view_row(c->targets, row), dtype, column)};
            c->losses[row] += caller->call(caller, function, pair, 2);
            if (c->scale == 0) continue;
            double slope = caller->call(caller, function + 1, pair, 2);
            number_set(view_row(c->deltas, row), dtype, column, slope * c->scale);
        }
    }
}
