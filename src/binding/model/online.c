// Learning a batch at a time: step, and backward with update.
#include "binding/model/examples.h"
#include "train/step.h"

static _Noreturn void fail_for_divergence(lua_State *L, const Network *network, uint64_t steps,
                                          const char *sign) {
    fail(L,
         "training diverged after %llu steps: %s. Try a learning rate below %g, or scale the "
         "inputs and targets",
         (unsigned long long)steps, sign, network->optimizer.lr);
}

static int net_step(lua_State *L) {
    check_arguments(L, "net:step", 2);
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    lua_settop(L, 3);
    double scale = 0;
    Examples examples = read_batch(L, handle, GOAL_DELTAS, &scale);
    if (handle->gradient_waits) fail_for_waiting_gradient(L, "step");
    Pass pass = {.network = network,
                 .examples = &examples,
                 .rows = examples.rows,
                 .goal = GOAL_DELTAS,
                 .loss = network->loss,
                 .training = true};
    double loss = 0;
    uint64_t steps = network->optimizer.steps;
    handle_enter(L, handle);
    bool stepped = guard_lone_step(&pass, scale, &loss);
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
    Examples examples = read_batch(L, handle, GOAL_DELTAS_FROM_TARGETS, NULL);
    Pass pass = {.network = network,
                 .examples = &examples,
                 .rows = examples.rows,
                 .goal = GOAL_DELTAS_FROM_TARGETS};
    handle_enter(L, handle);
    step_gradient(&pass, network->gradient, handle->gradient_waits);
    handle_leave(L, handle);
    handle->gradient_waits = true;
    return 0;
}

static int net_update(lua_State *L) {
    check_arguments(L, "net:update", 0);
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    handle_prepare(L, handle, 1, NEEDS_TRAINING);
    if (!handle->gradient_waits)
        fail(L, "there is nothing to update with: call net:backward first");
    handle->gradient_waits = false;
    uint64_t steps = network->optimizer.steps;
    Extent extent =
        network->kernels->extent(network->gradient, network->bytes / network->kernels->size);
    if (extent.has_nan || isinf(extent.lowest) || isinf(extent.highest))
        fail_for_divergence(L, network, steps, "the gradient is not finite");
    handle_enter(L, handle);
    bool updated = step_update(network, 0);
    handle_leave(L, handle);
    if (updated) return 0;
    network_forget_moments(network); // the weights are still finite, but these may not be
    fail_for_divergence(L, network, steps, "the update overflowed");
}

const luaL_Reg online_methods[] = {
    {"step", net_step},
    {"backward", net_backward},
    {"update", net_update},
    {NULL, NULL},
};
