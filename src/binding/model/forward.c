// net:forward, the call that games make every frame.
#include "binding/model/batch.h"
#include "binding/model/ports.h"

enum { INPUTS = 2, OUT = 3 };

static void make_out_rows(lua_State *L, Dims dims) {
    for (size_t row = 1; row <= dims.rows; row++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, OUT, (lua_Integer)row) == LUA_TTABLE) continue;
        lua_createtable(L, (int)dims.columns, 0);
        lua_rawseti(L, OUT, (lua_Integer)row);
    }
}

// This comes last, since a row of `out` may also be one of the inputs.
static void trim_out(lua_State *L, Form form, Dims dims) {
    table_trim(L, OUT, form == FORM_NESTED ? dims.rows : dims.columns);
    for (size_t row = 1; form == FORM_NESTED && row <= dims.rows; row++, lua_pop(L, 1))
        if (lua_rawgeti(L, OUT, (lua_Integer)row) == LUA_TTABLE)
            table_trim(L, lua_gettop(L), dims.columns);
}

// Outputs in the user's units keep float64, which a large offset needs.
static Dtype result_dtype(const Program *program) {
    return scales_outputs(program->scaling) ? DTYPE_FLOAT64 : program->kernels->dtype;
}

// Leaves the result's container at OUT, and returns it if it is a tensor.
static const Tensor *find_out(lua_State *L, const Program *program, const Rows *x, Form form) {
    Dims dims = {x->rows, program->outputs};
    Dtype dtype = result_dtype(program);
    int type = lua_type(L, OUT);
    if (type == LUA_TTABLE) {
        if (x->columns != dims.columns && lua_rawequal(L, INPUTS, OUT))
            fail(L,
                 "out can be the inputs' own table only when there are as many outputs as inputs");
        return nullptr;
    }
    if (type == LUA_TNIL) {
        const Tensor *out =
            x->form == FORM_TENSOR ? push_tensor(L, dims.rows, dims.columns, dtype) : nullptr;
        if (!out) push_empty_table(L, form, dims);
        lua_replace(L, OUT);
        return out;
    }
    const Tensor *out = test_tensor(L, OUT);
    if (!out) fail(L, "out must be a table or a tensor, not %s", describe(L, OUT));
    if (out->rows != dims.rows || out->columns != dims.columns || out->dtype != dtype)
        fail(L, "out must be a %s tensor of %zu x %zu, not a %s one of %zu x %zu",
             dtype_names[dtype], dims.rows, dims.columns, dtype_names[out->dtype], out->rows,
             out->columns);
    return out;
}

// The block's outputs: where they lie, or else in `room`.
static Source outputs_of(const Program *program, size_t rows, char *room) {
    Source outputs = {program->output->value, program->outputs, program->kernels->dtype};
    if (program->output->positions > 1)
        outputs.view = (View){room, program->outputs * program->kernels->size};
    if (!scales_outputs(program->scaling)) return outputs;
    Tensor unscaled = {rows, program->outputs, DTYPE_FLOAT64, room};
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < program->outputs; i++)
            tensor_set(&unscaled, row, i,
                       scaling_unscale(program->scaling, i, source_get(&outputs, row, i)));
    return tensor_source(&unscaled);
}

// A bad row must be found before any of the caller's `out` is overwritten.
static void check_rows(lua_State *L, const Program *program, const Rows *x, bool reuses) {
    if (reuses && !x->tensor && x->form == FORM_NESTED)
        rows_read(L, x, 0, x->rows, nullptr, DTYPE_FLOAT64);
    if (x->tensor) check_discrete(L, program, x->tensor, 0);
    if (x->tensor || !reuses || !takes_discrete(program)) return;
    Tensor one = {1, x->columns, program_row_dtype(program), program->workspace.given_inputs};
    for (size_t row = 0; x->rows > 1 && row < x->rows; row++) {
        rows_read(L, x, row, 1, one.data, one.dtype);
        check_discrete(L, program, &one, row);
    }
}

