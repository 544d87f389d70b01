#include "ops/patches.h"

enum { MOST_STEP = 1 << 16 };

static bool read_pair(const Node *node, size_t setting, double lowest, Dims *pair) {
    size_t numbers[2];
    for (size_t i = 0; i < 2; i++) {
        double value = node->settings[setting + i];
        if (!(value >= lowest && value <= MOST_STEP && value == floor(value))) return false;
        numbers[i] = (size_t)value;
    }
    *pair = (Dims){numbers[0], numbers[1]};
    return true;
}

static size_t bordered_length(size_t image, size_t border, size_t patches, size_t stride,
                              size_t span) {
    return larger(border + image, (patches - 1) * stride + span);
}

static bool both_are(Dims pair, size_t number) {
    return pair.rows == number && pair.columns == number;
}

const char *geometry_measure(Geometry *g, const Node *node, const Shape *image,
                             const Shape *patches, const size_t *kernel) {
    bool is_flat = image->rank == 2;
    *g = (Geometry){extent_of(image),
                    extent_of(patches),
                    {is_flat ? 1 : kernel[0], kernel[!is_flat]},
                    .channels = image->sizes[image->rank - 1]};
    if (!read_pair(node, STRIDE, 1, &g->stride) || !read_pair(node, DILATION, 1, &g->dilation) ||
        !read_pair(node, BORDER, 0, &g->border))
        return "strides, dilations and padding are whole numbers up to 65536";
    if (is_flat && g->border.rows > 0) return "a signal has no padding above it";
    g->bordered = (Dims){bordered_length(g->image.rows, g->border.rows, g->patches.rows,
                                         g->stride.rows, span_down(g)),
                         bordered_length(g->image.columns, g->border.columns, g->patches.columns,
                                         g->stride.columns,
                                         (g->kernel.columns - 1) * g->dilation.columns + 1)};
    double numbers = (double)g->bordered.rows * (double)g->bordered.columns * (double)g->channels;
    if (numbers > 1 << 26) return "with its padding, it would pass the limit of 2^26 numbers";
    g->has_border = g->bordered.rows > g->image.rows || g->bordered.columns > g->image.columns;
    g->is_pointwise =
        !g->has_border && both_are(g->kernel, 1) && area(g->patches) == area(g->image);
    bool is_three = both_are(g->kernel, 3) && both_are(g->dilation, 1) &&
                    larger(g->border.rows, g->border.columns) <= 2;
    g->is_three_by_three = is_three && both_are(g->stride, 1);
    g->is_halving = is_three && both_are(g->stride, 2);
    return nullptr;
}

static void fill_offsets(const Geometry *g, size_t tile, size_t terms_in_pixel, size_t size) {
    size_t line_bytes = g->bordered.columns * g->pixel_bytes, *next = g->row_offsets;
    for (size_t example = 0; example < tile; example++)
        for (size_t line = 0; line < g->patches.rows; line++)
            for (size_t column = 0; column < g->patches.columns; column++)
                *next++ = example * g->bytes + line * g->stride.rows * line_bytes +
                          column * g->stride.columns * g->pixel_bytes;
    next = g->term_offsets;
    for (size_t line = 0; line < g->kernel.rows; line++)
        for (size_t column = 0; column < g->kernel.columns; column++)
            for (size_t term = 0; term < terms_in_pixel; term++)
                *next++ = line * g->dilation.rows * line_bytes +
                          column * g->dilation.columns * g->pixel_bytes + term * size;
}

void geometry_carve(Geometry *g, const Kernels *k, bool by_channel, size_t tile, Arena *arena) {
    size_t terms_in_pixel = by_channel ? 1 : g->channels;
    g->pixel_bytes = by_channel ? padded_bytes(k, g->channels) : g->channels * k->size;
    if (g->is_pointwise) g->pixel_bytes = row_stride(k, g->channels); // so it needs no copy
    g->bytes = g->bordered.rows * g->bordered.columns * g->pixel_bytes;
    g->terms = g->kernel.rows * g->kernel.columns * terms_in_pixel;
    g->run = g->dilation.columns == 1 ? g->kernel.columns * terms_in_pixel : terms_in_pixel;
    g->row_offsets =
        arena_take(arena, tile * g->patches.rows * g->patches.columns * sizeof(size_t));
    g->term_offsets = arena_take(arena, g->terms * sizeof(size_t));
    if (arena->base) fill_offsets(g, tile, terms_in_pixel, k->size);
}

