// An ONNX model as Lua tables, whose keys are the field names of onnx.proto.
#include <limits.h>
#include <onnx.pb-c.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "binding/data/rows.h"
#include "binding/system/files.h"

// protobuf-c recurses into messages and allocates for each, so its allocator can set the limits.
enum { MOST_STACK_BYTES = 48 * 1024, MOST_PARTS = 4 << 20 };

typedef struct {
    ProtobufCAllocator allocator;
    uint8_t *file;
    ProtobufCMessage *model;
    uintptr_t first_frame;
    size_t parts;
    const char *problem;
} Reader;

static void *allocate(void *data, size_t bytes) {
    Reader *reader = data;
    if (reader->first_frame - (uintptr_t)__builtin_frame_address(0) > MOST_STACK_BYTES)
        reader->problem = "its graphs are nested too deeply";
    if (++reader->parts > MOST_PARTS) reader->problem = "it has over 4 million parts";
    void *memory = reader->problem ? nullptr : malloc(bytes);
    if (!memory && !reader->problem) reader->problem = "there is not enough memory";
    return memory;
}

static void deallocate(void *, void *memory) {
    free(memory);
}

static void release_reader(void *resource) {
    Reader *reader = resource;
    protobuf_c_message_free_unpacked(reader->model, &reader->allocator);
    free(reader->file);
    reader->model = nullptr, reader->file = nullptr;
}

static const ResourceKind reader_kind = {
    {"ONNX reader"}, sizeof(Reader), sizeof(Reader), release_reader};

static size_t size_of(ProtobufCType type) {
    switch (type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_FLOAT: return 4;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    default: return 8;
    }
}

static void push_message(lua_State *L, ProtobufCMessage *);

// NOLINTNEXTLINE(misc-no-recursion)
static void push_value(lua_State *L, ProtobufCType type, const void *value) {
    const ProtobufCBinaryData *bytes = value;
    switch (type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM: lua_pushinteger(L, *(const int32_t *)value); break;
    case PROTOBUF_C_TYPE_INT64: lua_pushinteger(L, *(const int64_t *)value); break;
    case PROTOBUF_C_TYPE_FLOAT: lua_pushnumber(L, *(const float *)value); break;
    case PROTOBUF_C_TYPE_STRING: lua_pushstring(L, *(const char *const *)value); break;
    case PROTOBUF_C_TYPE_BYTES: lua_pushlstring(L, (const char *)bytes->data, bytes->len); break;
    case PROTOBUF_C_TYPE_MESSAGE: push_message(L, *(ProtobufCMessage *const *)value); break;
    default: lua_pushnil(L);
    }
}

// A packed list, such as a tensor's numbers, stays bytes.
// NOLINTNEXTLINE(misc-no-recursion)
static void push_list(lua_State *L, const ProtobufCFieldDescriptor *field, const char *entries,
                      size_t count) {
    size_t size = size_of(field->type);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_PACKED) {
        lua_pushlstring(L, entries, count * size);
        return;
    }
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_value(L, field->type, entries + i * size);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool push_field(lua_State *L, const ProtobufCFieldDescriptor *field, const char *message) {
    const void *value = message + field->offset, *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t count = *(const size_t *)quantifier;
        if (count > 0) push_list(L, field, *(const char *const *)value, count);
        return count > 0;
    }
    uint32_t presence = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
    if (field->quantifier_offset ? *(const uint32_t *)quantifier != presence
                                 : !*(const void *const *)value)
        return false;
    push_value(L, field->type, value);
    return true;
}

// Most of a file is float32 weights. They go straight into a tensor, the field `floats`.
static void move_floats(lua_State *L, Onnx__TensorProto *stored) {
    bool is_raw = stored->has_raw_data;
    size_t bytes = is_raw ? stored->raw_data.len : stored->n_float_data * sizeof(float);
    if (stored->data_type != ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT || bytes == 0 ||
        bytes % sizeof(float) != 0)
        return;
    memcpy(push_tensor(L, 1, bytes / sizeof(float), DTYPE_FLOAT32)->data,
           is_raw ? (void *)stored->raw_data.data : stored->float_data, bytes);
    lua_setfield(L, -2, "floats");
    free(stored->raw_data.data), free(stored->float_data);
    stored->raw_data.data = nullptr, stored->float_data = nullptr;
    stored->has_raw_data = false, stored->n_float_data = 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void push_message(lua_State *L, ProtobufCMessage *message) {
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    lua_createtable(L, 0, 4);
    if (message && message->descriptor == &onnx__tensor_proto__descriptor)
        move_floats(L, (Onnx__TensorProto *)message);
    for (size_t i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (push_field(L, field, (const char *)message)) lua_setfield(L, -2, field->name);
    }
}

static size_t read_file(Reader *reader, Input *input) {
    size_t length = 0;
    for (size_t room = input->file_bytes + 4096; !input->problem[0]; room *= 2) {
        if (larger(length, input->file_bytes) > INT_MAX)
            return input_fail(input, "it is larger than ONNX's limit of 2 GB");
        room = smaller(room, (size_t)INT_MAX + 1);
        uint8_t *grown = realloc(reader->file, room);
        if (!grown) return input_fail(input, "there is not enough memory");
        reader->file = grown;
        length += input_read_some(input, grown + length, room - length);
        if (length < room) break;
    }
    return length;
}

// read_onnx(path) -> the model. Absent fields and empty lists are nil.
static int core_read_onnx(lua_State *L) {
    static const char pointer[] = "version https://git-lfs";
    Input *input = push_input(L);
    Reader *reader = push_resource(L, &reader_kind);
    lua_toclose(L, -1);
    size_t length = read_file(reader, input);
    if (length >= sizeof pointer && memcmp(reader->file, pointer, sizeof pointer - 1) == 0)
        input_fail(input, "it is only a pointer of Git LFS: run git lfs pull");
    check_input(L, input, lua_tostring(L, 1));
    reader->allocator = (ProtobufCAllocator){allocate, deallocate, reader};
    reader->first_frame = (uintptr_t)__builtin_frame_address(0);
    reader->model = protobuf_c_message_unpack(&onnx__model_proto__descriptor, &reader->allocator,
                                              length, reader->file);
    free(reader->file), reader->file = nullptr;
    if (!reader->model)
        input_fail(input, "%s",
                   reader->problem ? reader->problem
                                   : "it is not an ONNX file, or it is damaged or truncated");
    check_input(L, input, lua_tostring(L, 1));
    push_message(L, reader->model);
    return 1;
}

// real_file(path) -> the path without links; nothing unless it is a regular file
static int core_real_file(lua_State *L) {
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(check_path(L, 1), real) || stat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    lua_pushstring(L, real);
    return 1;
}

const luaL_Reg onnx_reading_functions[] = {
    {"read_onnx", core_read_onnx}, {"real_file", core_real_file}, {nullptr, nullptr}};
