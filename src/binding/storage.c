// Numbers live inside userdata.
#include <string.h>
#include <sys/mman.h>

#include "binding/binding.h"
#include "binding/module.h"

static char *aligned(char *address, size_t alignment) {
    return address + (round_up((uintptr_t)address, alignment) - (uintptr_t)address);
}

void prefer_large_pages(char *storage, size_t bytes) {
    char *start = aligned(storage, LARGE_PAGE);
    if (bytes >= (size_t)2 * LARGE_PAGE)
        madvise(start, (bytes - (size_t)(start - storage)) / LARGE_PAGE * LARGE_PAGE,
                MADV_HUGEPAGE);
}

char *push_storage(lua_State *L, size_t header, size_t bytes, int user_values) {
    // Even without a header, the first bytes must not look like one of our objects.
    size_t before = larger(header, sizeof(void *));
    char *block = lua_newuserdatauv(L, before + WIDEST_VECTOR + bytes + SLACK, user_values);
    char *storage = aligned(block + before, WIDEST_VECTOR);
    memset(block, 0, before);
    prefer_large_pages(storage, bytes);
#if defined(NNLUA_POISON)
    memset(storage, 0xff, smaller(bytes, (size_t)1 << 26)); // NaN spoils whatever reads it unset
#endif
    memset(storage + bytes, 0, SLACK);
    return storage;
}

void *mark_object(lua_State *L, const Type *type) {
    const Type **object = lua_touserdata(L, -1);
    *object = type;
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    lua_setmetatable(L, -2);
    return object;
}
