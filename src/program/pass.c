#include "program/pass.h"

#include <string.h>

#include "tensor/numbers.h"

// One block of a batch. Threads share it by rows, so each row's numbers have one owner.
typedef struct {
    const Pass *pass;
    size_t done, rows;
    uint32_t dropout_key;
    Team *team;
} Block;

// One thread's rows of a block.
typedef struct {
    const Pass *pass;
    const Network *network;
    size_t slot, first; // the first row, in the workspace and in the order of the examples
    Slice slice;
} Share;

static inline const Stage *stage_of(const Share *share, size_t layer, Stage *shifted) {
    const Stage *whole = &share->network->workspace.stages[layer];
    if (share->slot == 0) return whole;
    *shifted =
        (Stage){view_from_row(whole->inputs, share->slot),
                view_from_row(whole->sums, share->slot),
                view_from_row(whole->outputs, share->slot),
                view_from_row(whole->deltas, share->slot),
                layer ? view_from_row(whole->input_deltas, share->slot) : whole->input_deltas,
                view_from_row(whole->memo, share->slot)};
    return shifted;
}

static size_t example_at(const Share *share, size_t row) {
    return share->pass->order ? share->pass->order[share->first + row] : share->first + row;
}

typedef void RowScaler(const Scaling *, char *to, Dtype, const Source *, size_t row);

static void gather_scaled(const Share *share, RowScaler *scale, View to, size_t columns,
                          const Source *from) {
    const Kernels *k = share->network->kernels;
    size_t padding = padded_bytes(k, columns) - columns * k->size;
    for (size_t row = 0; row < share->slice.rows; row++) {
        scale(share->network->scaling, view_row(to, row), k->dtype, from, example_at(share, row));
        memset(view_row(to, row) + columns * k->size, 0, padding);
    }
}

// Gives the first layer its inputs, and copies them only when it has to.
static const Stage *first_stage(const Share *share, Stage *shifted) {
    const Pass *pass = share->pass;
    const Network *network = share->network;
    const Source *inputs = &pass->examples->inputs;
    const Stage *stage = stage_of(share, 0, shifted);
    if (network->scaling && !(inputs->dtype == DTYPE_PIXEL && network->scaling->leaves_pixels)) {
        gather_scaled(share, scaling_encode, stage->inputs, network->inputs, inputs);
        return stage;
    }
    if (share->slice.only_outputs && !pass->order && inputs->dtype == network->kernels->dtype &&
        network->layers->takes_unpadded) {
        *shifted = *stage;
        shifted->inputs = view_from_row(inputs->view, share->first);
        return shifted;
    }
    network->kernels->gather(stage->inputs, inputs, pass->order, share->first, share->slice.rows);
    return stage;
}

static void go_forward(const Share *share) {
    const Network *network = share->network;
    Stage shifted;
    for (size_t i = 0; i < network->layer_count; i++) {
        const Layer *layer = &network->layers[i];
        const Stage *stage = i ? stage_of(share, i, &shifted) : first_stage(share, &shifted);
        layer->kind->forward(layer, stage, &share->slice);
        activate(network->kernels, network->caller, layer->activation, stage->outputs, stage->sums,
                 (Dims){share->slice.rows, layer->outputs});
    }
}

static void gather_targets(const Share *share, View to) {
    const Network *network = share->network;
    const Source *targets = &share->pass->examples->targets;
    if (targets->columns == network->outputs && scales_outputs(network->scaling)) {
        bool are_gradients = share->pass->goal == GOAL_DELTAS_FROM_TARGETS;
        gather_scaled(share, are_gradients ? scaling_scale_gradient : scaling_scale_target, to,
                      network->outputs, targets);
        return;
    }
    if (targets->columns == network->outputs) {
        network->kernels->gather(to, targets, share->pass->order, share->first, share->slice.rows);
        return;
    }
    memset(to.data, 0, share->slice.rows * to.stride);
    for (size_t row = 0; row < share->slice.rows; row++) {
        double class = source_get(targets, example_at(share, row), 0);
        if (class >= 1 && class <= (double)network->outputs) // a callback may have changed it
            number_set(view_row(to, row), network->kernels->dtype, (size_t) class - 1, 1);
    }
}

static void weigh_rows(const Share *share, const Comparison *c) {
    const Kernels *k = share->network->kernels;
    for (size_t row = 0; row < c->dims.rows; row++) {
        double weight = share->pass->examples->weights[example_at(share, row)];
        char *deltas = view_row(c->deltas, row);
        c->losses[row] *= weight;
        for (size_t column = 0; column < c->dims.columns; column++)
            number_set(deltas, k->dtype, column, number_get(deltas, k->dtype, column) * weight);
    }
}

