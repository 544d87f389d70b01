// Inputs and targets on their way into a network: their shapes, their labels and their values.
#ifndef NNLUA_BINDING_MODEL_BATCH_H
#define NNLUA_BINDING_MODEL_BATCH_H

#include "binding/data/checks.h"
#include "binding/model/handle.h"

// Each level includes the ones before it.
typedef enum { CHECK_SHAPES, CHECK_FINITE, CHECK_REACHABLE } Strictness;

// It may leave a value on the stack, which the result needs.
Rows measure_inputs(lua_State *L, const Handle *, int index);

static inline bool takes_discrete(const Program *program) {
    return program->tokens || program->input->numbers;
}

// Checks those inputs that are tokens or indexes.
static inline void check_discrete(lua_State *L, const Program *program, const Tensor *x,
                                  size_t first_row) {
    if (program->tokens) check_tokens(L, x, first_row, program->tokens);
    if (program->input->numbers && !program->scaling)
        check_indexes(L, x, first_row, program->input->numbers);
}

// Reads arguments 2 and 3 as a user gives them, and prepares the network for them. A small batch
// goes into the workspace, so nothing is allocated. `weights` is the index of a list, or 0.
typedef struct {
    Examples examples;
    Form form;    // of the inputs
    double scale; // with targets, the largest size among the numbers
} Batch;
Batch read_batch(lua_State *L, Handle *, Goal, Needs, int weights);

// Takes arguments 2 and 3 as `core.examples` returns them.
Examples check_examples(lua_State *L, const Handle *);

// A column of float64 that the library has made, or nullptr.
static inline const double *weights_at(lua_State *L, int index, size_t rows) {
    const Tensor *weights = test_tensor(L, index);
    bool fits = weights && weights->rows == rows && weights->dtype == DTYPE_FLOAT64;
    return fits ? (const double *)weights->data : nullptr;
}

#endif
