-- Building networks, and getting at their weights layer by layer.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local layers = require "nnlua.layers"
local optimizers = require "nnlua.train.optimizers"

local network = {}

---A layer in its place.
---@class nn.PlacedLayer: nn.Layer
---@field units integer
---@field activation nn.CatalogRow
---@field inputs integer
---@field first integer the number of its first parameter
---@field count integer of its parameters
---@field code integer its activation, as the core takes it

---What the Lua side knows of a network. Its parts are replaced, never edited, so clones share them.
---@class nn.State
---@field inputs integer
---@field outputs integer
---@field count integer of parameters
---@field dtype nn.Dtype
---@field layers nn.PlacedLayer[]
---@field weighted nn.PlacedLayer[]
---@field functions function[] of the user's own activations, in pairs
---@field loss nn.CatalogRow
---@field optimizer nn.Optimizer
---@field labels? nn.Labels
---@field scaling? nn.Scaling
---@field graph? nn.Graph
---@field structure? nn.Structure once it has been asked for
---@field unfinished? nn.UnfinishedRun of the checkpoint that it was loaded from
---@field checkpoint_scores? nn.CheckpointScores

---@type table<string, nn.Rule>
network.RULES = {
  activation = catalog.activation,
  output = catalog.activation,
  bias = check.boolean,
  init = layers.check_init,
  dtype = check.one_of { "float32", "float64" },
  seed = check.seed,
  loss = catalog.loss,
  optimizer = optimizers.check,
}

network.DEFAULTS = {
  activation = catalog.activation("relu"),
  output = catalog.activation("linear"),
  bias = true,
  dtype = "float32",
}