// Fills the losses and the last deltas. Returns whether those are already by the sums.
static bool compare(const Share *share, const Stage *last) {
    const Pass *pass = share->pass;
    const Network *network = share->network;
    const Kernels *k = network->kernels;
    Comparison c = {.dims = {share->slice.rows, network->outputs},
                    .sums = last->sums,
                    .outputs = last->outputs,
                    .targets = view_from_row(network->workspace.targets, share->slot),
                    .deltas = last->deltas,
                    .scale = pass->goal == GOAL_DELTAS ? pass_mean(pass, 1) : 0,
                    .losses = network->workspace.losses + share->slot};
    gather_targets(share, c.targets);

    ActivationId output = network_last_layer(network)->activation.id;
    bool by_sums = false;
    if (pass->loss.id == LOSS_CUSTOM) {
        k->activate[ACTIVATION_linear](c.deltas, c.targets, c.dims); // for the padding
        custom_compare(network->caller, k->dtype, pass->loss.function, &c);
    } else {
        if (output == ACTIVATION_CUSTOM && loss_facts[pass->loss.id].compares_probabilities)
            custom_check_probabilities(network->caller, k->dtype, c.outputs, c.dims);
        by_sums = output != ACTIVATION_CUSTOM && k->compare_sums[pass->loss.id][output];
        (by_sums ? k->compare_sums[pass->loss.id][output] : k->compare[pass->loss.id])(&c);
    }
    if (pass->examples->weights) weigh_rows(share, &c);
    return by_sums;
}

static void go_backward(const Share *share, bool last_is_by_sums) {
    const Network *network = share->network;
    Stage shifted;
    for (size_t i = network->layer_count; i-- > 0;) {
        const Layer *layer = &network->layers[i];
        const Stage *stage = stage_of(share, i, &shifted);
        if (i + 1 < network->layer_count || !last_is_by_sums)
            differentiate(network->kernels, network->caller, layer->activation, stage->deltas,
                          stage->sums, stage->outputs, (Dims){share->slice.rows, layer->outputs});
        layer->kind->backward(layer, stage, &share->slice);
    }
}

static void run_share(const void *job, size_t part, size_t parts) {
    const Block *block = job;
    const Pass *pass = block->pass;
    size_t grains = divide_up(block->rows, ROW_GRAIN);
    size_t slot = part_start(grains, part, parts) * ROW_GRAIN;
    size_t end = smaller(part_start(grains, part + 1, parts) * ROW_GRAIN, block->rows);
    Share share = {pass, pass->network, slot, pass->first + block->done + slot,
                   (Slice){end - slot, block->done + slot, pass->rows, pass->training,
                           pass->goal <= GOAL_LOSS && !pass->is_traced, block->dropout_key,
                           block->team, pass->network->caller}};
    go_forward(&share);

    const Network *network = pass->network;
    Stage shifted;
    const Stage *last = stage_of(&share, network->layer_count - 1, &shifted);
    if (pass->results.data)
        network->kernels->unpad(view_from_row(pass->results, share.slice.place), last->outputs,
                                (Dims){share.slice.rows, network->outputs});
    if (pass->goal == GOAL_OUTPUTS) return;
    if (pass->goal == GOAL_DELTAS_FROM_TARGETS) {
        gather_targets(&share, last->deltas);
        go_backward(&share, false);
    } else {
        bool by_sums = compare(&share, last);
        if (pass->goal == GOAL_DELTAS) go_backward(&share, by_sums);
    }
}

size_t pass_block(const Pass *pass, size_t done, double *loss) {
    enum { WORK_OF_A_CALL = 2000 };
    Network *network = pass->network;
    Block block = {pass, done, smaller(pass->rows - done, network->workspace.capacity), 0, NULL};
    if (pass->training && network->has_dropout)
        block.dropout_key =
            (uint32_t)random_stream(network->seed, FOR_DROPOUT, network->optimizer.steps).state;

    // The caller's functions must run on the caller's thread.
    bool calls_back = network->has_custom || pass->loss.id == LOSS_CUSTOM;
    size_t work = block.rows * network->work;
    size_t parts =
        calls_back ? 1 : team_parts(network->team, work, larger(block.rows / ROW_GRAIN, 1));
    if (parts == 1) block.team = network->team;
    team_run(network->team, parts, run_share, &block);

    if (pass->goal == GOAL_LOSS || pass->goal == GOAL_DELTAS)
        for (size_t row = 0; row < block.rows; row++) *loss += network->workspace.losses[row];
    caller_note_work(network->caller, work + WORK_OF_A_CALL);
    return block.rows;
}

double pass_all(const Pass *pass) {
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->network->caller->failed;)
        done += pass_block(pass, done, &total);
    return pass_mean(pass, total);
}
