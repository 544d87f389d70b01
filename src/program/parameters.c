// A program's parameters, as one list of numbers in the order of their recording.
#include "ops/shared.h"
#include "ops/wiring.h"
#include "program/program.h"

static void draw(const Node *parameter, Random *random) {
    const Kernels *k = parameter->kernels;
    size_t fan_in = setting_up_to(parameter, 1, SIZE_MAX / 4);
    size_t fan_out = setting_up_to(parameter, 2, SIZE_MAX / 4);
    if (!fan_in) fan_in = parameter->shape.rank > 1 ? parameter->positions : parameter->channels;
    Init init = init_for_fan(parameter->init, fan_in, fan_out ? fan_out : parameter->channels);
    for (size_t number = 0; number < parameter->positions * parameter->channels;) {
        Run run = shared_locate(parameter, number);
        for (size_t i = 0; i < run.count; i++, number++)
            number_set(parameter->value.data + run.offset + i * run.step, k->dtype, 0,
                       init_draw(init, random));
    }
}

void program_initialise(const Program *program, Random *random) {
    for (size_t i = 0; i < program->parameters.count; i++) {
        const Node *parameter = program->parameters.nodes[i];
        const Tensor *numbers = parameter->numbers;
        if (parameter->is_frozen) continue;
        memset(parameter->value.data, 0, parameter->bytes);
        if (numbers)
            shared_write(parameter, parameter->value.data, 0, tensor_count(numbers), numbers->data,
                         numbers->dtype);
        else if (parameter->graph)
            graph_initialise(parameter, random);
        else if (parameter->init.kind != INIT_NONE)
            draw(parameter, random);
    }
}

// The parameter that holds a number, and how many of `count` numbers from there on it has.
static const Node *find(const Program *program, size_t number, size_t *count) {
    size_t low = 0, high = program->parameters.count - 1;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (program->parameters.nodes[middle]->first <= number)
            low = middle;
        else
            high = middle - 1;
    }
    const Node *found = program->parameters.nodes[low];
    *count = smaller(*count, found->first + found->positions * found->channels - number);
    return found;
}

void program_read(const Program *program, const char *block, size_t first, size_t count,
                  char *numbers, Dtype dtype) {
    for (size_t done = 0, length = count; done < count; done += length, length = count - done) {
        const Node *parameter = find(program, first + done, &length);
        shared_read(parameter, block + parameter->offset, first + done - parameter->first, length,
                    numbers + done * dtype_size(dtype), dtype);
    }
}

void program_write(const Program *program, char *block, size_t first, size_t count,
                   const char *numbers, Dtype dtype) {
    for (size_t done = 0, length = count; done < count; done += length, length = count - done) {
        const Node *parameter = find(program, first + done, &length);
        shared_write(parameter, block + parameter->offset, first + done - parameter->first, length,
                     numbers + done * dtype_size(dtype), dtype);
    }
}

bool program_is_twin(const Program *one, const Program *other) {
    if (one->kernels != other->kernels || one->parameters.count != other->parameters.count)
        return false;
    for (size_t i = 0; i < one->parameters.count; i++) {
        const Node *a = one->parameters.nodes[i], *b = other->parameters.nodes[i];
        if (!shapes_equal(&a->shape, &b->shape) || a->layout != b->layout) return false;
        if (a->places != b->places &&
            memcmp(a->places, b->places, a->channels * sizeof *a->places) != 0)
            return false;
    }
    return true;
}
