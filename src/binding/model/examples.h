// Inputs and targets on their way into a network: their shapes, their labels and their values.
#ifndef NNLUA_BINDING_MODEL_EXAMPLES_H
#define NNLUA_BINDING_MODEL_EXAMPLES_H

#include "binding/model/handle.h"

// Each level includes the ones before it.
typedef enum { CHECK_SHAPES, CHECK_FINITE, CHECK_REACHABLE } Strictness;

// It may leave a value on the stack, which the result needs.
Rows measure_inputs(lua_State *L, const Network *, int index);

// Reads arguments 2 and 3 as a user gives them, and prepares the network to train on them.
// A small batch goes into the workspace, so nothing is allocated. With targets, `scale` gets the
// largest size among the numbers.
Examples read_batch(lua_State *L, Handle *, Goal, double *scale);

// Takes arguments 2 and 3 as `core.examples` returns them.
Examples check_examples(lua_State *L, const Network *);

#endif
