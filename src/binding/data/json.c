// Records from a JSON list or from JSON Lines, through json-c. Only one record is parsed at a time.
#include <json-c/json.h>
#include <stdio.h>

#include "binding/system/files.h"
#include "io/text.h"

typedef struct {
    struct json_tokener *tokener;
    struct json_object *record;
    Text text;
    Input input;
    const char *next, *end; // of the text in the buffer
    size_t line;
    char buffer[1 << 16];
} Reader;

static void release_reader(void *resource) {
    Reader *reader = resource;
    json_object_put(reader->record);
    if (reader->tokener) json_tokener_free(reader->tokener);
    reader->record = nullptr, reader->tokener = nullptr;
    text_close(&reader->text);
    input_close(&reader->input);
}

static const ResourceKind reader_kind = {
    {"JSON reader"}, sizeof(Reader), offsetof(Reader, buffer), release_reader};

enum { PATH = 1, ENCODING, READER, ROWS, NAMES, KNOWN, ROW };

[[noreturn]] static void fail_at_line(lua_State *L, Reader *reader, const char *problem) {
    input_fail(&reader->input, "line %zu: %s", reader->line, problem);
    check_input(L, &reader->input, lua_tostring(L, PATH));
    unreachable();
}

static bool has_text(lua_State *L, Reader *reader) {
    if (reader->next < reader->end) return true;
    reader->next = reader->buffer;
    reader->end = reader->next + text_read(&reader->text, reader->buffer, sizeof reader->buffer);
    check_input(L, &reader->input, lua_tostring(L, PATH));
    if (reader->next == reader->end && reader->text.has_bad_bytes)
        fail_at_line(L, reader, TEXT_BAD_BYTES);
    return reader->next < reader->end;
}

static void advance(Reader *reader, size_t count) {
    for (; count > 0; count--) reader->line += *reader->next++ == '\n';
}

// The next character that is not blank, or 0 at the end.
static char peek(lua_State *L, Reader *reader) {
    for (; has_text(L, reader); advance(reader, 1))
        if (!strchr(" \t\r\n", *reader->next)) return *reader->next;
    return '\0';
}

static bool accept(lua_State *L, Reader *reader, char wanted) {
    bool is_there = peek(L, reader) == wanted;
    advance(reader, is_there);
    return is_there;
}

static void parse_record(lua_State *L, Reader *reader) {
    enum { MOST_BYTES = 4 << 20 };
    char first = peek(L, reader);
    if (first && first != '{' && first != '[')
        fail_at_line(L, reader, "expected a record in braces, or a list");
    json_object_put(reader->record);
    reader->record = nullptr;
    for (size_t bytes = 0; !reader->record;) {
        if (!has_text(L, reader)) fail_at_line(L, reader, "the JSON ends early");
        if (bytes > MOST_BYTES)
            fail_at_line(L, reader,
                         "a record is limited to 4 MB (is the file one object, rather "
                         "than a list of records?)");
        reader->record =
            json_tokener_parse_ex(reader->tokener, reader->next, (int)(reader->end - reader->next));
        enum json_tokener_error status = json_tokener_get_error(reader->tokener);
        size_t taken = json_tokener_get_parse_end(reader->tokener);
        advance(reader, taken);
        bytes += taken;
        if (!reader->record && status != json_tokener_continue)
            fail_at_line(L, reader, json_tokener_error_desc(status));
    }
}

static void push_scalar(lua_State *L, Reader *reader, struct json_object *value) {
    json_type type = json_object_get_type(value);
    int64_t whole = type == json_type_int ? json_object_get_int64(value) : 0;
    if (whole == INT64_MIN || (whole == INT64_MAX && json_object_get_uint64(value) == UINT64_MAX))
        fail_at_line(L, reader, "a whole number needs over 64 bits: write it in quotes");
    if (type == json_type_null)
        lua_pushnumber(L, __builtin_nan(""));
    else if (type == json_type_boolean)
        lua_pushboolean(L, json_object_get_boolean(value));
    else if (type == json_type_double)
        lua_pushnumber(L, json_object_get_double(value));
    else if (type == json_type_int && whole != INT64_MAX)
        lua_pushinteger(L, whole);
    else
        lua_pushstring(L, json_object_get_string(value));
}

