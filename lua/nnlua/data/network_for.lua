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
---@param has_steps? boolean in the encoding
---@return nn.Ends
function suited.ends_for(data, has_steps)
  if not require("nnlua.data.dataset").check(data).task then
    check.fail('the data has no target: name one, as in {target = "species"}')
  end
  local outputs = not data.labels and #data.targets or #data.labels == 2 and 1 or #data.labels
  local known = data.labels and labels.for_outputs(data.labels, outputs)
  local learned, sizes = require "nnlua.data.encoding"(data, has_steps)
  return {
    scaling = learned,
    labels = known,
    inputs = #sizes,
    sizes = sizes,
    outputs = outputs,
    output = data.task == "regress" and "linear"
      or known and outputs > 1 and "softmax"
      or "sigmoid",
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
