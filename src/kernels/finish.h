// One vector of a Finish.
#ifndef NNLUA_KERNELS_FINISH_H
#define NNLUA_KERNELS_FINISH_H

#include "kernels/vector.h"

INLINE Vector column_of(const char *row, size_t v) {
    return load(row + v * VECTOR_BYTES);
}

typedef struct {
    Vector factor, level, lowest, highest;
} Finisher;

INLINE Finisher finisher_for(const Finish *finish, size_t v) {
    Vector lowest = splat(finish->rectifies ? 0 : -INFINITY);
    Vector highest = splat(finish->ceiling > 0 ? (Real)finish->ceiling : INFINITY);
    if (!finish->factors) return (Finisher){splat(1), splat(0), lowest, highest};
    return (Finisher){column_of(finish->factors, v), column_of(finish->levels, v), lowest, highest};
}

INLINE Vector finished(Finisher finisher, Vector sum) {
    Vector y = multiply_add(sum, finisher.factor, finisher.level);
    return at_most(at_least(y, finisher.lowest), finisher.highest);
}

#endif
