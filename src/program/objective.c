// From outputs and targets to each example's loss, and to the first deltas.
#include "program/share.h"

static bool are_classes(const Pass *pass) {
    return pass->examples->targets.columns != pass->program->targets;
}

static bool has_steps(const Pass *pass) {
    return pass->program->keeps_steps ||
           (pass->program->output->shape.rank > 1 && are_classes(pass));
}

[[gnu::noinline]] static size_t count_steps(const Pass *pass) {
    size_t count = 0;
    for (size_t i = pass->first; i < pass->first + pass->rows; i++)
        for (size_t step = 0; step < pass->program->output->positions; step++)
            count += pass_counts_step(pass, pass->order ? pass->order[i] : i, step);
    return count;
}

double objective_terms(const Pass *pass) {
    const Node *output = pass->program->output;
    if (pass->program->loss) return (double)pass->rows;
    size_t rows = has_steps(pass) ? count_steps(pass) : pass->rows * output->positions;
    return (double)(rows * loss_terms(pass->loss.id, output->channels));
}

// An output that its floor holds up has no slope. Learning ignores the floor.
static void stop_at_floors(const Share *share, View deltas) {
    const Program *program = share->program;
    Source outputs = {value_of(program->output, &share->slice), program->outputs,
                      program->kernels->dtype};
    for (size_t row = 0; row < share->slice.examples; row++)
        for (size_t i = 0; i < outputs.columns; i++)
            if (scaling_unscale(program->scaling, i, source_get(&outputs, row, i)) ==
                program->scaling->floors[i])
                number_set(view_row(deltas, row), outputs.dtype, i, 0);
}

void objective_gather_targets(const Share *share, const Node *node, View to) {
    const Source *targets = &share->pass->examples->targets;
    bool are_gradients = share->pass->goal == GOAL_DELTAS_FROM_TARGETS;
    if (are_gradients || !are_classes(share->pass)) {
        RowScaler *scale = are_gradients ? scaling_scale_gradient : scaling_scale_target;
        share_gather(share, node, to, targets,
                     scales_outputs(share->program->scaling) ? scale : nullptr);
        if (share->pass->by_inputs && scales_outputs(share->program->scaling))
            stop_at_floors(share, to);
        return;
    }
    clear_rows(to, share->slice.examples * node->positions);
    for (size_t example = 0, row = 0; example < share->slice.examples; example++)
        for (size_t step = 0; step < node->positions; step++, row++) {
            double class = source_get(targets, example_at(share, example), step);
            if (class >= 1 && class <= (double)node->channels) // a callback may have changed it
                number_set(view_row(to, row), node->kernels->dtype, (size_t)class - 1, 1);
        }
}

static double weight_of(const Share *share, size_t example) {
    const double *weights = share->pass->examples->weights;
    return weights ? weights[example_at(share, example)] : 1;
}

[[gnu::noinline]] static void weigh_rows(const Share *share, const Comparison *c) {
    Dtype dtype = share->program->kernels->dtype;
    size_t steps = share->program->output->positions;
    for (size_t row = 0; row < c->dims.rows; row++) {
        double weight = weight_of(share, row / steps);
        if (has_steps(share->pass) &&
            !pass_counts_step(share->pass, example_at(share, row / steps), row % steps))
            weight = 0;
        char *deltas = view_row(c->deltas, row);
        c->losses[row] *= weight;
        for (size_t column = 0; weight != 1 && column < c->dims.columns; column++)
            number_set(deltas, dtype, column, number_get(deltas, dtype, column) * weight);
    }
}

// Where the last activation and the loss are better conditioned together, it skips the activation.
static const Node *compare_outputs(const Share *share, double *losses) {
    const Pass *pass = share->pass;
    const Program *program = share->program;
    const Kernels *k = program->kernels;
    const Node *output = program->output;
    const Slice *slice = &share->slice;
    ActivationId activation = program_output_activation(program);
    LossId loss = pass->loss.id;
    bool by_sums = loss != LOSS_CUSTOM && activation != ACTIVATION_CUSTOM &&
                   k->compare_sums[loss][activation] && output->uses == 1;
    const Node *sums = by_sums ? output->inputs[0] : output;
    Comparison c = {.dims = dims_of(output, slice),
                    .sums = value_of(sums, slice),
                    .outputs = value_of(output, slice),
                    .targets =
                        view_from_row(program->workspace.targets, slice->first * output->positions),
                    .deltas = delta_of(sums, slice),
                    .scale = pass->goal == GOAL_DELTAS ? pass_mean(pass, 1) : 0,
                    .losses = losses};
    objective_gather_targets(share, output, c.targets);
    if (loss == LOSS_CUSTOM) {
        copy_rows(k, c.deltas, c.targets, c.dims); // for the padding
        custom_compare(program->caller, k->dtype, pass->loss.function, &c);
    } else {
        if (activation == ACTIVATION_CUSTOM && loss_facts[loss].compares_probabilities)
            custom_check_probabilities(program->caller, k->dtype, c.outputs, c.dims);
        (by_sums ? k->compare_sums[loss][activation] : k->compare[loss])(&c);
    }
    if (pass->examples->weights || has_steps(pass)) weigh_rows(share, &c);
    return by_sums ? output : nullptr;
}

// Adds a number for each example to its losses, so that the mean loss gains their mean.
static void add_recorded(const Share *share, const Node *node, double *losses) {
    const Pass *pass = share->pass;
    View value = value_of(node, &share->slice), delta = delta_of(node, &share->slice);
    Dtype dtype = node->kernels->dtype;
    double share_of_batch = 1 / (double)pass->rows, terms = pass_terms(pass);
    size_t steps = share->program->output->positions;
    clear_rows(delta, share->slice.examples);
    for (size_t example = 0; example < share->slice.examples; example++) {
        double weight = weight_of(share, example) * share_of_batch;
        losses[example * steps] += number_get(view_row(value, example), dtype, 0) * weight * terms;
        number_set(view_row(delta, example), dtype, 0, weight);
    }
}

const Node *objective_compare(const Share *share) {
    const Program *program = share->program;
    size_t rows = dims_of(program->output, &share->slice).rows;
    double *losses = program->workspace.losses + share->slice.first * program->output->positions;
    const Node *done = nullptr;
    if (program->loss) {
        memset(losses, 0, rows * sizeof *losses);
        add_recorded(share, program->loss, losses);
    } else {
        done = compare_outputs(share, losses);
    }
    if (program->penalty) add_recorded(share, program->penalty, losses);
    return done;
}
