#include "binding/model/handle.h"

#include <stddef.h>
#include <string.h>

const Type network_type = {"network"};

Handle *check_handle(lua_State *L) {
    Handle *handle = check_object(L, 1, &network_type);
    if (handle->busy) fail(L, "a network cannot be used from inside its own activation or loss");
    return handle;
}

static Handle *handle_of(Caller *caller) {
    return (Handle *)((char *)caller - offsetof(Handle, caller));
}

// Calls the function under `count` arguments. An error stays on the stack for handle_leave.
static bool call_protected(Handle *handle, int count, int results) {
    if (handle->flushes) float_mode_restore(handle->float_mode);
    handle->caller.failed = lua_pcall(handle->L, count, results, 0) != LUA_OK;
    if (handle->flushes) handle->float_mode = float_mode_flush();
    return !handle->caller.failed;
}

static int complain_of_result(lua_State *L) {
    int function = (int)lua_tointeger(L, 2);
    bool is_loss = function < FIRST_ACTIVATION;
    const char *name = function % 2 == 0 ? "derivative" : is_loss ? "value" : "forward";
    fail(L, "the %s function of your %s must return a number, not %s", name,
         is_loss ? "loss" : "activation", describe(L, 1));
}

static int complain_of_probability(lua_State *L) {
    fail(L,
         "your output activation gave %.9g, but a cross-entropy needs probabilities, from 0 to 1",
         lua_tonumber(L, 1));
}

static void refuse_probability(Caller *caller, double output) {
    Handle *handle = handle_of(caller);
    lua_pushcfunction(handle->L, complain_of_probability);
    lua_pushnumber(handle->L, output);
    call_protected(handle, 1, 0);
}

static double call_function(Caller *caller, int function, const double *arguments, int count) {
    if (caller->failed) return 0;
    Handle *handle = handle_of(caller);
    lua_State *L = handle->L;
    lua_getiuservalue(L, 1, KEEP_FUNCTIONS);
    lua_rawgeti(L, -1, function);
    for (int i = 0; i < count; i++) lua_pushnumber(L, arguments[i]);
    if (!call_protected(handle, count, 1)) return 0;
    if (lua_type(L, -1) != LUA_TNUMBER) {
        lua_pushcfunction(L, complain_of_result);
        lua_insert(L, -2);
        lua_pushinteger(L, function);
        call_protected(handle, 2, 0);
        return 0;
    }
    double result = lua_tonumber(L, -1);
    lua_pop(L, 2);
    return result;
}

static void poll(Caller *caller) {
    Handle *handle = handle_of(caller);
    if (caller->failed) return;
    lua_pushcfunction(handle->L, run_hooks);
    if (call_protected(handle, 0, 0) && handle->on_poll) {
        lua_pushvalue(handle->L, handle->on_poll);
        call_protected(handle, 0, 0);
    }
}

Handle *push_handle(lua_State *L) {
    Handle *handle = lua_newuserdatauv(L, sizeof *handle, KEEP_COUNT);
    *handle = (Handle){
        .caller = {.call = call_function, .poll = poll, .refuse_probability = refuse_probability}};
    handle->network.program.caller = &handle->caller;
    handle->network.program.team = &engine_of(L)->team;
    return mark_object(L, &network_type);
}

void handle_enter_briefly(lua_State *L, Handle *handle) {
    handle->busy = true;
    handle->L = L;
    handle->flushes = false;
}

void handle_enter(lua_State *L, Handle *handle) {
    handle_enter_briefly(L, handle);
    handle->flushes = true;
    handle->float_mode = float_mode_flush();
}

void handle_leave(lua_State *L, Handle *handle) {
    if (handle->flushes) float_mode_restore(handle->float_mode);
    handle->busy = false;
    handle->on_poll = 0;
    if (!handle->caller.failed) return;
    handle->caller.failed = false;
    lua_error(L);
}

// Pushes storage, and says whether it is still what the network needs.
static char *push_block(lua_State *L, Handle *handle, size_t bytes) {
    size_t edition = handle->edition;
    char *block = push_storage(L, 0, bytes, 0);
    if (handle->edition == edition) return block;
    lua_pop(L, 1);
    return nullptr;
}

static void grow_workspace(lua_State *L, Handle *handle, Workspace workspace) {
    Program *program = &handle->network.program;
    Arena arena = {};
    program_carve_workspace(program, workspace, &arena);
    arena = (Arena){push_block(L, handle, arena.used), 0};
    if (!arena.base) return;
    program_carve_workspace(program, workspace, &arena);
    lua_setiuservalue(L, 1, KEEP_WORKSPACE);
}