static void add_members(lua_State *L, Reader *, struct json_object *, int prefix);

// Pops a name, and puts the value into the row under it. The members of a nested value get names
// such as "size.width". json-c limits the depth.
// NOLINTNEXTLINE(misc-no-recursion)
static void add_value(lua_State *L, Reader *reader, struct json_object *value) {
    int name = lua_gettop(L);
    luaL_checkstack(L, 5, nullptr);
    if (json_object_is_type(value, json_type_object) ||
        json_object_is_type(value, json_type_array)) {
        add_members(L, reader, value, name);
        lua_pop(L, 1);
        return;
    }
    lua_pushvalue(L, name);
    if (lua_rawget(L, KNOWN) == LUA_TNIL) {
        lua_pushvalue(L, name);
        lua_pushboolean(L, true);
        lua_rawset(L, KNOWN);
        lua_pushvalue(L, name);
        lua_rawseti(L, NAMES, (lua_Integer)lua_rawlen(L, NAMES) + 1);
    }
    lua_pop(L, 1);
    push_scalar(L, reader, value);
    lua_rawset(L, ROW);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_members(lua_State *L, Reader *reader, struct json_object *parent, int prefix) {
    if (json_object_is_type(parent, json_type_array)) {
        for (lua_Integer i = 1; i <= (lua_Integer)json_object_array_length(parent); i++) {
            if (prefix)
                lua_pushfstring(L, "%s.%I", lua_tostring(L, prefix), i);
            else
                lua_pushinteger(L, i);
            add_value(L, reader, json_object_array_get_idx(parent, (size_t)i - 1));
        }
        return;
    }
    struct json_object_iter member;
    json_object_object_foreachC(parent, member) {
        if (prefix)
            lua_pushfstring(L, "%s.%s", lua_tostring(L, prefix), member.key);
        else
            lua_pushstring(L, member.key);
        add_value(L, reader, member.val);
    }
}

// read_json(path, encoding) -> flat records, their keys as they first come, and whether a list
// held them
static int core_read_json(lua_State *L) {
    const char *path = check_path(L, PATH), *encoding = luaL_checkstring(L, ENCODING);
    lua_settop(L, ENCODING);
    Reader *reader = push_resource(L, &reader_kind);
    lua_toclose(L, READER);
    reader->line = 1;
    reader->tokener = json_tokener_new();
    if (!reader->tokener) fail(L, "not enough memory");
    if (input_open(&reader->input, path)) text_open(&reader->text, &reader->input, encoding);
    check_input(L, &reader->input, path);
    for (int index = ROWS; index < ROW; index++) lua_newtable(L);

    if (has_text(L, reader) && strncmp(reader->next, "\xef\xbb\xbf", 3) == 0) advance(reader, 3);
    bool is_list = accept(L, reader, '['), goes_on = peek(L, reader) != (is_list ? ']' : '\0');
    for (lua_Integer row = 1; goes_on; row++) {
        parse_record(L, reader);
        lua_createtable(L, 0, (int)smaller(lua_rawlen(L, NAMES), 64));
        add_members(L, reader, reader->record, 0);
        lua_rawseti(L, ROWS, row);
        goes_on = is_list ? accept(L, reader, ',') : peek(L, reader);
    }
    if (is_list && (!accept(L, reader, ']') || peek(L, reader)))
        fail_at_line(L, reader, "expected a comma, or the end of the list and of the file");
    lua_pop(L, 1);
    lua_pushboolean(L, is_list);
    return 3;
}

const luaL_Reg json_functions[] = {
    {"read_json", core_read_json},
    {nullptr, nullptr},
};
