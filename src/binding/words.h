// Columns that are not plain numbers keep a dictionary, and a table of cells holds their codes.
#ifndef NNLUA_BINDING_WORDS_H
#define NNLUA_BINDING_WORDS_H

#include "binding/binding.h"

// Pops a value and gives its code, from 1, in the dictionary {codes, words} at an index.
static inline double pop_word_code(lua_State *L, int dictionary) {
    lua_rawgeti(L, dictionary, 1);
    lua_pushvalue(L, -2);
    lua_Integer code = lua_rawget(L, -2) == LUA_TNUMBER ? lua_tointeger(L, -1) : 0;
    if (code == 0) {
        lua_rawgeti(L, dictionary, 2);
        code = (lua_Integer)lua_rawlen(L, -1) + 1;
        lua_pushvalue(L, -4);
        lua_rawseti(L, -2, code);
        lua_pushvalue(L, -4);
        lua_pushinteger(L, code);
        lua_rawset(L, -5);
        lua_pop(L, 1);
    }
    lua_pop(L, 3);
    return (double)code;
}

static inline void push_dictionary(lua_State *L) {
    lua_createtable(L, 2, 0);
    for (int part = 1; part <= 2; part++) {
        lua_newtable(L);
        lua_rawseti(L, -2, part);
    }
}

#endif
