// Tables of cells: filling them from Lua rows, reading their columns, and writing them as text.
#include <math.h>
#include <string.h>

#include "binding/rows.h"
#include "binding/words.h"
#include "core/statistics.h"
#include "io/cells.h"

static Field check_field(lua_State *L) {
    Field field;
    field.text = luaL_checklstring(L, 1, &field.length);
    return field;
}

static int push_if(lua_State *L, bool found, double value) {
    if (found)
        lua_pushnumber(L, value);
    else
        lua_pushnil(L);
    return 1;
}

// parse_number(text, decimal mark) -> a number, NaN for a missing value, or nil
static int core_parse_number(lua_State *L) {
    Field field = check_field(L);
    double value = NAN;
    bool found = cell_is_missing(field) || cell_number(field, *luaL_checkstring(L, 2), &value);
    return push_if(L, found, value);
}

// parse_date(text, kind) -> days since 1970, or nil
static int core_parse_date(lua_State *L) {
    static const char *const kinds[] = {"date", "date_dmy", "date_mdy", NULL};
    double days = 0;
    bool found = cell_date(check_field(L), luaL_checkoption(L, 2, NULL, kinds), &days);
    return push_if(L, found, days);
}

// exact(number, is_float32) -> text that reads back as that number
static int core_exact(lua_State *L) {
    char text[NUMBER_TEXT_SIZE];
    lua_pushlstring(L, text, cell_write_number(text, luaL_checknumber(L, 1), lua_toboolean(L, 2)));
    return 1;
}

// literals(tensor, suffix) -> its numbers as floating-point constants, each followed by the suffix
// and a comma
static int core_literals(lua_State *L) {
    enum { IN_A_LINE = 6 };
    const Tensor *tensor = check_tensor(L, 1);
    const char *suffix = luaL_checkstring(L, 2);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        char text[NUMBER_TEXT_SIZE];
        cell_write_number(text, number_get(tensor->data, tensor->dtype, i),
                          tensor->dtype == DTYPE_FLOAT32);
        luaL_addstring(&buffer, i % IN_A_LINE ? " " : "\n    ");
        luaL_addstring(&buffer, text);
        luaL_addstring(&buffer, strpbrk(text, ".e") ? "" : ".0");
        luaL_addstring(&buffer, suffix);
        luaL_addchar(&buffer, ',');
    }
    luaL_pushresult(&buffer);
    return 1;
}

static void push_row(lua_State *L, size_t row) {
    if (lua_rawgeti(L, 1, (lua_Integer)row + 1) != LUA_TTABLE)
        fail(L, "row %zu is %s, not a table", row + 1, describe(L, -1));
}

// keys_of(rows) -> for each key of any row, whether all its values are numbers
static int core_keys_of(lua_State *L) {
    enum { KEYS = 2, ROW };
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    lua_newtable(L);
    for (size_t row = 0; row < lua_rawlen(L, 1); row++, lua_pop(L, 1)) {
        push_row(L, row);
        for (lua_pushnil(L); lua_next(L, ROW); lua_settop(L, ROW + 1)) {
            int type = lua_type(L, -1);
            bool is_number = type == LUA_TNUMBER && !isinf(lua_tonumber(L, -1));
            if (!is_number && type != LUA_TSTRING && type != LUA_TBOOLEAN)
                fail(L, "row %zu has %s at %s: a cell is a finite number, text or a boolean",
                     row + 1, describe(L, ROW + 2), describe(L, ROW + 1));
            lua_pushvalue(L, ROW + 1);
            if (lua_rawget(L, KEYS) != LUA_TNIL && is_number) continue;
            lua_pushvalue(L, ROW + 1);
            lua_pushboolean(L, is_number);
            lua_rawset(L, KEYS);
        }
    }
    return 1;
}

static bool is_missing(lua_State *L) {
    Field field = {0};
    if (lua_type(L, -1) == LUA_TSTRING) field.text = lua_tolstring(L, -1, &field.length);
    return field.text ? cell_is_missing(field) : lua_isnil(L, -1) || !lua_rawequal(L, -1, -1);
}

