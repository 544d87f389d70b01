#include "train/network.h"

void network_forget_moments(Network *network) {
    if (network->moment_count)
        memset(network->moments, 0, network->moment_count * network->program.bytes);
    optimizer_set_steps(&network->optimizer, 0);
    guard_restart(&network->guard);
}

void network_note_edit(Network *network) {
    program_note_change(&network->program);
    guard_reset(&network->guard);
}

void network_initialise(Network *network) {
    Random random = random_stream(network->seed, FOR_WEIGHTS, 0);
    program_initialise(&network->program, &random);
    network->epochs = network->epoch_rows = 0;
    network_note_edit(network);
    network_forget_moments(network);
}

void network_blend(Network *network, const Program *twin, double share) {
    const Program *program = &network->program;
    for (size_t i = 0; i < program->parameters.count; i++) {
        const Node *parameter = program->parameters.nodes[i];
        if (!parameter->is_frozen)
            program->kernels->approach(parameter->value.data, twin->block + parameter->offset,
                                       share, parameter->bytes / program->kernels->size);
    }
    network_note_edit(network);
}
