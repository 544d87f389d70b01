// An ONNX model from Lua tables, whose keys are the field names of onnx.proto.
#include <onnx.pb-c.h>

#include "binding/binding.h"

enum { ANCHORS = 2 }; // a list that keeps all parts of the message alive

static void *push_zeroed(lua_State *L, size_t bytes) {
    void *memory = memset(lua_newuserdatauv(L, bytes + 1, 0), 0, bytes + 1);
    lua_rawseti(L, ANCHORS, (lua_Integer)lua_rawlen(L, ANCHORS) + 1);
    return memory;
}

static ProtobufCMessage *read_message(lua_State *L, const ProtobufCMessageDescriptor *);

// Stores the value on top of the stack, and gives its size.
// NOLINTNEXTLINE(misc-no-recursion)
static size_t read_value(lua_State *L, const ProtobufCFieldDescriptor *field, char *to) {
    union {
        int32_t small;
        int64_t large;
        float number;
        const void *pointer;
        ProtobufCBinaryData bytes;
    } value = {};
    size_t size = sizeof value.pointer;
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES)
        luaL_checktype(L, -1, LUA_TSTRING);
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
        value.small = (int32_t)luaL_checkinteger(L, -1), size = sizeof value.small;
        break;
    case PROTOBUF_C_TYPE_INT64:
        value.large = luaL_checkinteger(L, -1), size = sizeof value.large;
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        value.number = (float)luaL_checknumber(L, -1), size = sizeof value.number;
        break;
    case PROTOBUF_C_TYPE_STRING: value.pointer = lua_tostring(L, -1); break;
    case PROTOBUF_C_TYPE_BYTES:
        value.bytes.data = (uint8_t *)lua_tolstring(L, -1, &value.bytes.len),
        size = sizeof value.bytes;
        break;
    case PROTOBUF_C_TYPE_MESSAGE: value.pointer = read_message(L, field->descriptor); break;
    default: luaL_error(L, "the field %s has a type that is not handled", field->name);
    }
    memcpy(to, &value, size);
    return size;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void read_field(lua_State *L, const ProtobufCFieldDescriptor *field, char *message) {
    char *quantifier = message + field->quantifier_offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        read_value(L, field, message + field->offset);
        uint32_t presence = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
        if (field->quantifier_offset) memcpy(quantifier, &presence, sizeof presence);
        return;
    }
    luaL_checktype(L, -1, LUA_TTABLE);
    size_t count = lua_rawlen(L, -1);
    char *entries = push_zeroed(L, count * sizeof(ProtobufCBinaryData)), *next = entries;
    for (size_t i = 1; i <= count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i);
        next += read_value(L, field, next);
    }
    memcpy(quantifier, &count, sizeof count);
    memcpy(message + field->offset, &entries, sizeof entries);
}

// NOLINTNEXTLINE(misc-no-recursion)
static ProtobufCMessage *read_message(lua_State *L, const ProtobufCMessageDescriptor *descriptor) {
    luaL_checktype(L, -1, LUA_TTABLE);
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    ProtobufCMessage *message = push_zeroed(L, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        luaL_checktype(L, -2, LUA_TSTRING);
        const char *name = lua_tostring(L, -2);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(descriptor, name);
        if (!field) fail(L, "%s has no field %s", descriptor->name, name);
        read_field(L, field, (char *)message); // NOLINT(clang-analyzer-core.NullDereference)
    }
    return message;
}

// pack_onnx(model) -> its bytes
static int core_pack_onnx(lua_State *L) {
    lua_settop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, 1);
    const ProtobufCMessage *model = read_message(L, &onnx__model_proto__descriptor);
    size_t size = protobuf_c_message_get_packed_size(model);
    if (size > INT32_MAX)
        fail(L, "the network is too large for ONNX, whose files are limited to 2 GB");
    luaL_Buffer buffer;
    protobuf_c_message_pack(model, (uint8_t *)luaL_buffinitsize(L, &buffer, size));
    luaL_pushresultsize(&buffer, size);
    return 1;
}

const luaL_Reg onnx_writing_functions[] = {{"pack_onnx", core_pack_onnx}, {nullptr, nullptr}};
