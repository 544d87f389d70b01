#include "host/memory.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "binding/module.h"

// Touching fresh pages is much of a short script's time. So freed memory is kept, and past what the
// smallest scripts need, the heap starts in large pages.
void memory_prepare() {
#if defined(__GLIBC__)
    enum { MEGABYTE = 1 << 20, FIRST_BYTES = 32 * MEGABYTE };
    mallopt(M_MMAP_THRESHOLD, FIRST_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * FIRST_BYTES);
    char *start = (char *)sbrk(0) + LARGE_PAGE;
    void *volatile grown = malloc(FIRST_BYTES - MEGABYTE);
    free(grown);
    char *end = sbrk(0);
    if (start < end) prefer_large_pages(start, (size_t)(end - start));
#endif
}

// The collector frees rows by the thousand, which overflows malloc's own lists. So small blocks
// wait here for their next use, by size. The sanitizers must see each one freed.
#if defined(NNLUA_POISON)
enum { MOST_SPARES = 0 };
#else
enum { MOST_SPARES = 2048 };
#endif
enum { STEP = 8, SMALL = 256 };

typedef struct Spare {
    struct Spare *next;
} Spare;

static struct {
    Spare *first;
    size_t count;
} spares[SMALL / STEP + 1];

static bool is_small(size_t size) {
    return size > 0 && size <= SMALL && size % STEP == 0;
}

void *memory_allocate(void *, void *block, size_t old_size, size_t size) {
    if (!block) {
        Spare *spare = is_small(size) ? spares[size / STEP].first : nullptr;
        if (!spare) return size ? malloc(size) : nullptr;
        spares[size / STEP].first = spare->next, spares[size / STEP].count--;
        return spare;
    }
    if (size) return realloc(block, size);
    if (!is_small(old_size) || spares[old_size / STEP].count == MOST_SPARES) {
        free(block);
        return nullptr;
    }
    *(Spare *)block = (Spare){spares[old_size / STEP].first};
    spares[old_size / STEP].first = block, spares[old_size / STEP].count++;
    return nullptr;
}
