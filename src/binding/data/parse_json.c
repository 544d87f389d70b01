// A whole JSON text as Lua's tables, through json-c.
#include <json-c/json.h>

#include "binding/system/files.h"

enum { MOST_DEPTH = 200 };

typedef struct {
    struct json_tokener *tokener;
    struct json_object *whole;
} Parser;

static void release_parser(void *resource) {
    Parser *parser = resource;
    json_object_put(parser->whole);
    if (parser->tokener) json_tokener_free(parser->tokener);
    *parser = (Parser){};
}

static const ResourceKind parser_kind = {
    {"JSON parser"}, sizeof(Parser), sizeof(Parser), release_parser};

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
    Parser *parser = push_resource(L, &parser_kind);
    lua_toclose(L, -1);
    parser->tokener = json_tokener_new_ex(MOST_DEPTH);
    if (!parser->tokener) fail(L, "not enough memory");
    if (length > INT32_MAX) return 0;
    parser->whole = json_tokener_parse_ex(parser->tokener, text, (int)length);
    if (json_tokener_get_parse_end(parser->tokener) < length) return 0;
    push_value(L, parser->whole);
    return 1;
}

const luaL_Reg parse_json_functions[] = {{"parse_json", core_parse_json}, {nullptr, nullptr}};
