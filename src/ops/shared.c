#include "ops/shared.h"

size_t shared_bytes(const Node *node) {
    Panels m = panels_of(node);
    return m.rows * padded_bytes(node->kernels, m.columns);
}

Run shared_locate(const Node *node, size_t number) {
    size_t size = node->kernels->size, width = panel_width(node->kernels), stride = 0;
    if (node->layout == LAYOUT_WIRED) return (Run){node->places[number] * size, 0, 1};
    size_t row = number / node->channels, column = number % node->channels;
    size_t rest = node->channels - column;
    if (node->layout == LAYOUT_ROWS)
        return (Run){row * padded_bytes(node->kernels, node->channels) + column * size, size, rest};
    Panels m = panels_of(node);
    if (node->layout == LAYOUT_PANELS)
        return (Run){panels_offset(&m, row, column, &stride), size,
                     smaller(rest, width - column % width)};
    size_t offset = panels_offset(&m, column, row, &stride);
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

void shared_send_product(const Node *weights, Range rows, View left, View right, size_t depth,
                         Sink *sink) {
    enum { TERMS_IN_THE_CACHE = 96, MOST_AT_ONCE = 256 };
    const Kernels *k = weights->kernels;
    Panels m = panels_of(weights);
    bool adds = sink->adds || !weights->has_one_user;
    size_t at_once = depth > MOST_AT_ONCE ? TERMS_IN_THE_CACHE : depth;
    for (size_t column = 0; column < m.columns; column += panel_width(k))
        for (size_t row = rows.first; row < rows.end; row += PIECE_ROWS) {
            size_t stride = 0, offset = weights->offset + panels_offset(&m, row, column, &stride);
            size_t count = smaller(rows.end - row, PIECE_ROWS);
            char *to = sink_open(sink, offset, count * stride);
            if (!to) continue;
            for (size_t term = 0; term < depth; term += at_once) {
                size_t next = term + at_once;
                Ahead ahead[2] = {
                    {from_column(k, view_from_row(right, next), column), stride},
                    {from_column(k, view_from_row(left, next), row - rows.first), count * k->size}};
                k->multiply(
                    &(Product){.rows = count,
                               .columns = panel_columns(&m, column),
                               .depth = smaller(depth - term, at_once),
                               .a = {view_row(left, term) + (row - rows.first) * k->size, k->size},
                               .a_step = left.stride,
                               .b = from_column(k, view_from_row(right, term), column),
                               .c = {to, stride},
                               .start = {adds || term ? to : NULL, stride},
                               .ahead = next < depth ? ahead : NULL});
            }
            sink_close(sink, offset, count * stride);
        }
}
