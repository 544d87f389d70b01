#include "ops/shared.h"

size_t shared_bytes(const Node *node) {
    Panels m = panels_of(node);
    return m.rows * padded_bytes(node->kernels, m.columns);
}

Run shared_locate(const Node *node, size_t number) {
    size_t size = node->kernels->size, width = panel_width(node->kernels), stride = 0;
    if (node->layout == LAYOUT_WIRED) return (Run){node->places[number] * size, 0, 1};
    if (node->channels == 1 && node->layout != LAYOUT_PANELS_BY_OUTPUT)
        return (Run){number * node_row_bytes(node), node_row_bytes(node), node->positions - number};
    size_t row = number / node->channels, column = number % node->channels;
    size_t rest = node->channels - column;
    if (node->layout == LAYOUT_ROWS)
        return (Run){row * node_row_bytes(node) + column * size, size, rest};
    Panels m = panels_of(node);
    if (node->layout == LAYOUT_PANELS)
        return (Run){panels_offset(&m, row, column, &stride), size,
                     smaller(rest, width - column % width)};
    size_t offset = panels_offset(&m, column, row, &stride);
    if (node->channels == 1)
        return (Run){offset, size, smaller(node->positions - row, width - row % width)};
    return (Run){offset, stride, rest};
}

void shared_read(const Node *node, const char *stored, size_t first, size_t count, char *numbers,
                 Dtype dtype) {
    const Kernels *k = node->kernels;
    for (size_t done = 0; done < count;) {
        Run run = shared_locate(node, first + done);
        size_t length = smaller(run.count, count - done);
        if (run.step == k->size && dtype == k->dtype)
            memcpy(numbers + done * k->size, stored + run.offset, length * k->size);
        else
            for (size_t i = 0; i < length; i++)
                number_set(numbers, dtype, done + i,
                           number_get(stored + run.offset + i * run.step, k->dtype, 0));
        done += length;
    }
}

void shared_write(const Node *node, char *stored, size_t first, size_t count, const char *numbers,
                  Dtype dtype) {
    const Kernels *k = node->kernels;
    for (size_t done = 0; done < count;) {
        Run run = shared_locate(node, first + done);
        size_t length = smaller(run.count, count - done);
        if (run.step == k->size)
            k->convert(stored + run.offset, numbers + done * dtype_size(dtype), dtype, length);
        else
            for (size_t i = 0; i < length; i++)
                number_set(stored + run.offset + i * run.step, k->dtype, 0,
                           number_get(numbers, dtype, done + i));
        done += length;
    }
}

void multiply_deep(const Kernels *k, const Product *whole) {
    Product part = *whole;
    for (size_t left = whole->depth; left > 0; left -= part.depth) {
        part.depth = smaller(left, DEPTH_BLOCK);
        View next_a = {part.a.data + part.depth * part.a_step, part.a_step};
        Ahead ahead = {part.depth,
                       {view_from_row(part.b, part.depth), next_a},
                       {part.c.stride, part.rows * k->size}};
        part.ahead = left > part.depth ? &ahead : nullptr;
        k->multiply(&part);
        part.a.data = next_a.data, part.b = ahead.rows[0], part.start = part.c;
    }
}
