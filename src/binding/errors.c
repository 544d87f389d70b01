// Errors that point at the user's line, and the checks that raise the commonest ones.
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "binding/binding.h"

const char *const dtype_names[] = {"float32", "float64", "pixel"};

// Its address is the registry key of the prefix that the library's own chunk names share.
static const char library_prefix;
// And this, of the text that starts each message for now.
static const char context;

static void push_users_line(lua_State *L) {
    size_t length = 0;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &library_prefix);
    const char *prefix = lua_tolstring(L, -1, &length);
    lua_pop(L, 1);
    lua_Debug frame;
    int level = 1;
    for (; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        bool is_ours = prefix && strncmp(frame.source, prefix, length) == 0;
        if (frame.currentline > 0 && !is_ours) break;
    }
    luaL_where(L, level);
}

// Raises the message on top of the stack.
[[noreturn]] static void raise_top(lua_State *L) {
    push_users_line(L);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &context) == LUA_TSTRING)
        lua_concat(L, 2);
    else
        lua_pop(L, 1);
    lua_insert(L, -2);
    lua_concat(L, 2);
    lua_error(L);
    unreachable();
}

void fail(lua_State *L, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    luaL_checkstack(L, 4, message);
    lua_pushstring(L, message);
    raise_top(L);
}

static const char *describe_string(lua_State *L, int index) {
    enum { LONGEST = 60 };
    size_t length = 0, shown = LONGEST;
    const char *text = lua_tolstring(L, index, &length);
    if (length <= LONGEST) return lua_pushfstring(L, "\"%s\"", text);
    while (shown > 0 && (text[shown] & 0xc0) == 0x80) shown--; // not inside a character
    char start[LONGEST + 1] = "";
    return lua_pushfstring(L, "\"%s…\"", (char *)memcpy(start, text, shown));
}

const char *describe(lua_State *L, int index) {
    index = lua_absindex(L, index);
    luaL_checkstack(L, 4, nullptr);
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: return lua_pushliteral(L, "nil");
    case LUA_TNUMBER:
        if (isnan(lua_tonumber(L, index))) return lua_pushliteral(L, "NaN");
        return luaL_tolstring(L, index, nullptr);
    case LUA_TBOOLEAN: return luaL_tolstring(L, index, nullptr);
    case LUA_TSTRING: return describe_string(L, index);
    default:
        if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING)
            return lua_pushfstring(L, "a %s", lua_tostring(L, -1));
        return lua_pushfstring(L, "a %s", luaL_typename(L, index));
    }
}

void refuse_extra_arguments(lua_State *L, const char *name, int most) {
    int object = strchr(name, ':') != nullptr;
    for (int index = object + most + 1; index <= lua_gettop(L); index++)
        if (!lua_isnil(L, index))
            fail(L, "%s takes %s argument%s, so it has no use for argument %d, %s", name,
                 most ? lua_pushfstring(L, "at most %d", most) : "no", most == 1 ? "" : "s",
                 index - object, describe(L, index));
}

double check_number(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TNUMBER)
        fail(L, "%s must be a number, not %s", what, describe(L, index));
    return lua_tonumber(L, index);
}

size_t check_count(lua_State *L, int index, const char *what, size_t lowest, size_t highest) {
    int is_whole = 0;
    lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_whole) : 0;
    if (!is_whole || value < (lua_Integer)lowest || value > (lua_Integer)highest)
        fail(L, "%s must be a whole number from %zu to %zu, not %s", what, lowest, highest,
             describe(L, index));
    return (size_t)value;
}

Dtype check_dtype(lua_State *L, int index, Dtype otherwise) {
    if (lua_isnoneornil(L, index)) return otherwise;
    for (Dtype dtype = DTYPE_FLOAT32; dtype <= DTYPE_FLOAT64; dtype++)
        if (lua_type(L, index) == LUA_TSTRING &&
            strcmp(lua_tostring(L, index), dtype_names[dtype]) == 0)
            return dtype;
    fail(L, "dtype must be \"float32\" or \"float64\", not %s", describe(L, index));
}

void *check_object(lua_State *L, int index, const Type *type) {
    void *object = test_object(L, index, type);
    if (!object)
        fail(L, "expected a %s, not %s%s", type->name, describe(L, index),
             index == 1 ? " (a method is called with a colon, not a dot)" : "");
    return object;
}

double number_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    double value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return value;
}

bool flag_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

static int core_fail(lua_State *L) {
    luaL_checkstring(L, 1);
    lua_settop(L, 1);
    raise_top(L);
}

// check_arguments(name, most, ...) for a function of the Lua library
static int core_check_arguments(lua_State *L) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s", luaL_checkstring(L, 1));
    int most = (int)luaL_checkinteger(L, 2);
    lua_rotate(L, 1, -2);
    lua_pop(L, 2);
    check_arguments(L, name, most);
    return 0;
}

static int core_describe(lua_State *L) {
    describe(L, 1);
    return 1;
}

static int core_set_library_prefix(lua_State *L) {
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &library_prefix);
    return 0;
}

// set_context(text) -> the one before
static int core_set_context(lua_State *L) {
    lua_settop(L, 1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &context);
    lua_insert(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &context);
    return 1;
}

void push_record(lua_State *L, const char *const *names, const double *numbers) {
    for (lua_newtable(L); *names; names++, numbers++) {
        lua_pushnumber(L, *numbers);
        lua_setfield(L, -2, *names);
    }
}

bool defer_to_value(lua_State *L, const char *name) {
    int count = lua_gettop(L);
    for (int index = 1; index <= count; index++) {
        if (!lua_istable(L, index) || luaL_getmetafield(L, index, "record") == LUA_TNIL) continue;
        lua_pushstring(L, name);
        lua_rotate(L, 1, 2);
        lua_call(L, count + 1, 1);
        return true;
    }
    return false;
}

const luaL_Reg error_functions[] = {
    {"fail", core_fail},
    {"check_arguments", core_check_arguments},
    {"set_context", core_set_context},
    {"describe", core_describe},
    {"set_library_prefix", core_set_library_prefix},
    {nullptr, nullptr},
};
