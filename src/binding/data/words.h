// A table of cells, as the readers fill it. A column is read by its mode, a letter. Those that are
// not plain numbers keep a dictionary {codes, words}, and their cells hold the codes.
#ifndef NNLUA_BINDING_DATA_WORDS_H
#define NNLUA_BINDING_DATA_WORDS_H

#include <math.h>

#include "binding/binding.h"

enum { MODE_SKIP = '-', MODE_NUMBERS = 'n', MODE_WORDS = 'w' };

// Pops a value and gives its code, from 1, in the dictionary at an index. It is NaN if the table at
// `marks` (see data/missing.lua) has it as a mark of a missing word; 0 is no table.
static inline double pop_word_code(lua_State *L, int dictionary, int marks) {
    int word = lua_gettop(L);
    double code = NAN;
    lua_pushvalue(L, word);
    if (!marks || lua_rawget(L, marks) != LUA_TBOOLEAN) {
        lua_rawgeti(L, dictionary, 1);
        lua_pushvalue(L, word);
        lua_rawget(L, -2);
        code = lua_tonumber(L, -1);
    }
    if (code == 0) {
        lua_rawgeti(L, dictionary, 2);
        lua_Integer count = (lua_Integer)lua_rawlen(L, -1) + 1;
        lua_pushvalue(L, word);
        lua_rawseti(L, -2, count);
        lua_pushvalue(L, word);
        lua_pushinteger(L, count);
        lua_rawset(L, -5);
        code = (double)count;
    }
    lua_settop(L, word - 1);
    return code;
}

// Pops a value, and says whether it marks a missing number.
static inline bool pop_is_mark(lua_State *L, int marks) {
    bool is_mark = lua_rawget(L, marks) != LUA_TNIL;
    lua_pop(L, 1);
    return is_mark;
}

static inline void push_dictionary(lua_State *L) {
    lua_createtable(L, 2, 0);
    for (int part = 1; part <= 2; part++) {
        lua_newtable(L);
        lua_rawseti(L, -2, part);
    }
}

#endif
