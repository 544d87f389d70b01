// Every activation, loss and optimizer, one row each. Ids, names, kernels and the lists that the
// Lua library and the tests read are all expanded from these rows.
#ifndef NNLUA_KERNELS_CATALOG_H
#define NNLUA_KERNELS_CATALOG_H

// name, lowest output, highest output, suitable initialiser, whether the slope needs the sum
#define ACTIVATIONS(X)                                                                             \
    X(sigmoid, 0, 1, "glorot", false)                                                              \
    X(tanh, -1, 1, "glorot", false)                                                                \
    X(relu, 0, INFINITY, "he", false)                                                              \
    X(linear, -INFINITY, INFINITY, "glorot", false)                                                \
    X(softmax, 0, 1, "glorot", false)                                                              \
    X(leaky_relu, -INFINITY, INFINITY, "he", false)                                                \
    X(elu, -1, INFINITY, "he", false)                                                              \
    X(gelu, -0.17, INFINITY, "he", true)                                                           \
    X(silu, -0.2785, INFINITY, "he", true)                                                         \
    X(softplus, 0, INFINITY, "he", false)

// name, whether it compares probabilities, whether a row's terms are averaged (else added)
#define LOSSES(X)                                                                                  \
    X(mse, false, true)                                                                            \
    X(mae, false, true)                                                                            \
    X(huber, false, true)                                                                          \
    X(binary_cross_entropy, true, true)                                                            \
    X(categorical_cross_entropy, true, false)

// Number by number: functions of one number, and operators on two.
#define FUNCTIONS(X) X(exp) X(log) X(sqrt) X(abs) X(sin) X(cos) X(negate) X(square) X(erf) X(floor)
#define OPERATORS(X)                                                                               \
    X(add)                                                                                         \
    X(subtract) X(multiply) X(divide) X(power) X(maximum) X(minimum) X(less) X(equal) X(select)

// name, fewest moments, most moments
#define OPTIMIZERS(X) X(sgd, 0, 1) X(rmsprop, 1, 3) X(adam, 2, 3) X(adamw, 2, 3)

#define ACTIVATION_ID(name, ...) ACTIVATION_##name,
#define LOSS_ID(name, ...) LOSS_##name,
#define FUNCTION_ID(name) FUNCTION_##name,
#define OPERATOR_ID(name) OPERATOR_##name,
#define OPTIMIZER_ID(name, ...) OPTIMIZER_##name,

// CUSTOM follows the built-in ids, so it also counts them.
typedef enum { ACTIVATIONS(ACTIVATION_ID) ACTIVATION_CUSTOM } ActivationId;
typedef enum { LOSSES(LOSS_ID) LOSS_CUSTOM } LossId;
typedef enum { FUNCTIONS(FUNCTION_ID) FUNCTION_COUNT } Function;
typedef enum { OPERATORS(OPERATOR_ID) OPERATOR_COUNT } Operator;
typedef enum { OPTIMIZERS(OPTIMIZER_ID) OPTIMIZER_COUNT } OptimizerId;

#endif
