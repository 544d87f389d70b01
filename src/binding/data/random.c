// The global generator, and what is drawn from it.
#include <math.h>

#include "binding/data/rows.h"

static int nn_seed(lua_State *L) {
    check_arguments(L, "nn.seed", 1);
    int is_whole = 0;
    lua_Integer seed = lua_type(L, 1) == LUA_TNUMBER ? lua_tointegerx(L, 1, &is_whole) : 0;
    if (!is_whole) fail(L, "the seed must be a whole number, not %s", describe(L, 1));
    engine_of(L)->seed = seed;
    engine_of(L)->random = random_stream((uint64_t)seed, FOR_RESEEDING, 0);
    return 0;
}

// generator([state]) -> the state before, and the last seed
static int core_generator(lua_State *L) {
    Random *random = &engine_of(L)->random;
    lua_Integer before = (lua_Integer)random->state;
    random->state = (uint64_t)luaL_optinteger(L, 1, before);
    lua_pushinteger(L, before);
    lua_pushinteger(L, engine_of(L)->seed);
    return 2;
}

static int core_uniform(lua_State *L) {
    lua_pushnumber(L, random_uniform(&engine_of(L)->random));
    return 1;
}

static int nn_rand(lua_State *L) {
    check_arguments(L, "nn.rand", 3);
    const Tensor tensor = *push_from_sizes(L, push_tensor);
    Random random = engine_of(L)->random;
    for (size_t i = 0; i < tensor_count(&tensor); i++) {
        // Rounding 53 bits to a float32 could give 1.
        double value = tensor.dtype == DTYPE_FLOAT32
                           ? (double)(int32_t)(random_bits(&random) >> 40) * 0x1p-24
                           : random_uniform(&random);
        number_set(tensor.data, tensor.dtype, i, value);
    }
    engine_of(L)->random = random;
    return 1;
}

static void add_normals(Random *random, const Tensor *tensor, double sigma) {
    enum { RUN = 256 };
    double drawn[RUN];
    for (size_t done = 0, count = tensor_count(tensor); done < count; done += RUN) {
        size_t length = smaller(count - done, RUN);
        random_normals(random, drawn, length);
        for (size_t i = 0; i < length; i++)
            number_set(tensor->data, tensor->dtype, done + i,
                       number_get(tensor->data, tensor->dtype, done + i) + sigma * drawn[i]);
    }
}

static int nn_randn(lua_State *L) {
    check_arguments(L, "nn.randn", 3);
    add_normals(&engine_of(L)->random, push_from_sizes(L, push_zeros), 1);
    return 1;
}

static size_t sample_row(lua_State *L, const Tensor *tensor, size_t row) {
    double total = 0;
    for (size_t column = 0; column < tensor->columns; column++) {
        double probability = tensor_get(tensor, row, column);
        if (!(probability >= 0))
            fail(L, "row %zu, column %zu is %g, not a probability", row + 1, column + 1,
                 probability);
        total += probability;
    }
    if (!(fabs(total - 1) <= 0.02))
        fail(L,
             "the probabilities in row %zu add up to %.9g, not 1: nn.activation.softmax makes them "
             "of scores",
             row + 1, total);
    double left = random_uniform(&engine_of(L)->random) * total;
    size_t chosen = 0;
    for (size_t column = 0; column < tensor->columns && left >= 0; column++) {
        if (tensor_get(tensor, row, column) > 0) chosen = column;
        left -= tensor_get(tensor, row, column);
    }
    return chosen + 1;
}

static int nn_sample(lua_State *L) {
    check_arguments(L, "nn.sample", 1);
    Rows rows = rows_measure(L, 1, "the probabilities");
    const Tensor *tensor =
        rows_push_tensor(L, &rows, rows.tensor ? rows.tensor->dtype : DTYPE_FLOAT64);
    if (rows.rows == 1 && rows.form != FORM_NESTED)
        return lua_pushinteger(L, (lua_Integer)sample_row(L, tensor, 0)), 1;
    lua_createtable(L, (int)smaller(rows.rows, INT_MAX), 0);
    for (size_t row = 0; row < rows.rows; row++) {
        lua_pushinteger(L, (lua_Integer)sample_row(L, tensor, row));
        lua_rawseti(L, -2, (lua_Integer)row + 1);
    }
    return 1;
}

// perturb(tensor, sigma, rate) adds normal noise to a share of its numbers, and returns it.
static int core_perturb(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1);
    double sigma = luaL_checknumber(L, 2), rate = luaL_checknumber(L, 3);
    Random *random = &engine_of(L)->random;
    if (rate == 1) add_normals(random, tensor, sigma);
    for (size_t i = 0; rate < 1 && i < tensor_count(tensor); i++)
        if (random_uniform(random) < rate)
            number_set(tensor->data, tensor->dtype, i,
                       number_get(tensor->data, tensor->dtype, i) + sigma * random_normal(random));
    lua_settop(L, 1);
    return 1;
}

// mix(tensor, other) takes each number from the other with a chance of one half, and returns it.
static int core_mix(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1), *other = check_tensor(L, 2);
    luaL_argcheck(L, tensor_count(tensor) == tensor_count(other), 2, "another size");
    uint64_t coins = 0;
    for (size_t i = 0; i < tensor_count(tensor); i++, coins >>= 1) {
        if (i % 64 == 0) coins = random_bits(&engine_of(L)->random);
        double pair[2] = {number_get(tensor->data, tensor->dtype, i),
                          number_get(other->data, other->dtype, i)};
        number_set(tensor->data, tensor->dtype, i, pair[coins & 1]);
    }
    lua_settop(L, 1);
    return 1;
}

const luaL_Reg random_functions[] = {
    {"seed", nn_seed}, {"generator", core_generator}, {"uniform", core_uniform},
    {"rand", nn_rand}, {"randn", nn_randn},           {"perturb", core_perturb},
    {"mix", core_mix}, {"sample", nn_sample},         {nullptr, nullptr},
};
