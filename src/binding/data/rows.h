// Tensors as Lua objects, and rows of numbers in whichever form a user gives them.
#ifndef NNLUA_BINDING_DATA_ROWS_H
#define NNLUA_BINDING_DATA_ROWS_H

#include "binding/binding.h"
#include "tensor/tensor.h"

extern const Type tensor_type;

// The numbers of a new tensor are not set.
Tensor *push_tensor(lua_State *L, size_t rows, size_t columns, Dtype);
Tensor *push_zeros(lua_State *L, size_t rows, size_t columns, Dtype);
// Calls one of those two with the arguments (rows, columns [, dtype]).
Tensor *push_from_sizes(lua_State *L, Tensor *(*push)(lua_State *, size_t, size_t, Dtype));
Tensor *test_tensor(lua_State *L, int index);
Tensor *check_tensor(lua_State *L, int index);

typedef enum { FORM_NUMBER, FORM_FLAT, FORM_NESTED, FORM_TENSOR } Form;

typedef struct {
    int index;
    const char *name; // for messages, such as "the inputs"
    Form form;
    size_t rows, columns;
    const Tensor *tensor;
    int categories;      // the stack index of a network's KEEP_CATEGORIES, or 0
    size_t depth;        // how deep each row is nested, if more than a list
    const size_t *sizes; // of those levels
} Rows;

static inline Rows rows_of_tensor(const Tensor *tensor, int index, const char *name) {
    return (Rows){index, name, FORM_TENSOR, tensor->rows, tensor->columns, .tensor = tensor};
}

// Finds the form and, from the first row, the shape. Tables are read raw, so no user code runs.
Rows rows_measure(lua_State *L, int index, const char *name);
// For rows that may also be nested, in levels of these sizes.
void rows_recognise_nesting(lua_State *L, Rows *, size_t depth, const size_t *sizes);
// Whether a table is one row, or a list of rows, of only numbers and categories that are spelt
// exactly.
bool rows_are_exact(lua_State *L, int index, size_t columns, int categories);
// Nested tables may be read to nullptr, which only checks them.
void rows_read(lua_State *L, const Rows *, size_t first, size_t count, char *to, Dtype);
// Pushes the rows as a tensor of the type: the same one if it already is that.
Tensor *rows_push_tensor(lua_State *L, const Rows *, Dtype);

// Filling tables never runs the collector, but making them may. So the two are separate steps.
void push_empty_table(lua_State *L, Form, Dims);
void table_fill(lua_State *L, int index, Form, size_t first, size_t count, const Source *from);
// Pushes a tensor's numbers in a form.
void push_in_form(lua_State *L, int tensor_index, Form);
// Removes what an earlier, longer result left in a table.
void table_trim(lua_State *L, int table, size_t length);

#endif
