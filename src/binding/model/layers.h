// Reads the Lua library's descriptions of layers.
#ifndef NNLUA_BINDING_MODEL_LAYERS_H
#define NNLUA_BINDING_MODEL_LAYERS_H

#include "binding/binding.h"
#include "ops/layer.h"

// The table must outlive the layer, since it anchors a graph's shape.
Layer read_layer(lua_State *L, int index);

#endif
