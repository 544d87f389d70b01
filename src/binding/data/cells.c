// Cells from text and from Lua rows, and numbers as text.
#include <math.h>
#include <string.h>

#include "binding/data/rows.h"
#include "binding/data/words.h"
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

// parse_number(text, decimal mark) -> a number, or nil
static int core_parse_number(lua_State *L) {
    double value = 0;
    bool found = cell_number(check_field(L), *luaL_checkstring(L, 2), &value);
    return push_if(L, found, value);
}

// parse_date(text, kind) -> days, or nil
static int core_parse_date(lua_State *L) {
    static const char *const kinds[] = {"date", "date_dmy", "date_mdy", "time", nullptr};
    double days = 0;
    int kind = luaL_checkoption(L, 2, nullptr, kinds);
    bool found = kind > DATE_MONTH_FIRST ? cell_time(check_field(L), &days)
                                         : cell_date(check_field(L), kind, &days);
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
        double value = number_get(tensor->data, tensor->dtype, i);
        luaL_addstring(&buffer, i % IN_A_LINE ? " " : "\n    ");
        if (isfinite(value)) {
            cell_write_number(text, value, tensor->dtype == DTYPE_FLOAT32);
            luaL_addstring(&buffer, text);
            luaL_addstring(&buffer, strpbrk(text, ".e") ? "" : ".0");
            luaL_addstring(&buffer, suffix);
        } else {
            luaL_addstring(&buffer, isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY");
        }
        luaL_addchar(&buffer, ',');
    }
    luaL_pushresult(&buffer);
    return 1;
}

static void push_row(lua_State *L, size_t row) {
    if (lua_rawgeti(L, 1, (lua_Integer)row + 1) != LUA_TTABLE)
        fail(L, "row %zu is %s, not a table", row + 1, describe(L, -1));
}

// keys_of(rows) -> for each key of any row, whether all its values are numbers that a float holds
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
            is_number &= !lua_isinteger(L, -1) || fabs(lua_tonumber(L, -1)) < 0x1p53;
            lua_pushvalue(L, ROW + 1);
            if (lua_rawget(L, KEYS) != LUA_TNIL && is_number) continue;
            lua_pushvalue(L, ROW + 1);
            lua_pushboolean(L, is_number);
            lua_rawset(L, KEYS);
        }
    }
    return 1;
}

// Of the value on top of the stack, above its column's dictionary or nil.
static double pop_cell(lua_State *L, int marks, bool text_is_quoted) {
    int dictionary = lua_gettop(L) - 1;
    if (lua_isnil(L, -1) || !lua_rawequal(L, -1, -1)) return NAN;
    if (lua_istable(L, dictionary))
        return pop_word_code(L, dictionary, text_is_quoted && lua_rawlen(L, -1) ? 0 : marks);
    double value = lua_tonumber(L, -1);
    return pop_is_mark(L, marks) ? NAN : value;
}

// cells_of(rows, keys, modes, marks, text_is_quoted) -> cells and dictionaries, as from read_csv
static int core_cells_of(lua_State *L) {
    enum { KEYS = 2, MODES, MARKS, CELLS, DICTIONARIES, ROW };
    size_t columns = 0;
    const char *modes = luaL_checklstring(L, MODES, &columns);
    bool text_is_quoted = lua_toboolean(L, MARKS + 1);
    for (int list = 1; list <= MARKS; list++)
        if (list != MODES) luaL_checktype(L, list, LUA_TTABLE);
    lua_settop(L, MARKS);
    const Tensor *cells = push_tensor(L, larger(lua_rawlen(L, 1), 1), columns + 1, DTYPE_FLOAT64);
    lua_newtable(L);
    for (size_t column = 0; column < columns; column++) {
        if (modes[column] != MODE_WORDS) continue;
        push_dictionary(L);
        lua_rawseti(L, DICTIONARIES, (lua_Integer)column + 1);
    }
    for (size_t row = 0; row < cells->rows; row++, lua_pop(L, 1)) {
        push_row(L, row);
        tensor_set(cells, row, columns, (double)row + 1);
        for (size_t column = 0; column < columns; column++, lua_settop(L, ROW)) {
            lua_rawgeti(L, DICTIONARIES, (lua_Integer)column + 1);
            lua_rawgeti(L, KEYS, (lua_Integer)column + 1);
            lua_rawget(L, ROW);
            tensor_set(cells, row, column, pop_cell(L, MARKS, text_is_quoted));
        }
    }
    return 2;
}

const luaL_Reg cell_functions[] = {
    {"parse_number", core_parse_number},
    {"parse_date", core_parse_date},
    {"exact", core_exact},
    {"literals", core_literals},
    {"keys_of", core_keys_of},
    {"cells_of", core_cells_of},
    {nullptr, nullptr},
};
