// What every part of the binding shares: the state of one Lua universe, errors and memory.
#ifndef NNLUA_BINDING_BINDING_H
#define NNLUA_BINDING_BINDING_H

#include <lauxlib.h>
#include <lua.h>
#include <string.h>

#include "tensor/isa.h"
#include "tensor/random.h"
#include "threads/team.h"

// Stated limits, far above real use. They also keep every product of sizes inside 64 bits.
constexpr size_t MOST_ROWS = (size_t)1 << 31;
constexpr size_t MOST_NUMBERS = (size_t)1 << 32;
constexpr size_t MOST_UNITS = (size_t)1 << 24;
constexpr size_t MOST_PARAMETERS = (size_t)1 << 30;
constexpr size_t MOST_OPERATIONS = 100000;
constexpr size_t MOST_NUMBERS_IN_A_PASS = (size_t)1 << 28;
constexpr size_t MOST_CLASSES = 4096;

// The first upvalue of every function of the module.
typedef struct {
    Isa isa;
    Balance balance;
    Team team;
    Pool pool;
    Random random;
    lua_Integer seed; // that the generator was last started from
} Engine;

static inline Engine *engine_of(lua_State *L) {
    return lua_touserdata(L, lua_upvalueindex(1));
}

// Raises an error at the line that called into the library.
[[noreturn, gnu::format(printf, 2, 3)]] void fail(lua_State *L, const char *format, ...);
// A value as a message should show it. The text stays on the stack.
const char *describe(lua_State *L, int index);

// `name` is as the manual has it, and a method's count leaves out its object. Extra nils are
// harmless.
void refuse_extra_arguments(lua_State *L, const char *name, int most);
static inline void check_arguments(lua_State *L, const char *name, int most) {
    if (lua_gettop(L) > most + (strchr(name, ':') != nullptr))
        refuse_extra_arguments(L, name, most);
}

double check_number(lua_State *L, int index, const char *what);
size_t check_count(lua_State *L, int index, const char *what, size_t lowest, size_t highest);
Dtype check_dtype(lua_State *L, int index, Dtype otherwise);
extern const char *const dtype_names[];

// Raises the error of a Ctrl-C that is waiting.
int run_hooks(lua_State *L);

// If an argument is one of the Lua library's stand-in values, has the library record the call, and
// pushes the result.
bool defer_to_value(lua_State *L, const char *name);

// Fields of a table that the Lua library has built and checked.
double number_field(lua_State *L, int table, const char *name);
bool flag_field(lua_State *L, int table, const char *name);

// Pushes a table with a field for each of the names, which end in nullptr.
void push_record(lua_State *L, const char *const *names, const double *numbers);

// Pushes a userdata of `header` bytes, followed by `bytes` of aligned storage with slack.
// The collector owns it, so it cannot leak. Returns the storage.
char *push_storage(lua_State *L, size_t header, size_t bytes, int user_values);

// Each of our objects begins with the address of its Type, which is quicker to check than a
// metatable.
typedef struct {
    const char *name;
} Type;

static inline void *test_object(lua_State *L, int index, const Type *type) {
    const Type **object = lua_touserdata(L, index);
    return object && lua_rawlen(L, index) >= sizeof(void *) && *object == type ? object : nullptr;
}

void *check_object(lua_State *L, int index, const Type *type);
// Makes the userdata on top of the stack an object of the type.
void *mark_object(lua_State *L, const Type *type);

// Each file's functions, which module.c registers.
extern const luaL_Reg error_functions[], system_functions[], tensor_functions[], tensor_methods[],
    arithmetic_methods[], arithmetic_operators[], catalog_functions[], selection_functions[],
    file_functions[], csv_functions[], cell_functions[], scaling_functions[], network_functions[],
    network_methods[], parameter_functions[], parameter_methods[], forward_methods[],
    batch_functions[], scoring_functions[], training_functions[], online_methods[],
    random_functions[], program_functions[], onnx_writing_functions[], wiring_functions[],
    gradient_methods[], indexing_methods[], indexing_functions[], reduction_methods[],
    arithmetic_functions[], tracing_functions[], plotting_functions[], process_functions[],
    journal_functions[], unicode_functions[], table_functions[], json_functions[],
    json_text_functions[], image_functions[], text_functions[], stream_functions[],
    port_functions[], onnx_reading_functions[], replay_functions[];

#endif