// cells_of(rows, keys, modes) -> cells and dictionaries, as read_csv gives them
static int core_cells_of(lua_State *L) {
    enum { KEYS = 2, MODES, CELLS, DICTIONARIES, ROW };
    size_t columns = 0;
    const char *modes = luaL_checklstring(L, MODES, &columns);
    for (int list = 1; list <= KEYS; list++) luaL_checktype(L, list, LUA_TTABLE);
    lua_settop(L, MODES);
    const Tensor *cells = push_tensor(L, larger(lua_rawlen(L, 1), 1), columns + 1, DTYPE_FLOAT64);
    lua_newtable(L);
    for (size_t column = 0; column < columns; column++) {
        if (modes[column] != 'w') continue;
        push_dictionary(L);
        lua_rawseti(L, DICTIONARIES, (lua_Integer)column + 1);
    }
    for (size_t row = 0; row < cells->rows; row++, lua_pop(L, 1)) {
        push_row(L, row);
        tensor_set(cells, row, columns, (double)row + 1);
        for (size_t column = 0; column < columns; column++, lua_settop(L, ROW)) {
            bool has_words = lua_rawgeti(L, DICTIONARIES, (lua_Integer)column + 1) == LUA_TTABLE;
            lua_rawgeti(L, KEYS, (lua_Integer)column + 1);
            lua_rawget(L, ROW);
            tensor_set(cells, row, column,
                       is_missing(L) ? NAN
                       : has_words   ? pop_word_code(L, ROW + 1)
                                     : lua_tonumber(L, -1));
        }
    }
    return 2;
}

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

// project(cells, {{place, map}, ...}) -> those columns. A map turns a cell into a number, or NaN.
static int core_project(lua_State *L) {
    enum { ROWS_AT_ONCE = 256 }; // so that their cells stay in the cache from column to column
    const Tensor *cells = check_tensor(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    const Tensor *result = push_tensor(L, cells->rows, larger(lua_rawlen(L, 2), 1), DTYPE_FLOAT64);
    for (size_t first = 0; first < cells->rows; first += ROWS_AT_ONCE)
        for (size_t pick = 0; pick < result->columns; pick++, lua_pop(L, 1)) {
            size_t place = push_pick(L, cells, pick);
            bool has_map = lua_istable(L, -1);
            for (size_t row = first; row < smaller(first + ROWS_AT_ONCE, cells->rows); row++) {
                double value = tensor_get(cells, row, place);
                if (has_map) {
                    lua_pushnumber(L, value);
                    value = lua_rawget(L, -2) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
                    lua_pop(L, 1);
                }
                tensor_set(result, row, pick, value);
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

// counts_rows(cells, place) -> whether the column goes up by exactly one from row to row
static int core_counts_rows(lua_State *L) {
    const Tensor *cells = check_tensor(L, 1);
    size_t place = check_count(L, 2, "a column", 1, cells->columns) - 1, row = 1;
    while (row < cells->rows &&
           tensor_get(cells, row, place) == tensor_get(cells, row - 1, place) + 1)
        row++;
    lua_pushboolean(L, row == cells->rows);
    return 1;
}

// statistics(tensor) -> a row of ColumnFacts for each column
static int core_statistics(lua_State *L) {
    const Tensor *table = check_tensor(L, 1);
    statistics_of(table, (ColumnFacts *)push_tensor(
                             L, table->columns, sizeof(ColumnFacts) / sizeof(double), DTYPE_FLOAT64)
                             ->data);
    return 1;
}

const luaL_Reg cell_functions[] = {
    {"parse_number", core_parse_number},
    {"parse_date", core_parse_date},
    {"exact", core_exact},
    {"literals", core_literals},
    {"keys_of", core_keys_of},
    {"cells_of", core_cells_of},
    {"project", core_project},
    {"column_list", core_column_list},
    {"find_cell", core_find_cell},
    {"counts_rows", core_counts_rows},
    {"statistics", core_statistics},
    {NULL, NULL},
};