static void add_gradient(lua_State *L, Handle *handle) {
    char *gradient = push_block(L, handle, network_gradient_bytes(&handle->network));
    if (!gradient) return;
    handle->network.gradient = gradient;
    handle->gradient_waits = false;
    lua_setiuservalue(L, 1, KEEP_GRADIENT);
}

void handle_reserve_moments(lua_State *L, Handle *handle, size_t count) {
    Network *network = &handle->network;
    if (count <= network->moment_count) return;
    char *moments = push_block(L, handle, count * network->program.bytes);
    if (!moments) return;
    size_t kept = smaller(network->moment_count, count) * network->program.bytes;
    if (kept) memcpy(moments, network->moments, kept);
    memset(moments + kept, 0, count * network->program.bytes - kept);
    network->moments = moments;
    network->moment_count = count;
    lua_setiuservalue(L, 1, KEEP_MOMENTS);
}

static size_t snapshot_bytes(const Network *network) {
    return sizeof(Snapshot) + (1 + network->moment_count) * network->program.bytes;
}

static void add_snapshots(lua_State *L, Handle *handle) {
    Guard *guard = &handle->network.guard;
    size_t bytes = round_up(snapshot_bytes(&handle->network), WIDEST_VECTOR);
    char *snapshots = push_block(L, handle, 2 * (bytes + SLACK));
    if (!snapshots) return;
    memset(snapshots + bytes, 0, SLACK);
    guard_restart(guard);
    guard->latest = (Snapshot *)snapshots;
    guard->good = (Snapshot *)(snapshots + bytes + SLACK);
    guard->snapshot_bytes = bytes;
    lua_setiuservalue(L, 1, KEEP_SNAPSHOTS);
}

void handle_prepare(lua_State *L, Handle *handle, size_t rows, Needs needs) {
    const Network *network = &handle->network;
    for (;;) {
        const Workspace *now = &network->program.workspace;
        size_t capacity = now->capacity;
        if (rows > capacity)
            capacity =
                larger(smaller(larger(rows, 2 * capacity), program_block_size(&network->program)),
                       capacity);
        if (needs & NEEDS_TRAINING && network->program.has_meetings)
            capacity = larger(capacity, rows);
        if (capacity > network->program.grain)
            capacity = round_up(capacity, network->program.grain);
        bool keeps_all = now->keeps_all || needs & NEEDS_ALL_VALUES;
        if (capacity > now->capacity || keeps_all != now->keeps_all)
            grow_workspace(L, handle, (Workspace){.capacity = capacity, .keeps_all = keeps_all});
        else if (needs & NEEDS_TRAINING && !network->gradient)
            add_gradient(L, handle);
        else if (needs & NEEDS_TRAINING &&
                 network->moment_count < optimizer_moments(&network->optimizer))
            handle_reserve_moments(L, handle, optimizer_moments(&network->optimizer));
        else if (needs & NEEDS_TRAINING && network->guard.snapshot_bytes < snapshot_bytes(network))
            add_snapshots(L, handle);
        else
            return;
    }
}

static void check_loss_suits_outputs(lua_State *L, const Network *network, LossId loss) {
    ActivationId output = program_output_activation(&network->program);
    if (!loss_facts[loss].compares_probabilities || output == ACTIVATION_softmax ||
        output == ACTIVATION_CUSTOM)
        return;
    bool binary = loss == LOSS_binary_cross_entropy;
    if (binary && output == ACTIVATION_sigmoid) return;
    fail(L,
         "%s needs outputs that are probabilities%s, but the output activation is %s: use output = "
         "\"%s\", or another loss",
         loss_facts[loss].name, binary ? "" : " adding up to 1", activation_facts[output].name,
         binary ? "sigmoid" : "softmax");
}

Loss handle_read_loss(lua_State *L, const Handle *handle, int index, int function) {
    if (lua_isnoneornil(L, index)) return handle->network.loss;
    if (!lua_istable(L, index)) {
        LossId id = (LossId)check_count(L, index, "a loss", 0, LOSS_CUSTOM - 1);
        check_loss_suits_outputs(L, &handle->network, id);
        return (Loss){id, 0};
    }
    lua_getiuservalue(L, 1, KEEP_FUNCTIONS);
    for (int i = 0; i < 2; i++) {
        lua_rawgeti(L, index, i + 1);
        lua_rawseti(L, -2, function + i);
    }
    lua_pop(L, 1);
    return (Loss){LOSS_CUSTOM, function};
}

void fail_for_waiting_gradient(lua_State *L, const char *method) {
    fail(L, "%s cannot run while gradients from backward wait: call net:update() first", method);
}

void check_edition(lua_State *L, const Handle *handle, size_t edition) {
    if (handle->edition != edition) fail(L, "the network was edited during the call");
}
