// From a batch's deltas to the gradient, and from the gradient to new weights.
#ifndef NNLUA_TRAIN_STEP_H
#define NNLUA_TRAIN_STEP_H

#include "train/network.h"

// Runs a batch and puts its gradient into a block, or adds it. Gives the mean loss.
double step_gradient(const Pass *, char *gradient, bool add);

// Updates from the network's gradient, scaled down to a norm of `clip` unless that is zero.
// Returns false if some weight would not have stayed finite; those keep their values.
bool step_update(Network *, double clip);

// Both of the above, in training. A loss that is not below `limit` makes it return false with no
// update.
bool step_train(Network *, const Pass *, double clip, double limit, double *loss);

#endif
