#include "binding/data/thinning.h"

#include <math.h>

Extent thinning_bounds(const Tensor *tensor, bool is_log) {
    Extent extent = {INFINITY, -INFINITY, false};
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        double value = number_get(tensor->data, tensor->dtype, i);
        if (!isfinite(value) || (is_log && value <= 0)) continue;
        if (value < extent.lowest) extent.lowest = value;
        if (value > extent.highest) extent.highest = value;
    }
    return extent;
}

// A line may leave the picture, and is cut later. Halves keep the widest ranges from overflowing.
static double place(const Axis *axis, double value) {
    constexpr double FAR = 1e9;
    double along = axis->is_log ? log10(value) : value;
    double share = (along / 2 - axis->low / 2) / (axis->high / 2 - axis->low / 2);
    return isfinite(along) && !isnan(share) ? fmin(fmax(share, -FAR), FAR) * axis->pixels : NAN;
}

// All that lies off one side counts as one column.
static int column_of(const Series *series, Point point) {
    return (int)floor(fmin(fmax(point.x, -1), series->across.pixels + 1));
}

static bool is_inside(const Series *series, Point point) {
    return point.x >= 0 && point.x <= series->across.pixels && point.y >= 0 &&
           point.y <= series->up.pixels;
}

static Point point_at(const Series *series, size_t i) {
    double x = series->x ? number_get(series->x->data, series->x->dtype, i) : (double)i + 1;
    Point point = {place(&series->across, x),
                   place(&series->up, number_get(series->y->data, series->y->dtype, i))};
    return isnan(point.x + point.y) ? (Point){NAN, NAN} : point;
}

size_t thinning_line(const Series *series, Point *kept, size_t room) {
    size_t count = 0, total = tensor_count(series->y);
    for (size_t i = 0; i < total;) {
        Point first = point_at(series, i++), lowest = first, highest = first, last = first;
        for (; i < total; i++) {
            Point next = point_at(series, i);
            if (isnan(first.x) != isnan(next.x) ||
                column_of(series, next) != column_of(series, first))
                break;
            last = next;
            if (next.y < lowest.y) lowest = next;
            if (next.y > highest.y) highest = next;
        }
        if (count + 4 > room) return room + 1;
        kept[count++] = first;
        const Point rest[] = {first.y < last.y ? lowest : highest,
                              first.y < last.y ? highest : lowest, last};
        for (int j = 0; j < 3 && !isnan(first.x); j++)
            if (rest[j].y != kept[count - 1].y || fabs(rest[j].x - kept[count - 1].x) > 1)
                kept[count++] = rest[j];
    }
    return count;
}

size_t thinning_points(const Series *series, Point *kept, size_t room, char *seen) {
    size_t count = 0, width = (size_t)series->across.pixels + 1;
    for (size_t i = 0; i < tensor_count(series->y) && count < room; i++) {
        Point point = point_at(series, i);
        if (!is_inside(series, point)) continue;
        char *pixel = &seen[(size_t)lround(point.y) * width + (size_t)lround(point.x)];
        if (!*pixel) kept[count++] = point;
        *pixel = 1;
    }
    return count;
}
