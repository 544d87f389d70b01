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

static bool may_follow(const InputRule *before, const InputRule *rule) {
    if (before->kind == INPUT_MISSING) return false;
    if (before->kind != INPUT_CATEGORY) return rule->kind != INPUT_CATEGORY;
    return rule->kind == INPUT_MISSING ||
           (rule->kind == INPUT_CATEGORY && rule->offset > before->offset);
}

// Gives whether the rules are in order.
static bool index_columns(Scaling *scaling) {
    size_t column = 0;
    scaling->leaves_pixels = scaling->inputs == scaling->columns;
    for (size_t i = 0; i < scaling->inputs; i++) {
        const InputRule *rule = &scaling->rules[i];
        if (!(rule->kind >= 0 && rule->kind < INPUT_KINDS && rule->kind == floor(rule->kind) &&
              rule->low <= rule->high))
            return false;
        if (column < scaling->columns && rule->column == (double)column + 1)
            scaling->starts[column++] = i;
        else if (i == 0 || rule->column != (double)column || !may_follow(rule - 1, rule))
            return false;
        scaling->leaves_pixels &= rule->kind == INPUT_NUMBER && rule->offset == 0 &&
                                  rule->factor == 1 && rule->low <= 0 && rule->high >= 1;
    }
    scaling->starts[column] = scaling->inputs;
    return column == scaling->columns;
}

// set_scaling(net, {columns, rules, centers, spreads, floors, spellings}), with the last for
// KEEP_CATEGORIES
static int core_set_scaling(lua_State *L) {
    Handle *handle = check_handle(L);
    Program *program = &handle->network.program;
    if (program->input->positions > 1 || program->tokens) fail(L, "only a flat row can be scaled");
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_getfield(L, 2, "columns");
    size_t columns = check_count(L, -1, "the number of columns", 1, program->inputs);
    Scaling *scaling =
        (Scaling *)push_storage(L, 0, sizeof *scaling + (columns + 1) * sizeof(size_t), 1);
    *scaling = (Scaling){.columns = columns, .inputs = program->inputs};
    lua_newtable(L);
    scaling->rules = (const InputRule *)keep_numbers(
        L, "rules", program->inputs * sizeof(InputRule) / sizeof(double));
    if (flag_field(L, 2, "centers")) {
        if (program->output->positions > 1 || program->targets != program->outputs)
            fail(L, "scaled targets must be a flat row, as wide as the outputs");
        scaling->centers = keep_numbers(L, "centers", program->outputs);
        scaling->spreads = keep_numbers(L, "spreads", program->outputs);
        scaling->floors = keep_numbers(L, "floors", program->outputs);
    }
    if (!index_columns(scaling)) fail(L, "the scaling's rules do not fit its columns");
    lua_setiuservalue(L, -2, 1);
    lua_setiuservalue(L, 1, KEEP_SCALING);
    lua_getfield(L, 2, "spellings");
    lua_setiuservalue(L, 1, KEEP_CATEGORIES);
    program->scaling = scaling;
    return 0;
}

const luaL_Reg scaling_functions[] = {{"set_scaling", core_set_scaling}, {nullptr, nullptr}};
