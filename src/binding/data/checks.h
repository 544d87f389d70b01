// Checks on the values in rows of data. Each names the first row and column at fault.
#ifndef NNLUA_BINDING_DATA_CHECKS_H
#define NNLUA_BINDING_DATA_CHECKS_H

#include "binding/data/rows.h"

typedef struct {
    size_t row, column; // from 1
    double value;
} Cell;

// Finds the first number outside a range. Gives the largest size among the numbers in `scale`.
bool find_outside(lua_State *L, const Tensor *, double lowest, double highest, bool nan_too, Cell *,
                  double *scale);

// The numbers must be finite, and stay so in the type. Returns the largest size among them.
double check_finite(lua_State *L, const Tensor *, const char *name, Dtype);
void check_probabilities(lua_State *L, const Tensor *, const char *name, LossId);
// Whole numbers from 1 to `classes`. With several in a row, 0 is no target.
void check_class_numbers(lua_State *L, const Tensor *, size_t classes, bool are_steps);
void check_tokens(lua_State *L, const Tensor *, size_t first_row, size_t kinds);
// Each column with a length above 0 indexes so many rows, from 0 or back from the end.
void check_indexes(lua_State *L, const Tensor *, size_t first_row, const Tensor *lengths);

#endif
