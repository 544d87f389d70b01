// Building a network, and the settings that it remembers.
#include <string.h>

#include "binding/model/handle.h"
#include "binding/model/program.h"

// Pushes the storage for a copy of another network's program, if that was planned from the same.
static bool push_copy(lua_State *L, int index, int other, Program *program) {
    const Handle *original = other ? test_object(L, other, &network_type) : nullptr;
    if (!original || original->network.program.kernels != program->kernels) return false;
    size_t edition = original->edition;
    lua_getiuservalue(L, other, KEEP_PROGRAM);
    lua_getiuservalue(L, -1, 1);
    bool is_same = lua_rawequal(L, -1, index);
    lua_pop(L, 2);
    if (!is_same) return false;
    Arena arena = {};
    program_copy(program, &original->network.program, &arena);
    arena = (Arena){push_storage(L, 0, arena.used, 1), 0};
    check_edition(L, original, edition);
    program_copy(program, &original->network.program, &arena);
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -2, 1);
    return true;
}

// Gives the network at index 1 the program at an index. Its parameters stay, if they are the same.
static void adopt_program(lua_State *L, Handle *handle, int index, int relative) {
    Program *own = &handle->network.program;
    Program program = {.kernels = own->kernels, .team = own->team, .caller = own->caller};
    if (!push_copy(L, index, relative, &program)) push_program(L, index, &program);
    char *block = own->block;
    if (block) {
        if (!program_is_twin(&program, own)) fail(L, "the network was edited during the call");
        if (handle->gradient_waits && program.gradient_bytes != own->gradient_bytes)
            fail_for_waiting_gradient(L, "a change of the loss");
    } else {
        block = memset(push_storage(L, 0, program.bytes, 0), 0, program.bytes);
        lua_setiuservalue(L, 1, KEEP_PARAMETERS);
    }
    for (size_t i = 0; i < program.parameters.count; i++)
        program.parameters.nodes[i]->is_frozen = own->block && own->parameters.nodes[i]->is_frozen;
    if (program.gradient_bytes != own->gradient_bytes) handle->network.gradient = nullptr;
    program.team = own->team;
    program.scaling = own->scaling;
    program.changes = own->changes;
    program.workspace.keeps_all = own->workspace.keeps_all;
    *own = program;
    program_find_dependence(own);
    program_attach(own, block);
    lua_setiuservalue(L, 1, KEEP_PROGRAM);
    handle->input_shape = own->input->shape;
    handle->output_shape = own->output->shape;
    handle->edition++;
    handle_prepare(L, handle, 1, NEEDS_NOTHING);
}

// network(state, program [, relative]), where the state has a dtype, and the program its `pairs`.
// Its weights are zero. A network that may have the same program can save the planning.
static int core_network(lua_State *L) {
    enum { STATE = 2, PROGRAM, RELATIVE };
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 3);
    Handle *handle = push_handle(L);
    lua_insert(L, 1);
    lua_getfield(L, STATE, "dtype");
    handle->network.program.kernels = engine_of(L)->isa.kernels[check_dtype(L, -1, DTYPE_FLOAT32)];
    adopt_program(L, handle, PROGRAM, RELATIVE);

    lua_newtable(L);
    int functions = lua_gettop(L);
    lua_getfield(L, PROGRAM, "pairs");
    for (int pair = 1; lua_rawgeti(L, functions + 1, pair) == LUA_TTABLE; pair++, lua_pop(L, 1))
        for (int side = 0; side < 2; side++) {
            lua_rawgeti(L, -1, side + 1);
            lua_rawseti(L, functions, pair_function(pair) + side);
        }
    lua_settop(L, functions);
    lua_setiuservalue(L, 1, KEEP_FUNCTIONS);
    lua_settop(L, STATE);
    lua_setiuservalue(L, 1, KEEP_STATE);
    return 1;
}

// set_program(net, program): the same model with another objective
static int core_set_program(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    Handle *handle = check_handle(L);
    adopt_program(L, handle, 2, 0);
    guard_reset(&handle->network.guard);
    return 0;
}

