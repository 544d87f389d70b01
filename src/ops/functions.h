// Activations and losses as the core uses them: built in, or the caller's own.
#ifndef NNLUA_OPS_FUNCTIONS_H
#define NNLUA_OPS_FUNCTIONS_H

#include "kernels/kernels.h"

// How the core reaches the code that called it. After a failure, calls do nothing and the core
// winds down without changing the network.
typedef struct Caller Caller;
struct Caller {
    double (*call)(Caller *, int function, const double *arguments, int count);
    void (*poll)(Caller *); // every few milliseconds, so that long work can be interrupted
    void (*refuse_probability)(Caller *, double output); // of a custom activation
    size_t work_since_poll;
    bool failed;
};

// A custom one's value is the caller's function number `function`, and its derivative the next.
typedef struct {
    ActivationId id;
    int function;
} Activation;

// The caller's functions come in pairs: a network's own loss, one for a single call, and then its
// activations.
enum { OWN_LOSS = 1, PASSING_LOSS = 3, FIRST_ACTIVATION = 5 };

static inline int pair_function(int pair) {
    return FIRST_ACTIVATION + 2 * (pair - 1);
}

typedef struct {
    LossId id;
    int function;
} Loss;

typedef struct {
    const char *name;
    double lowest, highest;
    const char *init;
    bool slope_needs_sums;
} ActivationFacts;

typedef struct {
    const char *name;
    bool compares_probabilities, averages_columns;
} LossFacts;

extern const ActivationFacts activation_facts[ACTIVATION_CUSTOM + 1];
extern const LossFacts loss_facts[LOSS_CUSTOM + 1];

void custom_activate(Caller *, Dtype, int function, View outputs, View sums, Dims);
void custom_differentiate(Caller *, Dtype, int function, View deltas, View sums, Dims);
void custom_check_probabilities(Caller *, Dtype, View outputs, Dims);
void custom_compare(Caller *, Dtype, int function, const Comparison *);

static inline void activate(const Kernels *kernels, Caller *caller, Activation activation,
                            View outputs, View sums, Dims dims) {
    if (activation.id != ACTIVATION_CUSTOM) {
        kernels->activate[activation.id](outputs, sums, dims);
        return;
    }
    kernels->activate[ACTIVATION_linear](outputs, sums, dims); // for the padding
    custom_activate(caller, kernels->dtype, activation.function, outputs, sums, dims);
}

static inline void differentiate(const Kernels *kernels, Caller *caller, Activation activation,
                                 View deltas, View sums, View outputs, Dims dims) {
    if (activation.id == ACTIVATION_CUSTOM)
        custom_differentiate(caller, kernels->dtype, activation.function + 1, deltas, sums, dims);
    else
        kernels->differentiate[activation.id](deltas, sums, outputs, &dims);
}

// How many terms of a row the loss averages.
static inline size_t loss_terms(LossId loss, size_t columns) {
    return loss_facts[loss].averages_columns ? columns : 1;
}

static inline void caller_note_work(Caller *caller, size_t work) {
    enum { WORK_BETWEEN_POLLS = 1 << 22 };
    caller->work_since_poll += work;
    if (caller->work_since_poll < WORK_BETWEEN_POLLS) return;
    caller->work_since_poll = 0;
    caller->poll(caller);
}

#endif
