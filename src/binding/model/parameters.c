// Reading and writing a network's parameters.
#include "binding/data/checks.h"
#include "binding/model/handle.h"

static void check_range(lua_State *L, const Network *network, size_t first, size_t count) {
    if (first + count > network->program.count)
        fail(L, "the network has only %zu parameters", network->program.count);
}

static void push_parameters(lua_State *L, const Network *network, size_t first, Dims dims) {
    const Tensor *tensor = push_tensor(L, dims.rows, dims.columns, network->program.kernels->dtype);
    check_range(L, network, first, tensor_count(tensor));
    program_read(&network->program, network->program.block, first, tensor_count(tensor),
                 tensor->data, tensor->dtype);
}

static size_t check_first(lua_State *L) {
    return check_count(L, 2, "the first parameter", 1, MOST_PARAMETERS) - 1;
}

// read_parameters(net, first, rows, columns) -> tensor
static int core_read_parameters(lua_State *L) {
    Dims dims = {check_count(L, 3, "rows", 1, MOST_ROWS),
                 check_count(L, 4, "columns", 1, MOST_NUMBERS)};
    push_parameters(L, &check_handle(L)->network, check_first(L), dims);
    return 1;
}

static const Tensor *push_checked(lua_State *L, const Network *network, int index, const char *name,
                                  Dims dims) {
    Rows rows = rows_measure(L, index, name);
    if (rows.rows != dims.rows || rows.columns != dims.columns)
        fail(L, "%s must be %zu x %zu, not %zu x %zu", name, dims.rows, dims.columns, rows.rows,
             rows.columns);
    const Tensor *tensor = rows_push_tensor(L, &rows, network->program.kernels->dtype);
    check_finite(L, tensor, name, network->program.kernels->dtype);
    return tensor;
}

static void write_parameters(lua_State *L, Network *network, size_t first, const Tensor *tensor) {
    check_range(L, network, first, tensor_count(tensor));
    network_note_edit(network);
    program_write(&network->program, network->program.block, first, tensor_count(tensor),
                  tensor->data, tensor->dtype);
}

// as_parameters(net, values, name, rows, columns) -> a tensor that write_parameters will accept
static int core_as_parameters(lua_State *L) {
    Dims dims = {check_count(L, 4, "rows", 1, MOST_ROWS),
                 check_count(L, 5, "columns", 1, MOST_NUMBERS)};
    push_checked(L, &check_handle(L)->network, 2, luaL_checkstring(L, 3), dims);
    return 1;
}

// write_parameters(net, first, tensor)
static int core_write_parameters(lua_State *L) {
    write_parameters(L, &check_handle(L)->network, check_first(L), check_tensor(L, 3));
    return 0;
}

static int net_parameters(lua_State *L) {
    check_arguments(L, "net:parameters", 0);
    const Network *network = &check_handle(L)->network;
    push_parameters(L, network, 0, (Dims){1, network->program.count});
    return 1;
}

static int net_set_parameters(lua_State *L) {
    check_arguments(L, "net:set_parameters", 1);
    Network *network = &check_handle(L)->network;
    write_parameters(
        L, network, 0,
        push_checked(L, network, 2, "the parameters", (Dims){1, network->program.count}));
    lua_settop(L, 1);
    return 1;
}

static int net_blend(lua_State *L) {
    check_arguments(L, "net:blend", 2);
    Network *network = &check_handle(L)->network;
    const Program *other = &((const Handle *)check_object(L, 2, &network_type))->network.program;
    double share = check_number(L, 3, "the share");
    if (!(share >= 0 && share <= 1))
        fail(L, "the share must be from 0 to 1, not %s", describe(L, 3));
    if (!program_is_twin(&network->program, other))
        fail(L, "blend needs two networks with the same type and the same shapes of parameters, "
                "such as a network and its clone");
    if (!scaling_equal(network->program.scaling, other->scaling,
                       smaller(network->program.outputs, other->outputs)))
        fail(L, "the two networks scale their data differently, so their weights cannot be "
                "blended: start from a clone");
    network_blend(network, other, share);
    lua_settop(L, 1);
    return 1;
}

// moments(net) -> a row for each moment in the order of `parameters`, or nil; and the two betas'
// powers
static int core_moments(lua_State *L) {
    const Network *network = &check_handle(L)->network;
    size_t count = network->program.count ? network->moment_count : 0;
    const Tensor *rows =
        count ? push_tensor(L, count, network->program.count, network->program.kernels->dtype)
              : nullptr;
    if (rows) check_range(L, network, 0, rows->columns);
    for (size_t i = 0; rows && i < smaller(count, network->moment_count); i++)
        program_read(&network->program, network->moments + i * network->program.bytes, 0,
                     rows->columns, view_row(tensor_view(rows), i), rows->dtype);
    if (!rows) lua_pushnil(L);
    lua_pushnumber(L, network->optimizer.update.beta1_power);
    lua_pushnumber(L, network->optimizer.update.beta2_power);
    return 3;
}

// set_moments(net, ...) takes what `moments` gives.
static int core_set_moments(lua_State *L) {
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    const Tensor *rows = test_tensor(L, 2);
    network->optimizer.update.beta1_power = luaL_checknumber(L, 3);
    network->optimizer.update.beta2_power = luaL_checknumber(L, 4);
    if (!rows) return 0;
    handle_reserve_moments(L, handle, smaller(rows->rows, MOST_MOMENTS));
    if (rows->rows > network->moment_count || rows->columns != network->program.count)
        fail(L, "the optimizer's moments do not fit the network");
    for (size_t i = 0; i < rows->rows; i++)
        program_write(&network->program, network->moments + i * network->program.bytes, 0,
                      rows->columns, view_row(tensor_view(rows), i), rows->dtype);
    return 0;
}

const luaL_Reg parameter_functions[] = {
    {"moments", core_moments},
    {"set_moments", core_set_moments},
    {"read_parameters", core_read_parameters},
    {"as_parameters", core_as_parameters},
    {"write_parameters", core_write_parameters},
    {nullptr, nullptr},
};

const luaL_Reg parameter_methods[] = {
    {"parameters", net_parameters},
    {"blend", net_blend},
    {"set_parameters", net_set_parameters},
    {nullptr, nullptr},
};
