// Each optimizer's step for one vector of weights, by PyTorch's formulas.
#ifndef NNLUA_KERNELS_OPTIMIZERS_H
#define NNLUA_KERNELS_OPTIMIZERS_H

#include "kernels/vector.h"

// A rule gives the new weights for weights w and gradient g, and updates the moments at `at`.
typedef Vector Rule(const Update *u, size_t at, Vector w, Vector g);

INLINE Vector scaled_sum(double factor, Vector a, Vector b) {
    return multiply_add(splat((Real)factor), a, b);
}

// moment = decay × moment + share × news
INLINE Vector blend(char *moment, double decay, double share, Vector news) {
    Vector blended = scaled_sum(decay, load(moment), (Real)share * news);
    store(moment, blended);
    return blended;
}

INLINE Vector sgd_rule(const Update *u, size_t at, Vector w, Vector g) {
    g = scaled_sum(u->weight_decay, w, g);
    if (u->momentum != 0) {
        double share = u->first_step ? 1 : 1 - u->dampening;
        Vector velocity = blend(u->moments[0] + at, u->momentum, share, g);
        g = u->nesterov ? scaled_sum(u->momentum, velocity, g) : velocity;
    }
    return scaled_sum(-u->lr, g, w);
}

INLINE Vector rmsprop_rule(const Update *u, size_t at, Vector w, Vector g) {
    g = scaled_sum(u->weight_decay, w, g);
    Vector square = blend(u->moments[0] + at, u->alpha, 1 - u->alpha, g * g);
    if (u->centered) {
        Vector mean = blend(u->moments[2] + at, u->alpha, 1 - u->alpha, g);
        square = at_least(square - mean * mean, splat(0));
    }
    Vector step = quick_quotient(g, square_root(square) + (Real)u->eps);
    if (u->momentum != 0) step = blend(u->moments[1] + at, u->momentum, 1, step);
    return scaled_sum(-u->lr, step, w);
}

INLINE Vector adam_step(const Update *u, size_t at, Vector w, Vector g) {
    Vector mean = blend(u->moments[0] + at, u->beta1, 1 - u->beta1, g);
    Vector square = blend(u->moments[1] + at, u->beta2, 1 - u->beta2, g * g);
    if (u->amsgrad) {
        square = at_least(square, load(u->moments[2] + at));
        store(u->moments[2] + at, square);
    }
    double correction = sqrt(1 - u->beta2_power);
    Vector step = quick_quotient(mean, square_root(square) + (Real)(u->eps * correction));
    return scaled_sum(-u->lr * correction / (1 - u->beta1_power), step, w);
}

INLINE Vector adam_rule(const Update *u, size_t at, Vector w, Vector g) {
    return adam_step(u, at, w, scaled_sum(u->weight_decay, w, g));
}

INLINE Vector adamw_rule(const Update *u, size_t at, Vector w, Vector g) {
    return adam_step(u, at, w * (Real)(1 - u->lr * u->weight_decay), g);
}

INLINE bool follow_rule(const Update *update, const char *gradient, size_t offset, size_t bytes,
                        Rule *rule) {
    const Update u = *update; // a copy cannot alias the weights, so its arithmetic leaves the loop
    Mask all_finite = ~(Mask){0};
    for (size_t done = 0; done < bytes; done += VECTOR_BYTES) {
        Vector w = load(u.parameters + offset + done);
        Vector next = rule(&u, offset + done, w, load(gradient + done) * (Real)u.gradient_scale);
        Mask finite = absolute(next) < (Real)INFINITY;
        store(u.parameters + offset + done, choose(finite, next, w));
        all_finite &= finite;
    }
    return !any_lane(~all_finite);
}

#define UPDATE(name)                                                                               \
    static bool update_##name(const Update *u, const char *gradient, size_t offset,                \
                              size_t bytes) {                                                      \
        return follow_rule(u, gradient, offset, bytes, name##_rule);                               \
    }
OPTIMIZERS(UPDATE)

#endif
