#include "tensor/sampling.h"

#include <string.h>

// The k-th of a class's n rows belongs at k / n of the way. A counting sort puts it there.
void sampling_order(Random *random, const uint32_t *classes, size_t class_count, uint32_t *order,
                    size_t rows, Arena *arena) {
    uint32_t *shuffled = arena_take(arena, rows * sizeof *shuffled);
    uint32_t *places = arena_take(arena, rows * sizeof *places);
    uint32_t *starts = arena_take(arena, (rows + 1) * sizeof *starts);
    uint32_t *sizes = arena_take(arena, class_count * sizeof *sizes);
    uint32_t *seen = arena_take(arena, class_count * sizeof *seen);
    if (!arena->base) return;
    memset(arena->base, 0, arena->used);

    random_order(random, classes ? shuffled : order, rows);
    if (!classes) return;
    for (size_t row = 0; row < rows; row++) sizes[classes[row]]++;
    for (size_t i = 0; i < rows; i++) {
        uint32_t class = classes[shuffled[i]];
        double rank = seen[class] ? seen[class] + 0.5 : 0;
        seen[class]++;
        places[i] = (uint32_t)(rank * (double)rows / sizes[class]);
        starts[places[i] + 1]++;
    }
    for (size_t place = 1; place <= rows; place++) starts[place] += starts[place - 1];
    for (size_t i = 0; i < rows; i++) order[starts[places[i]]++] = shuffled[i];
}