// set_frozen(net, set of the places of parameters)
static int core_set_frozen(lua_State *L) {
    Handle *handle = check_handle(L);
    Program *program = &handle->network.program;
    luaL_checktype(L, 2, LUA_TTABLE);
    if (handle->gradient_waits) fail_for_waiting_gradient(L, "freeze or unfreeze");
    for (size_t i = 0; i < program->parameters.count; i++, lua_pop(L, 1))
        program->parameters.nodes[i]->is_frozen = lua_rawgeti(L, 2, (lua_Integer)i + 1) != LUA_TNIL;
    program_find_dependence(program);
    guard_restart(&handle->network.guard); // or going back could change what is frozen
    return 0;
}

// initialise(net [, seed]): fresh weights. Without a seed, the global generator gives one.
static int core_initialise(lua_State *L) {
    Handle *handle = check_handle(L);
    bool has_seed = !lua_isnoneornil(L, 2);
    handle->network.seed =
        has_seed ? (uint64_t)luaL_checkinteger(L, 2) : random_bits(&engine_of(L)->random);
    handle->gradient_waits = false;
    network_initialise(&handle->network);
    return 0;
}

// Gives the network at index 1 a copy of a table that the one at index 2 keeps.
static void copy_table(lua_State *L, int kept, int fields) {
    lua_createtable(L, 0, fields);
    lua_getiuservalue(L, 2, kept);
    for (lua_pushnil(L); lua_next(L, -2); lua_rawset(L, -5)) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
    }
    lua_pop(L, 1);
    lua_setiuservalue(L, 1, kept);
}

// What a network has learned, and how it goes on learning.
static void copy_learning(Network *to, const Network *from) {
    for (size_t i = 0; i < to->program.parameters.count; i++)
        to->program.parameters.nodes[i]->is_frozen = from->program.parameters.nodes[i]->is_frozen;
    program_find_dependence(&to->program);
    memcpy(to->program.block, from->program.block, to->program.bytes);
    program_note_change(&to->program);
    if (to->moment_count) memcpy(to->moments, from->moments, to->moment_count * to->program.bytes);
    to->program.scaling = from->program.scaling;
    to->optimizer = from->optimizer;
    to->optimizer.update.lr = from->optimizer.lr; // a schedule may be setting it
    to->loss = from->loss;
    to->seed = from->seed;
    to->epochs = from->epochs;
    to->epoch_rows = from->epoch_rows;
}

static int net_clone(lua_State *L) {
    enum { ORIGINAL = 2, PLANNED, PROGRAM, USUAL_FIELDS = 16 };
    static const int shared[] = {KEEP_LABELS, KEEP_CATEGORIES, KEEP_SCALING, KEEP_PORTS};
    check_arguments(L, "net:clone", 0);
    const Handle *original = check_object(L, 1, &network_type);
    size_t edition = original->edition;
    lua_settop(L, 1);
    Handle *handle = push_handle(L);
    lua_insert(L, 1);
    lua_getiuservalue(L, ORIGINAL, KEEP_PROGRAM);
    lua_getiuservalue(L, PLANNED, 1);
    handle->network.program.kernels = original->network.program.kernels;
    adopt_program(L, handle, PROGRAM, ORIGINAL);
    copy_table(L, KEEP_STATE, USUAL_FIELDS);
    copy_table(L, KEEP_FUNCTIONS, 0);
    while (handle->network.moment_count < original->network.moment_count)
        handle_reserve_moments(L, handle, original->network.moment_count);
    check_edition(L, original, edition);

    copy_learning(&handle->network, &original->network);
    handle->records_loss = original->records_loss;
    handle->has_ports = original->has_ports;
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++) {
        lua_getiuservalue(L, ORIGINAL, shared[i]);
        lua_setiuservalue(L, 1, shared[i]);
    }
    lua_settop(L, 1);
    return 1;
}

// replace(net, twin): takes the twin's program and weights, keeps its own seed and count of epochs,
// and starts its optimizer afresh. The twin must not be used again.
static int core_replace(lua_State *L) {
    Handle *handle = check_handle(L);
    const Handle *twin = check_object(L, 2, &network_type);
    Network network = twin->network;
    network.program.caller = &handle->caller;
    network.seed = handle->network.seed;
    network.epochs = handle->network.epochs;
    handle->network = network;
    handle->has_ports = twin->has_ports;
    handle->input_shape = twin->input_shape, handle->output_shape = twin->output_shape;
    handle->edition++;
    for (int value = 1; value <= KEEP_COUNT; value++) {
        lua_getiuservalue(L, 2, value);
        lua_setiuservalue(L, 1, value);
    }
    return 0;
}

