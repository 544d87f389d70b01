// Each optimizer's step for one vector of weights, by PyTorch's formulas.
#ifndef NNLUA_KERNELS_OPTIMIZERS_H
#define NNLUA_KERNELS_OPTIMIZERS_H

#include "kernels/vector.h"

// A rule gives the new weights for weights w and gradient g, and updates the moments. Their count
// is a constant that says which form of the optimizer it is: see `update_moments`.
typedef Vector Rule(const Update *u, Vector *moments, int count, Vector w, Vector g);

INLINE Vector scaled_sum(double factor, Vector a, Vector b) {
    return multiply_add(splat((Real)factor), a, b);
}

// moment = decay × moment + share × news
INLINE Vector blend(Vector *moment, double decay, double share, Vector news) {
    return *moment = scaled_sum(decay, *moment, (Real)share * news);
}

INLINE Vector sgd_rule(const Update *u, Vector *moments, int count, Vector w, Vector g) {
    g = scaled_sum(u->weight_decay, w, g);
    if (count > 0) {
        double share = u->first_step ? 1 : 1 - u->dampening;
        Vector velocity = blend(&moments[0], u->momentum, share, g);
        g = u->nesterov ? scaled_sum(u->momentum, velocity, g) : velocity;
    }
    return scaled_sum(-u->lr, g, w);
}

INLINE Vector rmsprop_rule(const Update *u, Vector *moments, int count, Vector w, Vector g) {
    g = scaled_sum(u->weight_decay, w, g);
    Vector square = blend(&moments[0], u->alpha, 1 - u->alpha, g * g);
    if (count > 2) {
        Vector mean = blend(&moments[2], u->alpha, 1 - u->alpha, g);
        square = at_least(square - mean * mean, splat(0));
    }
    Vector step = quick_quotient(g, square_root(square) + (Real)u->eps);
    if (count > 1 && u->momentum != 0) step = blend(&moments[1], u->momentum, 1, step);
    return scaled_sum(-u->lr, step, w);
}

INLINE Vector adam_step(const Update *u, Vector *moments, int count, Vector w, Vector g) {
    Vector mean = blend(&moments[0], u->beta1, 1 - u->beta1, g);
    Vector square = blend(&moments[1], u->beta2, 1 - u->beta2, g * g);
    if (count > 2) square = moments[2] = at_least(square, moments[2]);
    double correction = sqrt(1 - u->beta2_power);
    Vector step = quick_quotient(mean, square_root(square) + (Real)(u->eps * correction));
    return scaled_sum(-u->lr * correction / (1 - u->beta1_power), step, w);
}

INLINE Vector adam_rule(const Update *u, Vector *moments, int count, Vector w, Vector g) {
    return adam_step(u, moments, count, w, scaled_sum(u->weight_decay, w, g));
}

INLINE Vector adamw_rule(const Update *u, Vector *moments, int count, Vector w, Vector g) {
    return adam_step(u, moments, count, w * (Real)(1 - u->lr * u->weight_decay), g);
}

enum { UPDATED_TOGETHER = 4 };

// The sum of several weights shows at little cost that all are finite.
INLINE bool follow_rule(const Update *u, const char *gradient, size_t at, Rule *rule, int count,
                        int vectors) {
    Vector next[UPDATED_TOGETHER], total = splat(0);
    UNROLLED(v, vectors) {
        size_t place = (size_t)v * VECTOR_BYTES;
        Vector moments[MOST_MOMENTS], g = load(gradient + place) * (Real)u->gradient_scale;
        UNROLLED(m, count) moments[m] = load(u->moments[m] + at + place);
        next[v] = rule(u, moments, count, load(u->parameters + at + place), g);
        UNROLLED(m, count) store(u->moments[m] + at + place, moments[m]);
        total = v ? total + next[v] : next[v];
    }
    bool is_doubtful = __builtin_expect(any_lane(~is_finite(total)), false), all_finite = true;
    UNROLLED(v, vectors) {
        char *weights = u->parameters + at + (size_t)v * VECTOR_BYTES;
        if (is_doubtful && any_lane(~is_finite(next[v])))
            next[v] = choose(is_finite(next[v]), next[v], load(weights)), all_finite = false;
        store(weights, next[v]);
    }
    return all_finite;
}

INLINE bool update_range(const Update *update, const char *gradient, size_t offset, size_t bytes,
                         Rule *rule, int count) {
    enum { GROUP_BYTES = UPDATED_TOGETHER * VECTOR_BYTES };
    const Update u = *update;
    bool finite = true;
    size_t done = 0;
    for (; done + GROUP_BYTES <= bytes; done += GROUP_BYTES)
        finite &= follow_rule(&u, gradient + done, offset + done, rule, count, UPDATED_TOGETHER);
    for (; done < bytes; done += VECTOR_BYTES)
        finite &= follow_rule(&u, gradient + done, offset + done, rule, count, 1);
    return finite;
}

#define UPDATE(name, fewest_moments, most_moments)                                                 \
    static bool update_##name(const Update *u, const char *gradient, size_t offset,                \
                              size_t bytes) {                                                      \
        UNROLLED(count, most_moments)                                                              \
            if (count >= (fewest_moments) && update_moments(OPTIMIZER_##name, u) == (size_t)count) \
                return update_range(u, gradient, offset, bytes, name##_rule, count);               \
        return update_range(u, gradient, offset, bytes, name##_rule, most_moments);                \
    }
OPTIMIZERS(UPDATE)

#endif
