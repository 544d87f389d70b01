#include "program/workspace.h"

void workspace_carve(Workspace *workspace, const Layer *layers, size_t layer_count, Arena *arena) {
    const Kernels *k = layers->kernels;
    size_t rows = workspace->capacity;
    workspace->stages = arena_take(arena, layer_count * sizeof(Stage));
    workspace->losses = arena_take(arena, rows * sizeof(double));
    size_t outputs = layers[layer_count - 1].outputs;
    workspace->targets = arena_take_rows(arena, k, (Dims){rows, outputs});
    workspace->given_inputs = arena_take(arena, rows * layers->inputs * sizeof(double));
    workspace->given_targets = arena_take(arena, rows * outputs * sizeof(double));

    Stage stage = {.outputs = arena_take_rows(arena, k, (Dims){rows, layers->inputs})};
    for (size_t i = 0; i < layer_count; i++) {
        const Layer *layer = &layers[i];
        Dims shape = {rows, layer->outputs};
        ActivationId activation = layer->activation.id;
        bool needs_sums = workspace->keeps_sums || i + 1 == layer_count ||
                          activation_facts[activation].slope_needs_sums;
        stage.inputs = stage.outputs;
        stage.input_deltas = stage.deltas;
        stage.sums = stage.outputs = arena_take_rows(arena, k, shape);
        if (needs_sums && activation != ACTIVATION_linear)
            stage.sums = arena_take_rows(arena, k, shape);
        stage.deltas = arena_take_rows(arena, k, shape);
        size_t memo_bytes = layer->memo_columns * k->size;
        stage.memo = (View){arena_take(arena, round_up(rows, ROW_GRAIN) * memo_bytes), memo_bytes};
        if (arena->base) workspace->stages[i] = stage;
    }
}