static int core_state(lua_State *L) {
    check_object(L, 1, &network_type);
    lua_getiuservalue(L, 1, KEEP_STATE);
    return 1;
}

static int core_is_network(lua_State *L) {
    lua_pushboolean(L, test_object(L, 1, &network_type) != nullptr);
    return 1;
}

static void set_integer(lua_State *L, const char *name, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, name);
}

// counters(net) -> {epochs, epoch_rows, steps, seed, gradient_waits}
static int core_counters(lua_State *L) {
    const Handle *handle = check_object(L, 1, &network_type);
    lua_createtable(L, 0, 5);
    set_integer(L, "epochs", handle->network.epochs);
    set_integer(L, "epoch_rows", handle->network.epoch_rows);
    set_integer(L, "steps", handle->network.optimizer.steps);
    set_integer(L, "seed", handle->network.seed);
    lua_pushboolean(L, handle->gradient_waits);
    lua_setfield(L, -2, "gradient_waits");
    return 1;
}

static uint64_t integer_field(lua_State *L, const char *name) {
    lua_getfield(L, 2, name);
    return (uint64_t)lua_tointeger(L, -1);
}

// set_counters(net, counters), in which those that are absent are zero
static int core_set_counters(lua_State *L) {
    Network *network = &check_handle(L)->network;
    luaL_checktype(L, 2, LUA_TTABLE);
    network->epochs = integer_field(L, "epochs");
    network->epoch_rows = integer_field(L, "epoch_rows");
    network->seed = integer_field(L, "seed");
    optimizer_set_steps(&network->optimizer, integer_field(L, "steps"));
    return 0;
}

// set_loss(net, loss) takes what handle_read_loss does, or the function that records a loss.
static int core_set_loss(lua_State *L) {
    Handle *handle = check_handle(L);
    bool is_recorded = lua_isfunction(L, 2);
    Loss loss = is_recorded ? (Loss){LOSS_mse, 0} : handle_read_loss(L, handle, 2, OWN_LOSS);
    if (loss.id != handle->network.loss.id) guard_reset(&handle->network.guard);
    handle->network.loss = loss;
    handle->records_loss = is_recorded;
    lua_getiuservalue(L, 1, KEEP_FUNCTIONS);
    lua_pushvalue(L, 2);
    if (is_recorded) lua_rawseti(L, -2, OWN_LOSS);
    return 0;
}

// set_optimizer(net, id, settings)
static int core_set_optimizer(lua_State *L) {
    Network *network = &check_handle(L)->network;
    OptimizerId id = (OptimizerId)check_count(L, 2, "an optimizer", 0, OPTIMIZER_COUNT - 1);
    luaL_checktype(L, 3, LUA_TTABLE);
    Update settings = {.lr = number_field(L, 3, "lr"),
                       .weight_decay = number_field(L, 3, "weight_decay"),
                       .momentum = number_field(L, 3, "momentum"),
                       .dampening = number_field(L, 3, "dampening"),
                       .alpha = number_field(L, 3, "alpha"),
                       .eps = number_field(L, 3, "eps"),
                       .nesterov = flag_field(L, 3, "nesterov"),
                       .centered = flag_field(L, 3, "centered"),
                       .amsgrad = flag_field(L, 3, "amsgrad")};
    if (lua_getfield(L, 3, "betas") == LUA_TTABLE) {
        lua_rawgeti(L, -1, 1);
        lua_rawgeti(L, -2, 2);
        settings.beta1 = lua_tonumber(L, -2);
        settings.beta2 = lua_tonumber(L, -1);
    }
    if (id != network->optimizer.id) network_forget_moments(network);
    optimizer_configure(&network->optimizer, id, &settings);
    return 0;
}

const luaL_Reg network_functions[] = {
    {"network", core_network},
    {"set_program", core_set_program},
    {"set_frozen", core_set_frozen},
    {"initialise", core_initialise},
    {"replace", core_replace},
    {"state", core_state},
    {"is_network", core_is_network},
    {"counters", core_counters},
    {"set_counters", core_set_counters},
    {"set_loss", core_set_loss},
    {"set_optimizer", core_set_optimizer},
    {nullptr, nullptr},
};

const luaL_Reg network_methods[] = {{"clone", net_clone}, {nullptr, nullptr}};
