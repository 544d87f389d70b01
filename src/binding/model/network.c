// Building a network, and the settings that it remembers.
#include <string.h>

#include "binding/model/handle.h"
#include "binding/model/layers.h"

// Gives the network at index 1 the layers in the list at `list`, and room for their parameters.
static void build(lua_State *L, Handle *handle, int list) {
    Network network = handle->network;
    network.layer_count = lua_rawlen(L, list);
    if (network.layer_count < 1 || network.layer_count > MOST_LAYERS)
        fail(L, "a network has from 1 to %zu layers, not %zu", MOST_LAYERS, network.layer_count);
    network.layers = (Layer *)push_storage(L, 0, network.layer_count * sizeof(Layer), 2);
    lua_pushvalue(L, list);
    lua_setiuservalue(L, -2, 2);
    for (size_t i = 0; i < network.layer_count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        network.layers[i] = read_layer(L, lua_gettop(L));
        lua_pop(L, 1);
    }
    network_plan(&network);
    if (network.count > MOST_PARAMETERS)
        fail(L, "the network would have %zu parameters: the limit is %zu", network.count,
             MOST_PARAMETERS);
    network_attach(&network, push_storage(L, 0, network.bytes, 0));
    memset(network.parameters, 0, network.bytes);
    lua_setiuservalue(L, -2, 1);
    lua_setiuservalue(L, 1, KEEP_LAYERS);
    handle->network = network;
}

// network(state), where state has inputs, dtype, layers and functions. Its weights are zero.
static int core_network(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    Handle *handle = push_handle(L);
    lua_insert(L, 1);
    Network *network = &handle->network;
    lua_getfield(L, 2, "inputs");
    network->inputs = check_count(L, -1, "the number of inputs", 1, MOST_UNITS);
    lua_getfield(L, 2, "dtype");
    network->kernels = engine_of(L)->isa.kernels[check_dtype(L, -1, DTYPE_FLOAT32)];
    lua_getfield(L, 2, "layers");
    build(L, handle, lua_gettop(L));

    lua_getfield(L, 2, "functions");
    lua_newtable(L);
    for (lua_Integer i = 1; lua_rawgeti(L, -2, i) != LUA_TNIL; i++)
        lua_rawseti(L, -2, FIRST_ACTIVATION - 1 + i);
    lua_pop(L, 1);
    lua_setiuservalue(L, 1, KEEP_FUNCTIONS);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, KEEP_STATE);
    handle_prepare(L, handle, 1, NEEDS_NOTHING);
    return 1;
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

// copy_learning(net, twin): all that the twin has learned, its optimizer's moments included
static int core_copy_learning(lua_State *L) {
    Handle *handle = check_handle(L);
    Network *to = &handle->network;
    const Network *from = &((const Handle *)check_object(L, 2, &network_type))->network;
    handle_reserve_moments(L, handle, from->moment_count);
    luaL_argcheck(L, to->bytes == from->bytes && to->moment_count == from->moment_count, 2,
                  "not a twin");
    memcpy(to->parameters, from->parameters, to->bytes);
    if (to->moment_count) memcpy(to->moments, from->moments, to->moment_count * to->bytes);
    to->optimizer = from->optimizer;
    to->seed = from->seed;
    to->epochs = from->epochs;
    return 0;
}

// become(net, twin): takes the twin's layers and weights, keeps its own seed and count of epochs,
// and starts its optimizer afresh. The twin must not be used again.
static int core_become(lua_State *L) {
    Handle *handle = check_handle(L);
    Network network = ((const Handle *)check_object(L, 2, &network_type))->network;
    network.caller = &handle->caller;
    network.seed = handle->network.seed;
    network.epochs = handle->network.epochs;
    handle->network = network;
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
    lua_pushboolean(L, test_object(L, 1, &network_type) != NULL);
    return 1;
}

// counts(net) -> epochs, steps, seed, whether a gradient waits
static int core_counts(lua_State *L) {
    const Handle *handle = check_object(L, 1, &network_type);
    lua_pushinteger(L, (lua_Integer)handle->network.epochs);
    lua_pushinteger(L, (lua_Integer)handle->network.optimizer.steps);
    lua_pushinteger(L, (lua_Integer)handle->network.seed);
    lua_pushboolean(L, handle->gradient_waits);
    return 4;
}

// set_counts(net, epochs, steps, seed)
static int core_set_counts(lua_State *L) {
    Network *network = &check_handle(L)->network;
    network->epochs = (uint64_t)luaL_checkinteger(L, 2);
    optimizer_set_steps(&network->optimizer, (uint64_t)luaL_checkinteger(L, 3));
    network->seed = (uint64_t)luaL_checkinteger(L, 4);
    return 0;
}

static int core_set_loss(lua_State *L) {
    Handle *handle = check_handle(L);
    Loss loss = handle_read_loss(L, handle, 2, OWN_LOSS);
    if (loss.id != handle->network.loss.id) guard_reset(&handle->network.guard);
    handle->network.loss = loss;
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
    {"initialise", core_initialise},
    {"copy_learning", core_copy_learning},
    {"become", core_become},
    {"state", core_state},
    {"is_network", core_is_network},
    {"counts", core_counts},
    {"set_counts", core_set_counts},
    {"set_loss", core_set_loss},
    {"set_optimizer", core_set_optimizer},
    {NULL, NULL},
};
