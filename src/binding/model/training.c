// The epochs of one call of `fit`.
#include "binding/model/batch.h"
#include "train/epoch.h"

static const Type trainer_type = {"trainer"};

typedef struct {
    const Type *type;
    const Handle *owner;
    Training training;
} Trainer;

enum { KEEP_OWNER = 1, KEEP_INPUTS, KEEP_TARGETS, KEEP_WEIGHTS };

// trainer(net, x, y, {batch, shuffle, clip, scale, weights, last_step, shift, flip})
static int core_trainer(lua_State *L) {
    enum { OPTIONS = 4 };
    const Handle *handle = check_handle(L);
    Training training = {.examples = check_examples(L, handle)};
    luaL_checktype(L, OPTIONS, LUA_TTABLE);
    size_t rows = training.examples.rows;
    training.scale = number_field(L, OPTIONS, "scale");
    training.clip = number_field(L, OPTIONS, "clip");
    training.batch = (size_t)fmax(fmin(number_field(L, OPTIONS, "batch"), (double)rows), 1);
    training.last_step = (uint64_t)number_field(L, OPTIONS, "last_step");
    if (handle->input_shape.rank > 1)
        training.augmentation = (Augmentation){(size_t)number_field(L, OPTIONS, "shift"),
                                               flag_field(L, OPTIONS, "flip")};
    bool shuffles = flag_field(L, OPTIONS, "shuffle");

    lua_settop(L, OPTIONS);
    lua_getfield(L, OPTIONS, "weights");
    lua_replace(L, OPTIONS);
    training.examples.weights = weights_at(L, OPTIONS, rows);

    char *order =
        push_storage(L, sizeof(Trainer), shuffles ? rows * sizeof(uint32_t) : 0, KEEP_WEIGHTS);
    training.order = shuffles ? (uint32_t *)order : nullptr;
    *(Trainer *)lua_touserdata(L, -1) = (Trainer){&trainer_type, handle, training};
    for (int argument = KEEP_OWNER; argument <= KEEP_WEIGHTS; argument++) {
        lua_pushvalue(L, argument);
        lua_setiuservalue(L, -2, argument);
    }
    return 1;
}

// run_epochs(net, trainer, losses, count, lr, target_loss, on_poll) appends to `losses`. The rate
// may be a row with one for each step.
// It stops early at the target, or after some tens of milliseconds. If training diverges, it
// returns the number of that batch and its loss.
static int core_run_epochs(lua_State *L) {
    enum { TRAINER = 2, LOSSES, COUNT, RATE, TARGET, ON_POLL, WORK_IN_A_CALL = 1 << 24 };
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    Trainer *trainer = check_object(L, TRAINER, &trainer_type);
    luaL_argcheck(L, trainer->owner == handle, TRAINER, "another network's trainer");
    luaL_checktype(L, LOSSES, LUA_TTABLE);
    lua_Integer done = (lua_Integer)lua_rawlen(L, LOSSES), count = luaL_checkinteger(L, COUNT);
    const Tensor *rates = test_tensor(L, RATE);
    luaL_argcheck(L, !rates || rates->dtype == DTYPE_FLOAT64, RATE, "float64");
    trainer->training.rates = rates ? (const double *)rates->data : nullptr;
    trainer->training.rate_count = rates ? tensor_count(rates) : 0;
    double rate = rates ? 0 : luaL_checknumber(L, RATE),
           target = luaL_optnumber(L, TARGET, -INFINITY);
    int on_poll = lua_isfunction(L, ON_POLL) ? ON_POLL : 0;
    handle_prepare(L, handle, trainer->training.batch, NEEDS_TRAINING);
    if (handle->gradient_waits) fail_for_waiting_gradient(L, "fit");
    if (!examples_fit(&trainer->training.examples, &network->program))
        fail(L, "the loss was recorded for other targets during the call");

    size_t epoch_work = trainer->training.examples.rows * network->program.work + 1000;
    for (size_t work = 0; count > 0 && work < WORK_IN_A_CALL; count--, work += epoch_work) {
        network->optimizer.update.lr = rate;
        handle->on_poll = on_poll;
        handle_enter(L, handle);
        EpochResult result = epoch_run(network, &trainer->training);
        network->optimizer.update.lr = network->optimizer.lr;
        handle_leave(L, handle);
        if (!result.finished) lua_pushinteger(L, (lua_Integer)result.batch);
        lua_pushnumber(L, result.loss);
        if (!result.finished) return 2;
        lua_rawseti(L, LOSSES, ++done);
        uint64_t last_step = trainer->training.last_step;
        if (result.loss <= target || (last_step && network->optimizer.steps >= last_step)) break;
    }
    return 0;
}

// train_together(trainers, rates) takes a step at each rate with each of their networks, a network
// to a thread. One that diverges keeps its last good weights.
static int core_train_together(lua_State *L) {
    enum { TRAINERS = 2, RATES, MOST_MEMBERS = 64 };
    lua_settop(L, 2);
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_pushnil(L);
    lua_insert(L, 1); // each network takes its turn there
    const Tensor *rates = check_tensor(L, RATES);
    size_t count = lua_rawlen(L, TRAINERS);
    luaL_argcheck(L, count <= MOST_MEMBERS && rates->dtype == DTYPE_FLOAT64, 1, "too many");
    Learner learners[MOST_MEMBERS];
    for (size_t i = 0; i < count; i++, lua_settop(L, RATES)) {
        lua_rawgeti(L, TRAINERS, (lua_Integer)i + 1);
        Trainer *trainer = check_object(L, -1, &trainer_type);
        lua_getiuservalue(L, -1, KEEP_OWNER);
        lua_replace(L, 1);
        Handle *handle = check_handle(L);
        handle_prepare(L, handle, trainer->training.batch, NEEDS_TRAINING);
        luaL_argcheck(L,
                      !handle->network.program.calls_back && handle->network.loss.id != LOSS_CUSTOM,
                      1, "no Lua functions");
        learners[i] = (Learner){&handle->network, &trainer->training};
    }
    epochs_together(&engine_of(L)->team, learners, count, (const double *)rates->data,
                    tensor_count(rates));
    return 0;
}

const luaL_Reg training_functions[] = {
    {"train_together", core_train_together},
    {"trainer", core_trainer},
    {"run_epochs", core_run_epochs},
    {nullptr, nullptr},
};
