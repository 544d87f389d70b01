// Compiled once for each instruction set and float type, into a table such as kernels_avx2_32.
#include "kernels/activations.h"
#include "kernels/arrays.h"
#include "kernels/attention.h"
#include "kernels/cells.h"
#include "kernels/chain.h"
#include "kernels/convolution.h"
#include "kernels/depthwise.h"
#include "kernels/losses.h"
#include "kernels/noise.h"
#include "kernels/normalisation.h"
#include "kernels/optimizers.h"
#include "kernels/pooling.h"
#include "kernels/product.h"
#include "kernels/winograd.h"
#include "kernels/wiring.h"

#define QUOTE_TOKEN(name) #name
#define QUOTE(name) QUOTE_TOKEN(name)
#define ACTIVATE_ENTRY(name, ...) activate_##name,
#define DIFFERENTIATE_ENTRY(name, ...) differentiate_##name,
#define MAP_ENTRY(name) map_##name,
#define MAP_BACK_ENTRY(name) map_back_##name,
#define PAIR_ENTRY(name) pair_##name,
#define PAIR_BACK_ENTRY(name) pair_back_##name,
#define COMPARE_ENTRY(name, ...) compare_##name,
#define UPDATE_ENTRY(name, ...) update_##name,

const Kernels
    PASTE(PASTE(kernels_, ISA), PASTE(_, FLOAT_BITS)) =
        {
            .isa = QUOTE(ISA),
            .dtype = BY_TYPE(DTYPE_FLOAT32, DTYPE_FLOAT64),
            .size = sizeof(Real),
            .lanes = LANES,
            .multiply = multiply,
            .multiply_transposed = multiply_transposed,
            .transpose = transpose,
            .sum_columns = sum_columns,
            .chain_forward = chain_forward,
            .chain_back = chain_back,
            .chain_across_lanes = chain_across_lanes,
            .multiply_patches = multiply_patches,
            .add_patches = add_patches,
            .multiply_channels = multiply_channels,
            .multiply_channels_back = multiply_channels_back,
            .multiply_channels_gradient = multiply_channels_gradient,
            .multiply_channels_sliding = multiply_channels_sliding,
            .image_to_planes = image_to_planes,
            .deltas_to_planes = deltas_to_planes,
            .planes_to_result = planes_to_result,
            .weights_to_planes = weights_to_planes,
            .planes_to_weights = planes_to_weights,
            .norm_moments = norm_moments,
            .norm_gradient = norm_gradient,
            .norm_factors = norm_factors,
            .finish = finish_rows,
            .norm_back = norm_back,
            .standardise = standardise,
            .standardise_back = standardise_back,
            .pool = {pool_max, pool_mean},
            .pool_back = {pool_max_back, pool_mean_back},
            .cells = {cells_rnn, cells_gru, cells_lstm},
            .cells_back = {cells_rnn_back, cells_gru_back, cells_lstm_back},
            .attend = attend,
            .attend_back = attend_back,
            .sum_nodes = sum_nodes,
            .sum_single_nodes = sum_single_nodes,
            .pass_deltas_back = pass_deltas_back,
            .add_wire_gradients = add_wire_gradients,
            .activate = {ACTIVATIONS(ACTIVATE_ENTRY)},
            .differentiate = {ACTIVATIONS(DIFFERENTIATE_ENTRY)},
            .activate_with_slopes = {[ACTIVATION_gelu] = activate_gelu_with_slopes,
                                     [ACTIVATION_silu] = activate_silu_with_slopes},
            .apply_slopes = apply_slopes,
            .log_softmax = log_softmax,
            .log_softmax_back = log_softmax_back,
            .drop = drop,
            .draw_normal = draw_normal,
            .map = {FUNCTIONS(MAP_ENTRY)},
            .map_back = {FUNCTIONS(MAP_BACK_ENTRY)},
            .pair = {OPERATORS(PAIR_ENTRY)},
            .pair_back = {OPERATORS(PAIR_BACK_ENTRY)},
            .sum_rows = sum_rows,
            .spread = spread,
            .sum_squares = sum_squares,
            .sum_squares_back = sum_squares_back,
            .add_columns = add_columns,
            .compare = {LOSSES(COMPARE_ENTRY)},
            .compare_sums =
                {
                    [LOSS_binary_cross_entropy][ACTIVATION_sigmoid] = compare_binary_after_sigmoid,
                    [LOSS_binary_cross_entropy][ACTIVATION_softmax] = compare_binary_after_softmax,
                    [LOSS_categorical_cross_entropy][ACTIVATION_softmax] =
                        compare_categorical_after_softmax,
                },
            .update = {OPTIMIZERS(UPDATE_ENTRY)},
            .gather = gather,
            .unpad = unpad,
            .convert = convert,
            .approach = approach,
            .combine = combine,
            .sum = sum,
            .squared_norm = squared_norm,
            .extent = extent,
            .argmax = argmax,
            .clamp = clamp,
            .accumulate = accumulate,
};
