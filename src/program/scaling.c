#include "program/scaling.h"

#include <math.h>
#include <string.h>

#include "tensor/numbers.h"

static inline double unbounded(const InputRule *rule, double z) {
    return rule->kind == INPUT_LOG ? copysign(log(1 + fabs(z)), z) : z;
}

static inline double input_of(const InputRule *rule, double value) {
    double z = (value - rule->offset) * rule->factor;
    if (rule->kind == INPUT_MISSING) return 0;
    if (rule->kind == INPUT_CYCLE) return sin(2 * M_PI * (z - floor(z)));
    z = unbounded(rule, z);
    if (z > rule->high) return rule->high + 1 - 1 / (1 + (z - rule->high));
    if (z < rule->low) return rule->low - 1 + 1 / (1 + (rule->low - z));
    return z;
}

double scaling_slope(const InputRule *rule, double value) {
    double z = (value - rule->offset) * rule->factor;
    if (isnan(z) || rule->kind > INPUT_CYCLE) return 0;
    if (rule->kind == INPUT_CYCLE) return 2 * M_PI * rule->factor * cos(2 * M_PI * (z - floor(z)));
    double y = unbounded(rule, z), bend = 1 + fmax(fmax(y - rule->high, rule->low - y), 0);
    return rule->factor / (rule->kind == INPUT_LOG ? 1 + fabs(z) : 1) / (bend * bend);
}

// The input for a category, or `end` if it has none.
static size_t find_category(const InputRule *rules, size_t first, size_t end, double value) {
    size_t count = end - first - (rules[end - 1].kind == INPUT_MISSING);
    for (; count > 1; count -= count / 2)
        first += rules[first + count / 2].offset <= value ? count / 2 : 0;
    return rules[first].offset == value ? first : end;
}

void scaling_encode(const Scaling *scaling, char *to, Dtype dtype, const Source *source,
                    size_t row) {
    const InputRule *rules = scaling->rules;
    const Source from = {view_from_row(source->view, row), source->columns, source->dtype};
    for (size_t column = 0; column < from.columns; column++) {
        double value = source_get(&from, 0, column);
        size_t first = scaling->starts[column], end = scaling->starts[column + 1];
        bool has_categories = rules[first].kind == INPUT_CATEGORY;
        size_t hot = has_categories ? find_category(rules, first, end, value) : first;
        if (isnan(value) || hot == end) {
            for (size_t i = first; i < end; i++) number_set(to, dtype, i, rules[i].fill);
        } else if (has_categories) {
            memset(to + first * dtype_size(dtype), 0, (end - first) * dtype_size(dtype));
            number_set(to, dtype, hot, rules[hot].factor);
        } else {
            for (size_t i = first; i < end; i++)
                number_set(to, dtype, i, input_of(&rules[i], value));
        }
    }
}

void scaling_scale_target(const Scaling *scaling, char *to, Dtype dtype, const Source *source,
                          size_t row) {
    for (size_t i = 0; i < source->columns; i++)
        number_set(to, dtype, i,
                   (source_get(source, row, i) - scaling->centers[i]) / scaling->spreads[i]);
}

void scaling_scale_gradient(const Scaling *scaling, char *to, Dtype dtype, const Source *source,
                            size_t row) {
    for (size_t i = 0; i < source->columns; i++)
        number_set(to, dtype, i, source_get(source, row, i) * scaling->spreads[i]);
}

static bool are_same(const void *a, const void *b, size_t bytes) {
    return a == b || (a && b && memcmp(a, b, bytes) == 0);
}

bool scaling_equal(const Scaling *a, const Scaling *b, size_t outputs) {
    if (!a || !b) return a == b;
    return a->inputs == b->inputs && are_same(a->rules, b->rules, a->inputs * sizeof *a->rules) &&
           are_same(a->centers, b->centers, outputs * sizeof(double)) &&
           are_same(a->spreads, b->spreads, outputs * sizeof(double));
}
