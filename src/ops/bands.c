#include "ops/bands.h"

static View from_line(View image, Dims extent, size_t line) {
    return view_from_row(image, line * extent.columns);
}

// `held` is the lines of its input that the window has, and then the same for those before it.
// Each band starts on an even line, as Winograd's squares do, so the bits are a whole image's.
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_IN_BANDS deep
static void fill(const Node *node, const Slice *slice, Range lines, View to, Range *held) {
    const Geometry *g = node->tables;
    View window = value_of(node->inputs[0], slice);
    Range needed = geometry_lines_under(g, lines);
    if (node->bands_before > 0) {
        size_t first = smaller(needed.first, held->end);
        Range more = {held->end, smaller(round_up(needed.end, 2), g->image.rows)};
        memmove(window.data, from_line(window, g->image, first - held->first).data,
                (held->end - first) * g->image.columns * window.stride);
        if (more.first < more.end)
            fill(giver_of(node), slice, more, from_line(window, g->image, more.first - first),
                 held + 1);
        *held = (Range){first, more.end};
    }
    Geometry band = geometry_of_band(g, lines);
    convolution_fill(node, slice, &band, from_line(window, g->image, needed.first - held->first),
                     to);
}

// Lines of the last result. A band must be worth waking the threads, and moving its last lines.
static size_t lines_at_once(const Node *last) {
    enum { BYTES = 768 * 1024, FEWEST = 4 };
    size_t most = 1, lines = last->shape.sizes[0];
    for (const Node *node = last; node->bands_before > 0;) {
        node = giver_of(node);
        most = larger(most, node->positions * node->value.stride);
    }
    return round_up(larger(lines * BYTES / most, FEWEST), 2);
}

void bands_forward(const Node *last, const Slice *slice, View to) {
    Range held[MOST_IN_BANDS + 1] = {};
    Dims extent = extent_of(&last->shape);
    size_t step = lines_at_once(last);
    for (size_t line = 0; line < extent.rows; line += step)
        fill(last, slice, (Range){line, smaller(line + step, extent.rows)},
             from_line(to, extent, line), held);
}
