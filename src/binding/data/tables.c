// Work on whole columns of a table of cells.
#include <math.h>

#include "binding/data/rows.h"
#include "io/cells.h"
#include "tensor/statistics.h"

// Pushes the map of a {place, map} in the list at index 2, and gives the place, from 0.
static size_t push_pick(lua_State *L, const Tensor *cells, size_t pick) {
    luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)pick + 1) == LUA_TTABLE, 2, "a list of picks");
    lua_rawgeti(L, -1, 1);
    size_t place = check_count(L, -1, "a column", 1, cells->columns) - 1;
    lua_rawgeti(L, -2, 2);
    lua_replace(L, -3);
    lua_pop(L, 1);
    return place;
}

static double map_cell(lua_State *L, int map, double cell) {
    lua_pushnumber(L, cell);
    double value = lua_rawget(L, map) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
    return value;
}

// project(cells, {{place, map}, ...}) -> those columns. A map turns a cell into a number, or NaN.
static int core_project(lua_State *L) {
    enum { ROWS_AT_ONCE = 256 }; // so that their cells stay in the cache from column to column
    const Tensor *cells = check_tensor(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    const Tensor *result = push_tensor(L, cells->rows, larger(lua_rawlen(L, 2), 1), DTYPE_FLOAT64);
    for (size_t first = 0; first < cells->rows; first += ROWS_AT_ONCE)
        for (size_t pick = 0; pick < result->columns; pick++, lua_pop(L, 1)) {
            size_t place = push_pick(L, cells, pick);
            int map = lua_istable(L, -1) ? lua_gettop(L) : 0;
            for (size_t row = first; row < smaller(first + ROWS_AT_ONCE, cells->rows); row++) {
                double cell = tensor_get(cells, row, place);
                tensor_set(result, row, pick, map ? map_cell(L, map, cell) : cell);
            }
        }
    return 1;
}

// column_list(cells, {{place, map}}, first, count, as_text) -> a list of cells, through the map if
// there is one. A missing cell is NaN, or as text empty.
static int core_column_list(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t first = check_count(L, 3, "the first row", 1, cells->rows) - 1;
    size_t count =
        check_count(L, 4, "the number of rows", 1, smaller(cells->rows - first, INT_MAX));
    bool as_text = lua_toboolean(L, 5);
    size_t place = push_pick(L, cells, 0);
    int map = lua_istable(L, -1) ? lua_gettop(L) : 0;
    lua_createtable(L, (int)count, 0);
    for (size_t row = 0; row < count; row++) {
        double value = tensor_get(cells, first + row, place);
        char text[NUMBER_TEXT_SIZE];
        if (as_text && (!map || isnan(value)))
            lua_pushlstring(L, text, isnan(value) ? 0 : cell_write_number(text, value, false));
        else
            lua_pushnumber(L, value);
        if (map && !isnan(value)) lua_rawget(L, map);
        lua_rawseti(L, -2, (lua_Integer)row + 1);
    }
    return 1;
}

// find_cell(cells, place, value) -> the first row that holds the value there, which may be NaN
static int core_find_cell(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1;
    double wanted = luaL_checknumber(L, 3);
    for (size_t row = 0; row < cells->rows; row++) {
        double value = tensor_get(cells, row, place);
        if (value != wanted && !(isnan(value) && isnan(wanted))) continue;
        lua_pushinteger(L, (lua_Integer)row + 1);
        return 1;
    }
    return 0;
}

// recode(cells, place, map) turns each cell of a column into a number, or NaN, in place.
static int core_recode(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1;
    luaL_checktype(L, 3, LUA_TTABLE);
    for (size_t row = 0; row < cells->rows; row++)
        tensor_set(cells, row, place, map_cell(L, 3, tensor_get(cells, row, place)));
    return 0;
}

// count_codes(cells, place, codes) -> a list of how often each code occurs
static int core_count_codes(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1;
    size_t codes = check_count(L, 3, "the number of codes", 0, INT_MAX),
           bytes = codes * sizeof codes;
    size_t *counts = memset(push_storage(L, 0, bytes, 0), 0, bytes);
    for (size_t row = 0; row < cells->rows; row++) {
        double code = tensor_get(cells, row, place);
        if (code >= 1 && code <= (double)codes) counts[(size_t)code - 1]++;
    }
    lua_createtable(L, (int)codes, 0);
    for (size_t code = 0; code < codes; code++) {
        lua_pushinteger(L, (lua_Integer)counts[code]);
        lua_rawseti(L, -2, (lua_Integer)code + 1);
    }
    return 1;
}

// count_steps(cells, place) -> how many rows hold one more than the row before, and how many more.
// It gives up where a quarter of them do not rise.
static int core_count_steps(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1;
    lua_Integer steps = 0, rises = 0;
    for (size_t row = 1; row < cells->rows && 4 * (size_t)rises + 100 > 3 * row; row++) {
        double change = tensor_get(cells, row, place) - tensor_get(cells, row - 1, place);
        steps += change == 1, rises += change > 0;
    }
    lua_pushinteger(L, steps);
    lua_pushinteger(L, rises);
    return 2;
}

// column_sums(cells, first, last) -> for each column, a row of ColumnSums over those rows
static int core_column_sums(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t first = check_count(L, 2, "the first row", 1, cells->rows);
    size_t last = check_count(L, 3, "the last row", first, cells->rows);
    luaL_argcheck(L, cells->dtype == DTYPE_FLOAT64, 1, "cells");
    Tensor part = tensor_rows(cells, first - 1, last - first + 1);
    const Tensor *sums =
        push_zeros(L, cells->columns, sizeof(ColumnSums) / sizeof(double), DTYPE_FLOAT64);
    statistics_sums(&part, (ColumnSums *)sums->data);
    return 1;
}

static bool is_complete(const Tensor *table, size_t row) {
    for (size_t column = 0; column < table->columns; column++)
        if (isnan(tensor_get(table, row, column))) return false;
    return true;
}

// complete_rows(tensor) -> how many rows have no NaN, and if those are only some, their numbers
static int core_complete_rows(lua_State *L) {
    const Tensor *table = check_tensor(L, 1);
    size_t count = 0;
    for (size_t row = 0; row < table->rows; row++) count += is_complete(table, row);
    lua_pushinteger(L, (lua_Integer)count);
    if (count == 0 || count == table->rows) return 1;
    const Tensor *numbers = push_tensor(L, count, 1, DTYPE_FLOAT64);
    for (size_t row = 0, done = 0; row < table->rows && done < count; row++)
        if (is_complete(table, row)) tensor_set(numbers, done++, 0, (double)row + 1);
    return 2;
}

// quartiles(tensor, place, most_rows) -> a table of that column's Quartiles, or nothing if it is
// empty
static int core_quartiles(lua_State *L) {
    const Tensor *table = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, table->columns) - 1;
    size_t sample = smaller(check_count(L, 3, "the most rows", 1, MOST_ROWS), table->rows);
    Quartiles found;
    double *room = (double *)push_storage(L, 0, sample * sizeof *room, 0);
    if (!statistics_quartiles(table, place, room, sample, &found)) return 0;
    push_record(
        L, (const char *[]){"lower", "median", "upper", "spread", "low", "high", "wild", nullptr},
        (double[]){found.lower, found.median, found.upper, found.spread, found.low, found.high,
                   found.wild});
    return 1;
}

