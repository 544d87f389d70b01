// Each loss's value and slope for a prediction p and a target y.
#ifndef NNLUA_KERNELS_LOSSES_H
#define NNLUA_KERNELS_LOSSES_H

#include "kernels/activations.h"

typedef struct {
    Vector value, slope;
} Term;

#define TERM(name) INLINE Term name##_term([[maybe_unused]] Vector z, Vector p, Vector y)

// The floors under a log and under a divisor are PyTorch's.
#define LOG_FLOOR splat(-100)
#define DIVISOR_FLOOR splat((Real)1e-12)

TERM(mse) {
    Vector miss = p - y;
    return (Term){miss * miss, miss + miss};
}

TERM(mae) {
    Vector miss = p - y;
    return (Term){absolute(miss), keep(miss > 0, splat(1)) - keep(miss < 0, splat(1))};
}

TERM(huber) {
    Vector miss = p - y;
    Vector slope = at_most(at_least(miss, splat(-1)), splat(1));
    return (Term){slope * (miss - slope / 2), slope};
}

TERM(binary_cross_entropy) {
    Vector log_yes = at_least(logarithm(p), LOG_FLOOR);
    Vector log_no = choose(p == 1, LOG_FLOOR, log_of_one_plus(-p));
    return (Term){(y - 1) * log_no - y * log_yes, (p - y) / at_least(p * (1 - p), DIVISOR_FLOOR)};
}

TERM(categorical_cross_entropy) {
    return (Term){-y * at_least(logarithm(p), LOG_FLOOR), -y / at_least(p, DIVISOR_FLOOR)};
}

TERM(binary_after_sigmoid) {
    Vector tail = log_of_one_plus(exp_of_negative(-absolute(z)));
    Vector share = choose(z > 0, 1 - y, -y);
    return (Term){keep(share != 0, share * z) + tail, p - y};
}

INLINE void compare_terms(const Comparison *comparison, Term (*term_of)(Vector, Vector, Vector)) {
    const Comparison c = *comparison;
    for (size_t row = 0; row < c.dims.rows; row++) {
        Vector total = splat(0);
        for (size_t v = 0; v < vectors_for(c.dims.columns); v++) {
            Mask used = first_lanes(c.dims.columns - v * LANES);
            Term term = term_of(load(vector_at(c.sums, row, v)), load(vector_at(c.outputs, row, v)),
                                load(vector_at(c.targets, row, v)));
            total += keep(used, term.value);
            store(vector_at(c.deltas, row, v), keep(used, term.slope * (Real)c.scale));
        }
        c.losses[row] = c.dims.columns == 1 ? total[0] : sum_lanes(total)[0];
    }
}

#define COMPARE(name, ...)                                                                         \
    static void compare_##name(const Comparison *c) {                                              \
        compare_terms(c, name##_term);                                                             \
    }
LOSSES(COMPARE)
COMPARE(binary_after_sigmoid, )

// The highest output belongs to the highest sum, so log p = z - highest sum + log(highest output)
// takes no second round of exponentials and no log of a rounded-away probability.
INLINE Vector log_of_highest_output(const Comparison *c, size_t row) {
    return log_of_normal(highest_logit(c->outputs, row, c->dims.columns));
}

static void compare_categorical_after_softmax(const Comparison *c) {
    size_t vectors = vectors_for(c->dims.columns);
    for (size_t row = 0; row < c->dims.rows; row++) {
        Vector highest = highest_logit(c->sums, row, c->dims.columns);
        Vector log_highest = log_of_highest_output(c, row);
        Vector total = splat(0), mass = splat(0);
        for (size_t v = 0; v < vectors; v++) {
            Vector y = load(vector_at(c->targets, row, v));
            Vector log_p = below_highest(load(vector_at(c->sums, row, v)), highest) + log_highest;
            total -= keep(y != 0, y * log_p);
            mass += y;
        }
        mass = sum_lanes(mass);
        for (size_t v = 0; v < vectors; v++) {
            Vector p = load(vector_at(c->outputs, row, v)), y = load(vector_at(c->targets, row, v));
            store(vector_at(c->deltas, row, v), (p * mass - y) * (Real)c->scale);
        }
        c->losses[row] = sum_lanes(total)[0];
    }
}

// Only an output above one half can round to 1. For that *leader*, 1 - p is found from a softmax
// of its rivals alone, whose shares wait in the deltas.
static void compare_binary_after_softmax(const Comparison *c) {
    size_t columns = c->dims.columns, vectors = vectors_for(columns);
    for (size_t row = 0; row < c->dims.rows; row++) {
        Vector highest = highest_logit(c->sums, row, columns);
        Vector log_highest = log_of_highest_output(c, row);
        for (size_t v = 0; v < vectors; v++) {
            Mask leader = load(vector_at(c->outputs, row, v)) > (Real)0.5;
            store(vector_at(c->deltas, row, v),
                  choose(leader, splat(-INFINITY), load(vector_at(c->sums, row, v))));
        }
        Vector best_rival = highest_logit(c->deltas, row, columns);
        View shares = view_from_row(c->deltas, row);
        activate_softmax(shares, shares, (Dims){1, columns});
        Vector log_rivals = below_highest(best_rival, highest) + log_highest -
                            log_of_normal(highest_logit(shares, 0, columns));

        Vector total = splat(0), shared_term = splat(0), leader_term = splat(0);
        for (size_t v = 0; v < vectors; v++) {
            Vector p = load(vector_at(c->outputs, row, v)), y = load(vector_at(c->targets, row, v));
            Mask leader = p > (Real)0.5;
            Vector log_yes = below_highest(load(vector_at(c->sums, row, v)), highest) + log_highest;
            Vector log_no = choose(leader, log_rivals, log_of_one_plus(-p));
            total -= keep(y != 0, y * log_yes) + keep(y != 1, (1 - y) * log_no);
            shared_term += keep(~leader, (1 - y) * p / (1 - p)) - y;
            leader_term += keep(leader, (1 - y) * p);
        }
        shared_term = sum_lanes(shared_term), leader_term = sum_lanes(leader_term);
        for (size_t v = 0; v < vectors; v++) {
            Vector p = load(vector_at(c->outputs, row, v)), y = load(vector_at(c->targets, row, v));
            char *delta = vector_at(c->deltas, row, v);
            Vector own = choose(p > (Real)0.5, leader_term,
                                (1 - y) * p / (1 - p) - leader_term * load(delta));
            store(delta, (own - y - p * shared_term) * (Real)c->scale);
        }
        c->losses[row] = sum_lanes(total)[0];
    }
}

#endif