Range geometry_lines_under(const Geometry *g, Range lines) {
    size_t top = lines.first * g->stride.rows,
           bottom = (lines.end - 1) * g->stride.rows + span_down(g);
    return (Range){top - smaller(top, g->border.rows),
                   smaller(bottom - g->border.rows, g->image.rows)};
}

Geometry geometry_of_band(const Geometry *g, Range lines) {
    Range under = geometry_lines_under(g, lines);
    Geometry band = *g;
    band.image.rows = under.end - under.first, band.patches.rows = lines.end - lines.first;
    band.border.rows -= smaller(lines.first * g->stride.rows, g->border.rows);
    band.bordered.rows = (band.patches.rows - 1) * g->stride.rows + span_down(g);
    band.bytes = area(band.bordered) * g->pixel_bytes;
    return band;
}

// The lines of the kernel that meet the image; at least one.
static Range lines_within(const Geometry *g, size_t patch) {
    size_t top = patch / g->patches.columns % g->patches.rows * g->stride.rows,
           bottom = g->border.rows + g->image.rows;
    size_t first =
        smaller(divide_up(g->border.rows - smaller(top, g->border.rows), g->dilation.rows),
                g->kernel.rows - 1);
    size_t end =
        smaller(divide_up(bottom - smaller(top, bottom), g->dilation.rows), g->kernel.rows);
    return (Range){first, larger(end, first + 1)};
}

size_t geometry_next_rows(const Geometry *g, size_t first, size_t most, Range *terms) {
    enum { TALL = 5, LONG_LINE = 12, MANY_TERMS = 200 };
    *terms = (Range){0, g->terms};
    if (!g->has_border || g->kernel.rows < TALL || g->patches.columns < LONG_LINE ||
        g->terms < MANY_TERMS)
        return most;
    Range lines = lines_within(g, first);
    size_t rows = g->patches.columns - first % g->patches.columns,
           in_line = g->terms / g->kernel.rows;
    for (; rows < most; rows += g->patches.columns) {
        Range next = lines_within(g, first + rows);
        if (next.first != lines.first || next.end != lines.end) break;
    }
    *terms = (Range){lines.first * in_line, lines.end * in_line};
    return smaller(rows, most);
}

static View line_in(const Geometry *g, char *bordered, size_t example, size_t line) {
    size_t pixel = (g->border.rows + line) * g->bordered.columns + g->border.columns;
    return (View){bordered + example * g->bytes + pixel * g->pixel_bytes, g->pixel_bytes};
}

char *geometry_add_border(const Geometry *g, const Kernels *k, char *scratch, View images,
                          size_t count) {
    if (!g->has_border && images.stride == g->pixel_bytes) return images.data;
    char *written = scratch;
    size_t line_bytes = g->image.columns * g->pixel_bytes;
    for (size_t example = 0; example < count; example++)
        for (size_t line = 0; line < g->image.rows; line++) {
            View own = line_in(g, scratch, example, line);
            memset(written, 0, (size_t)(own.data - written));
            if (images.stride == g->pixel_bytes)
                memcpy(own.data, images.data, line_bytes);
            else
                k->unpad(own, images, (Dims){g->image.columns, g->pixel_bytes / k->size});
            written = own.data + line_bytes;
            images = view_from_row(images, g->image.columns);
        }
    memset(written, 0, (size_t)(scratch + count * g->bytes - written));
    return scratch;
}

void geometry_drop_border(const Geometry *g, const Kernels *k, View images, char *from,
                          size_t count) {
    for (size_t example = 0; example < count; example++)
        for (size_t line = 0; line < g->image.rows; line++) {
            k->gather(images, &(Source){line_in(g, from, example, line), g->channels, k->dtype},
                      nullptr, 0, g->image.columns);
            images = view_from_row(images, g->image.columns);
        }
}