---The number by which the core knows an activation. A user's own joins the list of functions.
---@param activation nn.CatalogRow
---@param functions function[]
---@return integer
function network.activation_code(activation, functions)
  if activation.id then return activation.id end
  for pair = 1, #functions // 2 do
    if functions[2 * pair - 1] == activation[1] and functions[2 * pair] == activation[2] then
      return -pair
    end
  end
  table.move(activation, 1, 2, #functions + 1, functions)
  return -(#functions // 2)
end

---@param activation nn.CatalogRow
---@param units integer
function network.check_softmax(activation, units)
  if activation == catalog.rows.activation.softmax and units == 1 then
    check.fail('a softmax with one unit always gives 1: use "sigmoid", or one unit for each class')
  end
end

---@param state nn.State
---@param layer nn.Layer
---@param options table
---@param is_last boolean
local function add_layer(state, layer, options, is_last)
  local placed =
    { kind = layer.kind, rate = layer.rate, inputs = state.outputs, first = state.count + 1 }
  if layer.kind == "dropout" then
    if is_last then check.fail("dropout cannot be the last layer: it would drop outputs") end
    placed.units, placed.count, placed.activation = state.outputs, 0, catalog.rows.activation.linear
  else
    placed.units = layer.units
    placed.activation = layer.activation or (is_last and options.output or options.activation)
    placed.bias = layer.bias or (layer.bias == nil and options.bias)
    placed.count = (placed.inputs + (placed.bias and 1 or 0)) * placed.units
    table.insert(state.weighted, placed)
  end
  network.check_softmax(placed.activation, placed.units)
  placed.init = layer.init or options.init or { placed.activation.init }
  placed.code = network.activation_code(placed.activation, state.functions)
  table.insert(state.layers, placed)
  state.outputs, state.count = placed.units, state.count + placed.count
end

---@param net nn.Network
---@param loss nn.CatalogRow
function network.set_loss(net, loss)
  core.set_loss(net, catalog.loss_code(loss))
  core.state(net).loss = loss
end

local SUITABLE_LOSS = { sigmoid = "binary_cross_entropy", softmax = "categorical_cross_entropy" }

---Makes a network, with weights of zero, of a state that lacks only its loss and optimizer.
---@param state nn.State
---@param options table
---@return nn.Network
function network.build(state, options)
  local net = core.network(state)
  local output = state.layers[#state.layers].activation
  network.set_loss(
    net,
    options.loss or catalog.rows.loss[output.id and SUITABLE_LOSS[output.name] or "mse"]
  )
  optimizers.attach(net, options.optimizer or optimizers.adam())
  return net
end

---@param spec table
---@return nn.State
---@return table options
function network.plan(spec)
  if type(spec) ~= "table" or #spec < 2 then
    check.fail(
      "nn.network takes the number of inputs and at least one layer, as in nn.network{2, 8, 1}"
    )
  end
  local options = check.options(spec, "nn.network", network.RULES, network.DEFAULTS, #spec)
  local inputs = layers.check_width(spec[1], "the first entry, the number of inputs,")
  local state = {
    inputs = inputs,
    outputs = inputs,
    count = 0,
    dtype = options.dtype,
    layers = {},
    weighted = {},
    functions = {},
  }
  for place = 2, #spec do
    local entry = spec[place]
    if type(entry) ~= "number" and not layers.is_layer(entry) then
      check.fail(
        "entry %d of nn.network must be a width or a layer, not %s",
        place,
        core.describe(entry)
      )
    end
    add_layer(
      state,
      type(entry) == "number" and layers.dense(entry) or entry,
      options,
      place == #spec
    )
  end
  local output = state.layers[#state.layers].activation
  if spec.output and output.name ~= options.output.name then
    check.fail(
      "output is %s, but the last layer says %s: give only one of them",
      options.output.name,
      output.name
    )
  end
  return state, options
end

---@param spec table
---@return nn.Network
function network.network(spec)
  local state, options = network.plan(spec)
  local net = network.reset(network.build(state, options), options.seed)
  optimizers.seal(spec.optimizer)
  return net
end

---@param net nn.Network
---@param number any
---@return nn.PlacedLayer
local function weighted_layer(net, number)
  if core.state(net).graph then
    check.fail("a graph has no layers: use weight(from, to), connections() or parameters()")
  end
  local weighted = core.state(net).weighted
  return weighted[check.whole(1, #weighted)(number, "the number of a weighted layer")]
end

---@param net nn.Network
---@param number integer
---@return nn.Tensor weights
---@return nn.Tensor? bias
function network.weights(net, number)
  local layer = weighted_layer(net, number)
  local weights = core.read_parameters(net, layer.first, layer.inputs, layer.units)
  if not layer.bias then return weights end
  return weights,
    core.read_parameters(net, layer.first + layer.inputs * layer.units, 1, layer.units)
end

---@param net nn.Network
---@param number integer
---@param weights nn.Rows
---@param bias? nn.Rows
---@return nn.Network
function network.set_weights(net, number, weights, bias)
  local layer = weighted_layer(net, number)
  if bias ~= nil and not layer.bias then check.fail("layer %d has no bias", number) end
  local name = ("the weights of layer %d (inputs x outputs)"):format(number)
  local new_weights = core.as_parameters(net, weights, name, layer.inputs, layer.units)
  if bias ~= nil then
    local new_bias =
      core.as_parameters(net, bias, ("the bias of layer %d"):format(number), 1, layer.units)
    core.write_parameters(net, layer.first + layer.inputs * layer.units, new_bias)
  end
  core.write_parameters(net, layer.first, new_weights)
  return net
end

---@param net nn.Network
---@param seed? integer
---@return nn.Network
function network.reset(net, seed)
  core.initialise(net, seed ~= nil and check.seed(seed, "the seed") or nil)
  return net
end

---A network like another but for some parts of its state, with weights of zero.
---@param net nn.Network
---@param changes? table
---@return nn.Network
function network.twin(net, changes)
  local state = check.merged(core.state(net), changes)
  local twin = core.network(state)
  network.set_loss(twin, state.loss)
  optimizers.attach(twin, state.optimizer)
  core.set_labels(twin, state.labels and state.labels.targets)
  if state.scaling then core.set_scaling(twin, state.scaling) end
  return twin
end

---A twin with a seed of its own, for weights that come from elsewhere.
---@param net nn.Network
---@return nn.Network
function network.offspring(net)
  local twin = network.twin(net)
  core.set_counts(twin, 0, 0, math.floor(core.uniform() * 2 ^ 53))
  return twin
end

---@param net nn.Network
---@return nn.Network
function network.clone(net)
  local clone = network.twin(net)
  core.copy_learning(clone, net)
  return clone
end

return network