// blank(cells, place, set) makes the cells of a column that are in the set missing, in place.
static int core_blank(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1;
    luaL_checktype(L, 3, LUA_TTABLE);
    for (size_t row = 0; row < cells->rows; row++, lua_pop(L, 1)) {
        lua_pushnumber(L, tensor_get(cells, row, place));
        if (lua_rawget(L, 3) != LUA_TNIL) tensor_set(cells, row, place, NAN);
    }
    return 0;
}

// set_column(cells, place, column) overwrites one column, in place.
static int core_set_column(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1), *column = check_tensor(L, 3);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1;
    luaL_argcheck(L, column->rows == cells->rows && cells->dtype != DTYPE_PIXEL, 3, "a column");
    for (size_t row = 0; row < cells->rows; row++)
        tensor_set(cells, row, place, tensor_get(column, row, 0));
    return 0;
}

// statistics(tensor) -> a row of ColumnFacts for each column
static int core_statistics(lua_State *L) {
    const Tensor *table = check_tensor(L, 1);
    statistics_of(table, (ColumnFacts *)push_tensor(
                             L, table->columns, sizeof(ColumnFacts) / sizeof(double), DTYPE_FLOAT64)
                             ->data);
    return 1;
}

const luaL_Reg table_functions[] = {
    {"project", core_project},
    {"column_list", core_column_list},
    {"find_cell", core_find_cell},
    {"recode", core_recode},
    {"count_codes", core_count_codes},
    {"count_steps", core_count_steps},
    {"column_sums", core_column_sums},
    {"complete_rows", core_complete_rows},
    {"statistics", core_statistics},
    {"quartiles", core_quartiles},
    {"blank", core_blank},
    {"set_column", core_set_column},
    {nullptr, nullptr},
};
