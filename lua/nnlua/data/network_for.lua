-- nn.network_for: builds a network to suit a data set.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local network = require "nnlua.model.network"
local scaling = require "nnlua.model.scaling"
local tables = require "nnlua.support.tables"

local suited = {}

---What a data set asks of a network's two ends.
---@class nn.Ends
---@field scaling nn.Scaling
---@field labels? nn.Labels
---@field inputs integer
---@field sizes number[] how much each input should count at first
---@field outputs integer
---@field output string the activation

---@param data nn.Dataset
---@return integer outputs
---@return string activation
---@return nn.Labels?
local function outputs_for(data)
  if not require("nnlua.data.dataset").check(data).task then
    check.fail('the data has no target: name one, as in {target = "species"}')
  end
  local outputs = not data.labels and #data.targets or #data.labels == 2 and 1 or #data.labels
  local known = data.labels and labels.for_outputs(data.labels, outputs)
  if data.task == "regress" then return outputs, "linear" end
  return outputs, known and outputs > 1 and "softmax" or "sigmoid", known
end

---@param data nn.Dataset
---@param has_steps? boolean in the encoding
---@return nn.Ends
function suited.ends_for(data, has_steps)
  if require("nnlua.data.dataset").check(data).gap then
    check.fail("text and windows need layers of your choice: use nn.network_for")
  end
  local outputs, output, known = outputs_for(data)
  local learned, sizes = require "nnlua.data.encoding"(data, has_steps)
  return {
    scaling = learned,
    labels = known,
    inputs = #sizes,
    sizes = sizes,
    outputs = outputs,
    output = output,
  }
end

---@param net nn.Network
---@param ends nn.Ends
---@return nn.Network
function suited.attach(net, ends)
  scaling.attach(net, ends.scaling)
  labels.adopt(net, ends.labels)
  return net
end

-- On small tables, smaller first weights than He's generalise better.
local DEFAULTS = { init = "glorot" }
local RULES = tables.merged(network.RULES)
RULES.output = nil

---Dense layers alone take an array flat, with an encoding for each column.
---@param data nn.Dataset
---@param hidden table
---@return boolean
local function keeps_shape(data, hidden)
  if not data.shape or data.has_pictures or data.series then return data.shape ~= nil end
  return not require("nnlua.data.shaped").starts_flat(hidden)
end

---@param data nn.Dataset
---@param hidden table
---@param options? table
---@return nn.Network
local function shaped_network(data, hidden, options)
  local outputs, output, known = outputs_for(data)
  local entries = require("nnlua.data.shaped").entries(data, hidden, outputs)
  local net = network.network(tables.merged(tables.merged(entries, options), { output = output }))
  labels.adopt(net, known)
  core.state(net).is_open_ended, core.state(net).series = true, data.series
  return net
end

---@param data nn.Dataset
---@param hidden table
---@param options? table
---@return nn.Network
local function text_network(data, hidden, options)
  local kinds = #assert(data.vocabulary).characters
  local spec = table.move(hidden, 1, #hidden, 2, tables.merged(options or {}))
  spec[1], spec[#hidden + 2], spec.output = network.tokens(#data.features, kinds), kinds, "softmax"
  local net = network.network(spec)
  local state = core.state(net)
  require("nnlua.data.text").for_network(data, state)
  require("nnlua.data.text").check_causal(net)
  state.is_open_ended, state.vocabulary = true, data.vocabulary
  return net
end

---@param data nn.Dataset
---@param hidden? table
---@param options? table
---@return nn.Network
function suited.network_for(data, hidden, options)
  require("nnlua.data.dataset").check(data)
  hidden = type(hidden) == "number" and { hidden } or check.table(hidden or {}, "the hidden layers")
  check.options(
    hidden,
    "the list of hidden layers (options go in a table after it)",
    {},
    nil,
    #hidden
  )
  check.options(options, "nn.network_for", RULES)
  if core.is_network(hidden[1]) and core.state(hidden[1]).ports then
    check.fail(
      "nn.network_for would scale the inputs, but an imported model needs them as it was trained: use nn.network"
    )
  end
  if data.vocabulary then return text_network(data, hidden, options) end
  if keeps_shape(data, hidden) then return shaped_network(data, hidden, options) end
  local ends = suited.ends_for(data)
  local spec = table.move(hidden, 1, #hidden, 2, tables.merged(DEFAULTS, options))
  spec[1], spec[#hidden + 2], spec.output = ends.inputs, ends.outputs, ends.output
  local net = network.network(spec)
  if core.state(net).steps > 1 or core.state(net).scaling then
    check.fail(
      "the hidden layers must take and give flat rows of numbers, and have no encoding of their own"
    )
  end
  return suited.attach(net, ends)
end

return suited