// What a game does each frame: a list of numbers goes through a chain, into a list. Gives false,
// having done nothing, for anything else.
static bool forward_list(lua_State *L, const Handle *handle) {
    enum { ROOM = PANEL_VECTORS * WIDEST_VECTOR, PUSHED_AT_ONCE = 16 };
    const Program *program = &handle->network.program;
    int top = lua_gettop(L);
    bool reuses = top == OUT;
    if (!program->chain_length || program->scaling || program->work >= BRIEF_WORK || top > OUT ||
        !lua_istable(L, INPUTS) ||
        (reuses && (!lua_istable(L, OUT) || lua_rawequal(L, INPUTS, OUT))) ||
        lua_rawlen(L, INPUTS) != program->inputs || !program->workspace.chain)
        return false;
    const Kernels *k = program->kernels;
    size_t inputs = program->inputs, outputs = program->outputs;
    Dtype dtype = k->dtype;
    alignas(WIDEST_VECTOR) char x[ROOM + WIDEST_VECTOR], y[ROOM];
    memset(x + inputs * k->size, 0, WIDEST_VECTOR);
    for (size_t i = 0; i < inputs; i++) {
        if (i % PUSHED_AT_ONCE == 0 && i > 0) lua_settop(L, top);
        if (lua_rawgeti(L, INPUTS, (lua_Integer)i + 1) != LUA_TNUMBER)
            return lua_settop(L, top), false;
        number_set(x, dtype, i, lua_tonumber(L, -1));
    }
    k->chain_forward(
        &(Chain){program->workspace.chain, program->chain_length, 0, 1, {x, 0}, {y, 0}});
    lua_settop(L, top);
    if (!reuses) lua_createtable(L, (int)outputs, 0);
    if (reuses && lua_rawlen(L, OUT) > outputs) table_trim(L, OUT, outputs);
    for (size_t i = 0; i < outputs; i++) {
        lua_pushnumber(L, number_get(y, dtype, i));
        lua_rawseti(L, OUT, (lua_Integer)i + 1);
    }
    return true;
}

[[gnu::noinline]] static int forward_any(lua_State *L, Handle *handle) {
    Program *program = &handle->network.program;
    lua_settop(L, OUT);
    if (handle->has_ports && is_by_name(L, INPUTS)) return forward_by_name(L, handle);
    Rows x = measure_inputs(L, handle, INPUTS);
    Form form = x.rows == 1 && x.form != FORM_NESTED ? FORM_FLAT : FORM_NESTED;
    bool reuses = !lua_isnil(L, OUT);
    const Tensor *out = find_out(L, program, &x, form);
    check_rows(L, program, &x, reuses);
    if (reuses && !out && form == FORM_NESTED) make_out_rows(L, (Dims){x.rows, program->outputs});
    if (x.rows > program->workspace.capacity) handle_prepare(L, handle, x.rows, NEEDS_NOTHING);

    const Workspace *workspace = &program->workspace;
    Dtype dtype = program_row_dtype(program);
    Tensor given = {0, x.columns, dtype, workspace->given_inputs};
    Examples examples = {.inputs = tensor_source(x.tensor ? x.tensor : &given)};

    bool is_brief = x.rows * program->work < BRIEF_WORK;
    Pass pass = {.program = program, .examples = &examples};
    for (size_t row = 0; row < x.rows; row += pass.rows) {
        pass.rows = smaller(x.rows - row, workspace->capacity);
        pass.first = x.tensor ? row : 0;
        if (!x.tensor) {
            rows_read(L, &x, row, pass.rows, given.data, dtype);
            check_discrete(L, program, &(Tensor){pass.rows, x.columns, dtype, given.data}, row);
        }
        View results =
            out ? view_from_row(tensor_view(out), row)
                : (View){workspace->given_targets, program->outputs * program->kernels->size};
        if (out ? !scales_outputs(program->scaling) : program->output->positions > 1)
            pass.results = results;
        (is_brief ? handle_enter_briefly : handle_enter)(L, handle);
        pass_block(&pass, 0, nullptr);
        handle_leave(L, handle);
        Source outputs = outputs_of(program, pass.rows, results.data);
        if (!out) table_fill(L, OUT, form, row, pass.rows, &outputs);
    }
    if (reuses && !out) trim_out(L, form, (Dims){x.rows, program->outputs});
    lua_settop(L, OUT);
    return 1;
}

static int net_forward(lua_State *L) {
    check_arguments(L, "net:forward", 2);
    Handle *handle = check_handle(L);
    return forward_list(L, handle) ? 1 : forward_any(L, handle);
}

const luaL_Reg forward_methods[] = {{"forward", net_forward}, {nullptr, nullptr}};
