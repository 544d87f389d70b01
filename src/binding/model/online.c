// Learning a batch at a time: step, and backward with update.
#include "binding/model/batch.h"
#include "train/step.h"

[[noreturn]] static void fail_for_divergence(lua_State *L, const Network *network, uint64_t steps,
                                             const char *sign) {
    lua_getiuservalue(L, 1, KEEP_STATE);
    const char *advice = lua_getfield(L, -1, "advice") == LUA_TSTRING ? lua_tostring(L, -1) : "";
    fail(L,
         "training diverged after %llu steps: %s. Try a learning rate below %g, or scale the "
         "inputs and targets%s",
         (unsigned long long)steps, sign, network->optimizer.lr, advice);
}

// The options of `step` and `update`. The weights are left on the stack.
typedef struct {
    double clip;
    int weights;
} Options;

static Options read_options(lua_State *L, int index, const char *owner, bool takes_weights) {
    Options options = {};
    if (lua_isnil(L, index)) return options;
    if (!lua_istable(L, index))
        fail(L, "%s takes its options by name, in a table, not %s", owner, describe(L, index));
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        if (strcmp(name, "clip") == 0) {
            options.clip = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
            if (!(options.clip > 0 && isfinite(options.clip)))
                fail(L, "clip must be a number above 0, not %s", describe(L, -1));
        } else if (takes_weights && strcmp(name, "weights") == 0) {
            options.weights = index + 1;
        } else {
            fail(L, "unknown option of %s: %s. The choices are: clip%s", owner, describe(L, -2),
                 takes_weights ? ", weights" : "");
        }
    }
    lua_pushliteral(L, "weights");
    lua_rawget(L, index);
    return options;
}

static int net_step(lua_State *L) {
    check_arguments(L, "net:step", 3);
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    lua_settop(L, 4);
    Options options = read_options(L, 4, "step", true);
    Batch batch = read_batch(L, handle, GOAL_DELTAS, NEEDS_TRAINING, options.weights);
    if (handle->gradient_waits) fail_for_waiting_gradient(L, "step");
    Pass pass = network_pass(network, &batch.examples, GOAL_DELTAS);
    double loss = 0;
    uint64_t steps = network->optimizer.steps;
    handle_enter(L, handle);
    bool stepped = guard_lone_step(network, &pass, options.clip, batch.scale, &loss);
    handle_leave(L, handle);
    lua_pushnumber(L, loss);
    if (stepped) return 1;
    fail_for_divergence(
        L, network, steps,
        lua_pushfstring(
            L, "the loss reached %s. The weights are the last good ones, from after %I steps",
            describe(L, -1), (lua_Integer)network->optimizer.steps));
}

static int net_backward(lua_State *L) {
    check_arguments(L, "net:backward", 2);
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    lua_settop(L, 3);
    Batch batch = read_batch(L, handle, GOAL_DELTAS_FROM_TARGETS, NEEDS_TRAINING, 0);
    Pass pass = network_pass(network, &batch.examples, GOAL_DELTAS_FROM_TARGETS);
    handle_enter(L, handle);
    step_gradient(&pass, network->gradient, handle->gradient_waits);
    handle_leave(L, handle);
    handle->gradient_waits = true;
    return 0;
}

static int net_update(lua_State *L) {
    check_arguments(L, "net:update", 1);
    Handle *handle = check_handle(L);
    lua_settop(L, 2);
    Options options = read_options(L, 2, "update", false);
    Network *network = &handle->network;
    handle_prepare(L, handle, 1, NEEDS_TRAINING);
    if (!handle->gradient_waits)
        fail(L, "there is nothing to update with: call net:backward first");
    handle->gradient_waits = false;
    uint64_t steps = network->optimizer.steps;
    Extent extent = network->program.kernels->extent(
        network->gradient, network->program.bytes / network->program.kernels->size);
    if (network->program.bytes && (extent.has_nan || isinf(extent.lowest) || isinf(extent.highest)))
        fail_for_divergence(L, network, steps, "the gradient is not finite");
    handle_enter(L, handle);
    bool updated = step_update(network, options.clip);
    handle_leave(L, handle);
    if (updated) return 0;
    network_forget_moments(network); // the weights are still finite, but these may not be
    fail_for_divergence(L, network, steps, "the update overflowed");
}

const luaL_Reg online_methods[] = {
    {"step", net_step},
    {"backward", net_backward},
    {"update", net_update},
    {nullptr, nullptr},
};
