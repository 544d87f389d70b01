// What Lua's utf8 library does not know about characters.
#include <stdlib.h>
#include <utf8proc.h>

#include "binding/binding.h"

static bool is_ascii(const char *text, size_t length) {
    unsigned bits = 0;
    for (size_t i = 0; i < length; i++) bits |= (unsigned char)text[i];
    return bits < 0x80;
}

static int push_bytes(lua_State *L) {
    lua_pushlstring(L, lua_touserdata(L, 1), (size_t)lua_tointeger(L, 2));
    return 1;
}

// normalize(text, folds_case) -> its composed form: NFC, or folded, NFKC. What is not UTF-8 stays
// as it is.
static int core_normalize(lua_State *L) {
    size_t length = 0;
    const char *text = luaL_checklstring(L, 1, &length);
    bool folds_case = lua_toboolean(L, 2);
    lua_settop(L, 1);
    if (!folds_case && is_ascii(text, length)) return 1;
    utf8proc_uint8_t *result = nullptr;
    utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &result,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                         (folds_case ? UTF8PROC_CASEFOLD | UTF8PROC_COMPAT : 0));
    if (size < 0) return 1;
    lua_pushcfunction(L, push_bytes);
    lua_pushlightuserdata(L, result);
    lua_pushinteger(L, size);
    int status = lua_pcall(L, 2, 1, 0); // so that running out of memory leaks nothing
    free(result);
    return status == LUA_OK ? 1 : lua_error(L);
}

// precedes(a, b) -> whether a comes first by its bytes, whatever the locale says
static int core_precedes(lua_State *L) {
    size_t a_length = 0, b_length = 0;
    const char *a = luaL_checklstring(L, 1, &a_length), *b = luaL_checklstring(L, 2, &b_length);
    int order = memcmp(a, b, smaller(a_length, b_length));
    lua_pushboolean(L, order < 0 || (order == 0 && a_length < b_length));
    return 1;
}

// width(text) -> its columns on a terminal
static int core_width(lua_State *L) {
    size_t length = 0;
    const utf8proc_uint8_t *text = (const utf8proc_uint8_t *)luaL_checklstring(L, 1, &length);
    lua_Integer width = 0;
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate(text + at, (utf8proc_ssize_t)(length - at), &code);
        width += size > 1 ? utf8proc_charwidth(code) : 1;
        at += size > 1 ? (size_t)size : 1;
    }
    lua_pushinteger(L, width);
    return 1;
}

const luaL_Reg unicode_functions[] = {
    {"normalize", core_normalize},
    {"precedes", core_precedes},
    {"width", core_width},
    {nullptr, nullptr},
};
