#include "train/network.h"

#include <string.h>

#include "tensor/numbers.h"

void network_plan(Network *network) {
    enum { WORK_OF_ACTIVATING = 8 };
    size_t width = network->inputs;
    network->count = network->bytes = network->work = 0;
    network->has_custom = network->has_dropout = false;
    for (size_t i = 0; i < network->layer_count; i++) {
        Layer *layer = &network->layers[i];
        layer->kernels = network->kernels;
        layer->inputs = width;
        layer->number = i;
        layer->first = network->count;
        layer->offset = network->bytes;
        layer->calls_back = layer->activation.id == ACTIVATION_CUSTOM;
        layer->kind->plan(layer);
        width = layer->outputs;
        network->count += layer->count;
        network->bytes += layer->bytes;
        network->work +=
            layer->work + WORK_OF_ACTIVATING * divide_up(width, network->kernels->lanes);
        network->has_custom |= layer->calls_back;
        network->has_dropout |= layer->rate > 0;
    }
    network->outputs = width;
}

void network_attach(Network *network, char *parameters) {
    network->parameters = parameters;
    for (size_t i = 0; i < network->layer_count; i++)
        network->layers[i].parameters = parameters + network->layers[i].offset;
}

void network_forget_moments(Network *network) {
    if (network->moment_count) memset(network->moments, 0, network->moment_count * network->bytes);
    optimizer_set_steps(&network->optimizer, 0);
    guard_restart(&network->guard);
}

void network_initialise(Network *network) {
    Random random = random_stream(network->seed, FOR_WEIGHTS, 0);
    memset(network->parameters, 0, network->bytes);
    for (size_t i = 0; i < network->layer_count; i++) {
        const Layer *layer = &network->layers[i];
        if (layer->count) layer->kind->initialise(layer, &random);
    }
    network->epochs = 0;
    guard_reset(&network->guard);
    network_forget_moments(network);
}

size_t network_block_rows(const Network *network) {
    enum { FEWEST_ROWS = 256, MOST_ROWS = 4096, MOST_BYTES = 64 << 20 };
    size_t columns = network->inputs;
    for (size_t i = 0; i < network->layer_count; i++)
        columns += 3 * network->layers[i].outputs + network->layers[i].memo_columns;
    size_t affordable = MOST_BYTES / (columns * network->kernels->size) + 1;
    // A small network needs more rows to make a share that is worth a thread.
    size_t share =
        smaller(larger(FEWEST_ROWS, (size_t)2 * WORK_PER_THREAD / network->work), MOST_ROWS);
    return round_up(smaller(share * network->team->threads, affordable), ROW_GRAIN);
}

Run network_locate(const Network *network, size_t parameter) {
    size_t low = 0, high = network->layer_count - 1;
    while (low < high) { // the last layer that starts at or before the parameter
        size_t middle = (low + high + 1) / 2;
        if (network->layers[middle].first <= parameter)
            low = middle;
        else
            high = middle - 1;
    }
    const Layer *layer = &network->layers[low];
    Run run = layer->kind->locate(layer, parameter - layer->first);
    run.offset += layer->offset;
    return run;
}

void network_read(const Network *network, const char *block, size_t first, size_t count,
                  char *numbers, Dtype dtype) {
    const Kernels *k = network->kernels;
    for (size_t done = 0; done < count;) {
        Run run = network_locate(network, first + done);
        size_t length = smaller(run.count, count - done);
        if (run.step == k->size && dtype == k->dtype)
            memcpy(numbers + done * k->size, block + run.offset, length * k->size);
        else
            for (size_t i = 0; i < length; i++)
                number_set(numbers, dtype, done + i,
                           number_get(block + run.offset + i * run.step, k->dtype, 0));
        done += length;
    }
}

void network_write(const Network *network, char *block, size_t first, size_t count,
                   const char *numbers, Dtype dtype) {
    const Kernels *k = network->kernels;
    for (size_t done = 0; done < count;) {
        Run run = network_locate(network, first + done);
        size_t length = smaller(run.count, count - done);
        if (run.step == k->size)
            k->convert(block + run.offset, numbers + done * dtype_size(dtype), dtype, length);
        else
            for (size_t i = 0; i < length; i++)
                number_set(block + run.offset + i * run.step, k->dtype, 0,
                           number_get(numbers, dtype, done + i));
        done += length;
    }
}
