// The rows of a replay buffer. Each part of an experience has a tensor, and these form a ring with
// one spare row, so that an experience that is refused half-way overwrites nothing.
#include <math.h>

#include "binding/data/rows.h"

static const Tensor *part_of(lua_State *L, int number) {
    lua_rawgeti(L, 1, number);
    const Tensor *part = check_tensor(L, -1);
    lua_pop(L, 1);
    return part;
}

// remember(parts, row, ...) writes each further argument into that row of its part.
static int core_remember(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    for (int index = 3, top = lua_gettop(L); index <= top; index++) {
        const Tensor *part = part_of(L, index - 2);
        char *to = view_row(tensor_view(part), check_count(L, 2, "the row", 1, part->rows) - 1);
        if (lua_isboolean(L, index)) {
            lua_pushinteger(L, lua_toboolean(L, index));
            lua_replace(L, index);
        }
        Rows rows = rows_measure(L, index, "a part of an experience");
        if (rows.rows * rows.columns != part->columns)
            fail(L,
                 "part %d of the experience must have as many numbers as the first time: %zu, not "
                 "%zu",
                 index - 2, part->columns, rows.rows * rows.columns);
        rows_read(L, &rows, 0, rows.rows, to, part->dtype);
        for (size_t column = 0; column < part->columns; column++)
            if (!isfinite(number_get(to, part->dtype, column)))
                fail(L, "part %d of the experience holds NaN or infinity", index - 2);
    }
    return 0;
}

// recall(parts, oldest, stored, count) -> the same random rows of each part
static int core_recall(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t oldest = check_count(L, 2, "the oldest row", 1, MOST_ROWS) - 1;
    size_t stored = check_count(L, 3, "the rows stored", 1, MOST_ROWS);
    size_t count = check_count(L, 4, "the number of experiences", 1, MOST_ROWS);
    int parts = (int)lua_rawlen(L, 1);
    luaL_checkstack(L, parts + LUA_MINSTACK, nullptr);
    lua_settop(L, 1);
    // All are made before any is drawn, since a finalizer could move the generator.
    for (int number = 1; number <= parts; number++) {
        const Tensor *part = part_of(L, number);
        push_tensor(L, count, part->columns, part->dtype);
    }
    Random random = engine_of(L)->random;
    for (int number = 1; number <= parts; number++) {
        const Tensor *part = part_of(L, number);
        View to = tensor_view(check_tensor(L, 1 + number));
        random = engine_of(L)->random;
        for (size_t row = 0; row < count; row++) {
            size_t drawn = (oldest + random_below(&random, stored)) % part->rows;
            memcpy(view_row(to, row), view_row(tensor_view(part), drawn), to.stride);
        }
    }
    engine_of(L)->random = random;
    return parts;
}

const luaL_Reg replay_functions[] = {
    {"remember", core_remember}, {"recall", core_recall}, {nullptr, nullptr}};
