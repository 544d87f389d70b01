// The per-point work behind figures.
#include <string.h>

#include "binding/data/rows.h"
#include "binding/data/thinning.h"

enum { MOST_PIXELS = 4000 };

// bounds(tensor, is_log) -> lowest, highest
static int core_bounds(lua_State *L) {
    Extent extent = thinning_bounds(check_tensor(L, 1), lua_toboolean(L, 2));
    lua_pushnumber(L, extent.lowest);
    lua_pushnumber(L, extent.highest);
    return 2;
}

static Axis check_axis(lua_State *L, int table, int pixels) {
    luaL_checktype(L, table, LUA_TTABLE);
    return (Axis){number_field(L, table, "low"), number_field(L, table, "high"),
                  (double)check_count(L, pixels, "a figure's size", 1, MOST_PIXELS),
                  flag_field(L, table, "is_log")};
}

// thin(x, y, x axis, y axis, width, height, is_line) -> a list of {x, y} in pixels from the bottom
// left, or nil for a line that is too tangled to follow
static int core_thin(lua_State *L) {
    Series series = {test_tensor(L, 1), check_tensor(L, 2), check_axis(L, 3, 5),
                     check_axis(L, 4, 6)};
    luaL_argcheck(L, !series.x || tensor_count(series.x) == tensor_count(series.y), 1,
                  "another size");
    bool is_line = lua_toboolean(L, 7);
    size_t pixels = ((size_t)series.across.pixels + 1) * ((size_t)series.up.pixels + 1);
    size_t room =
        smaller(is_line ? (size_t)8 * MOST_PIXELS : pixels, 4 * tensor_count(series.y) + 4);
    char *seen = is_line ? nullptr : memset(push_storage(L, 0, pixels, 0), 0, pixels);
    Tensor *kept = push_tensor(L, room, 2, DTYPE_FLOAT64);
    size_t count = is_line ? thinning_line(&series, (Point *)kept->data, room)
                           : thinning_points(&series, (Point *)kept->data, room, seen);
    if (count > room) return 0;
    kept->rows = count;
    push_in_form(L, lua_gettop(L), FORM_NESTED);
    return 1;
}

// grid(x axis, y axis, columns, rows) -> the centre of each cell, row by row from the top
static int core_grid(lua_State *L) {
    Axis across = check_axis(L, 1, 3), up = check_axis(L, 2, 4);
    size_t columns = (size_t)across.pixels, rows = (size_t)up.pixels;
    const Tensor *grid = push_tensor(L, rows * columns, 2, DTYPE_FLOAT64);
    for (size_t row = 0, i = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++, i++) {
            tensor_set(grid, i, 0,
                       across.low +
                           (across.high - across.low) * ((double)column + 0.5) / across.pixels);
            tensor_set(grid, i, 1, up.high - (up.high - up.low) * ((double)row + 0.5) / up.pixels);
        }
    return 1;
}

const luaL_Reg plotting_functions[] = {
    {"bounds", core_bounds}, {"thin", core_thin}, {"grid", core_grid}, {nullptr, nullptr}};
