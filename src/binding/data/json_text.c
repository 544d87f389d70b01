// Between a whole JSON text and Lua's tables, through json-c.
#include <errno.h>
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>

#include "binding/system/files.h"
#include "io/cells.h"

enum { MOST_DEPTH = 200 };

typedef struct {
    struct json_tokener *tokener;
    struct json_object *whole;
} Document;

static void release_document(void *resource) {
    Document *document = resource;
    json_object_put(document->whole);
    if (document->tokener) json_tokener_free(document->tokener);
    *document = (Document){};
}

static const ResourceKind document_kind = {
    {"JSON document"}, sizeof(Document), sizeof(Document), release_document};

// NOLINTNEXTLINE(misc-no-recursion)
static void push_value(lua_State *L, struct json_object *value) {
    luaL_checkstack(L, 3, nullptr);
    switch (json_object_get_type(value)) {
    case json_type_null: lua_pushnil(L); break;
    case json_type_boolean: lua_pushboolean(L, json_object_get_boolean(value)); break;
    case json_type_double: lua_pushnumber(L, json_object_get_double(value)); break;
    case json_type_int: lua_pushinteger(L, json_object_get_int64(value)); break;
    case json_type_string:
        lua_pushlstring(L, json_object_get_string(value),
                        (size_t)json_object_get_string_len(value));
        break;
    case json_type_array:
        lua_createtable(L, (int)json_object_array_length(value), 0);
        for (size_t i = 0; i < json_object_array_length(value); i++) {
            push_value(L, json_object_array_get_idx(value, i));
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        break;
    case json_type_object:
        lua_createtable(L, 0, json_object_object_length(value));
        json_object_object_foreach(value, key, member) {
            lua_pushstring(L, key);
            push_value(L, member);
            lua_rawset(L, -3);
        }
    }
}

// parse_json(text) -> its value; nothing unless all of it is JSON
static int core_parse_json(lua_State *L) {
    size_t length = 0;
    const char *text = luaL_checklstring(L, 1, &length);
    Document *document = push_resource(L, &document_kind);
    lua_toclose(L, -1);
    document->tokener = json_tokener_new_ex(MOST_DEPTH);
    if (!document->tokener) fail(L, "not enough memory");
    if (length > INT32_MAX) return 0;
    document->whole = json_tokener_parse_ex(document->tokener, text, (int)length);
    if (json_tokener_get_parse_end(document->tokener) < length) return 0;
    push_value(L, document->whole);
    return 1;
}

// With the fewest digits that come back exactly, and never as an integer.
static struct json_object *new_float(double number) {
    char text[NUMBER_TEXT_SIZE + 2] = "";
    size_t length = cell_write_number(text, number, false);
    if (!strpbrk(text, ".e")) memcpy(text + length, ".0", 3);
    return json_object_new_double_s(number, text);
}

// A table that is empty, or has a first entry, is a list.
static struct json_object *new_container(lua_State *L) {
    lua_pushnil(L);
    if (!lua_next(L, -2)) return json_object_new_array();
    lua_pop(L, 2);
    return lua_rawlen(L, -1) > 0 ? json_object_new_array() : json_object_new_object();
}

// A gap in a list, and a number that JSON lacks. For json-c, null is nullptr.
static bool is_null(lua_State *L) {
    return lua_isnil(L, -1) || (lua_type(L, -1) == LUA_TNUMBER && !isfinite(lua_tonumber(L, -1)));
}

// For the value on top of the stack, but without a table's members.
static struct json_object *new_value(lua_State *L) {
    if (is_null(L)) return nullptr;
    if (lua_istable(L, -1)) return new_container(L);
    if (lua_isboolean(L, -1)) return json_object_new_boolean(lua_toboolean(L, -1));
    if (lua_isinteger(L, -1)) return json_object_new_int64(lua_tointeger(L, -1));
    if (lua_type(L, -1) == LUA_TNUMBER) return new_float(lua_tonumber(L, -1));
    size_t length = 0;
    const char *text = luaL_checklstring(L, -1, &length);
    return length < INT_MAX ? json_object_new_string_len(text, (int)length) : nullptr;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Pushes the sorted keys of the table on top of the stack, which end in nullptr.
static const char **push_keys(lua_State *L) {
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count++;
    const char **keys = (const char **)push_storage(L, 0, (count + 1) * sizeof *keys, 0);
    size_t found = 0;
    for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1)) {
        luaL_argcheck(L, lua_type(L, -2) == LUA_TSTRING && found < count, 1, "keys of text");
        keys[found++] = lua_tostring(L, -2);
    }
    keys[found] = nullptr;
    qsort((void *)keys, found, sizeof *keys, compare_keys);
    return keys;
}

// Pops a value. Each member joins its parent before it is filled, so that an error leaks nothing.
// NOLINTNEXTLINE(misc-no-recursion)
static void fill_members(lua_State *L, struct json_object *parent, int depth) {
    int table = lua_gettop(L);
    luaL_argcheck(L, depth < MOST_DEPTH && lua_checkstack(L, 5), 1, "fewer levels");
    const char **keys = json_object_is_type(parent, json_type_object) ? push_keys(L) : nullptr;
    size_t length = lua_istable(L, table) ? lua_rawlen(L, table) : 0;
    for (size_t i = 0; keys ? keys[i] != nullptr : i < length; i++) {
        if (keys)
            lua_getfield(L, table, keys[i]);
        else
            lua_rawgeti(L, table, (lua_Integer)i + 1);
        struct json_object *member = new_value(L);
        if ((!member && !is_null(L)) || (keys ? json_object_object_add(parent, keys[i], member)
                                              : json_object_array_add(parent, member)) != 0) {
            json_object_put(member);
            fail(L, "not enough memory");
        }
        fill_members(L, member, depth + 1);
    }
    lua_settop(L, table - 1);
}

// write_json(value) -> its text, on one line and with sorted keys
static int core_write_json(lua_State *L) {
    luaL_checkany(L, 1);
    Document *document = push_resource(L, &document_kind);
    lua_toclose(L, -1);
    lua_pushvalue(L, 1);
    document->whole = new_value(L);
    if (!document->whole && !is_null(L)) fail(L, "not enough memory");
    fill_members(L, document->whole, 0);
    size_t length = 0;
    errno = 0; // json-c leaves out a string that it has no room for
    const char *text =
        json_object_to_json_string_length(document->whole, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    if (!text || errno == ENOMEM) fail(L, "not enough memory");
    lua_pushlstring(L, text, length);
    return 1;
}

const luaL_Reg json_text_functions[] = {
    {"parse_json", core_parse_json}, {"write_json", core_write_json}, {nullptr, nullptr}};
