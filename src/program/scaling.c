#include "program/scaling.h"

#include <math.h>

#include "tensor/numbers.h"

void scaling_encode(const Scaling *scaling, char *to, Dtype dtype, const Source *source,
                    size_t row) {
    const Scaling s = *scaling;
    const char *from = view_row(source->view, row);
    Dtype source_dtype = source->dtype;
    for (size_t column = 0, input = 0; column < s.columns; column++) {
        double value = number_get(from, source_dtype, column), categories = s.categories[column];
        if (categories == 0) {
            number_set(to, dtype, input,
                       isnan(value) ? s.fills[input]
                                    : (value - s.offsets[input]) * s.factors[input]);
            input++;
            continue;
        }
        size_t count = (size_t)(int64_t)categories,
               hot = value >= 1 && value <= categories ? (size_t)(int64_t)value : 0;
        bool is_known = hot > 0 && (double)hot == value;
        for (size_t category = 1; category <= count; category++, input++)
            number_set(to, dtype, input, is_known ? category == hot : s.fills[input]);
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
