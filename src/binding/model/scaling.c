// Gives a network the scaling that the Lua library has learned from data.
#include "binding/model/handle.h"

// Anchors a float64 tensor of `count` numbers in the table on top of the stack.
static const double *keep_numbers(lua_State *L, const char *name, size_t count) {
    lua_getfield(L, 2, name);
    const Tensor *tensor = check_tensor(L, -1);
    if (tensor->dtype != DTYPE_FLOAT64 || tensor_count(tensor) != count)
        fail(L, "the scaling's %s do not fit the network", name);
    lua_setfield(L, -2, name);
    return (const double *)tensor->data;
}

// set_scaling(net, {columns, categories, offsets, factors, fills, centers, spreads, lookups})
// `lookups` has, for each column of categories, a table from names to numbers.
static int core_set_scaling(lua_State *L) {
    Handle *handle = check_handle(L);
    Program *program = &handle->network.program;
    if (program->input->positions > 1 || program->tokens) fail(L, "only a flat row can be scaled");
    luaL_checktype(L, 2, LUA_TTABLE);
    Scaling *scaling = (Scaling *)push_storage(L, 0, sizeof *scaling, 1);
    lua_getfield(L, 2, "columns");
    *scaling =
        (Scaling){.columns = check_count(L, -1, "the number of columns", 1, program->inputs)};
    lua_pop(L, 1);
    lua_newtable(L);
    scaling->categories = keep_numbers(L, "categories", scaling->columns);
    scaling->offsets = keep_numbers(L, "offsets", program->inputs);
    scaling->factors = keep_numbers(L, "factors", program->inputs);
    scaling->fills = keep_numbers(L, "fills", program->inputs);
    if (flag_field(L, 2, "centers")) {
        if (program->output->positions > 1 || program->targets != program->outputs)
            fail(L, "scaled targets must be a flat row, as wide as the outputs");
        scaling->centers = keep_numbers(L, "centers", program->outputs);
        scaling->spreads = keep_numbers(L, "spreads", program->outputs);
    }
    double inputs = 0;
    scaling->leaves_pixels = true;
    for (size_t i = 0; i < scaling->columns; i++) {
        double count = scaling->categories[i];
        inputs += count == 0 ? 1 : count >= 1 && count == floor(count) ? count : NAN;
        scaling->leaves_pixels &=
            count == 0 && scaling->offsets[i] == 0 && scaling->factors[i] == 1;
    }
    if (inputs != (double)program->inputs)
        fail(L, "the scaling's categories do not fit the network");
    lua_setiuservalue(L, -2, 1);
    lua_setiuservalue(L, 1, KEEP_SCALING);
    lua_getfield(L, 2, "lookups");
    lua_setiuservalue(L, 1, KEEP_CATEGORIES);
    program->scaling = scaling;
    return 0;
}

const luaL_Reg scaling_functions[] = {{"set_scaling", core_set_scaling}, {NULL, NULL}};
