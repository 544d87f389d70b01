-- nn.rnn, nn.gru and nn.lstm

local check = require "nnlua.support.check"
local functions = require "nnlua.model.functions"
local initialisers = require "nnlua.model.initialisers"
local layers = require "nnlua.layers"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local RULES = tables.merged(layers.RULES, {
  bidirectional = check.boolean,
  layers = check.whole(1, 1000),
  bias = check.boolean,
  init = initialisers.check,
})

---@param layer nn.Layer
---@param x nn.Value
---@param is_reversed boolean
---@return nn.Value
local function one_way(layer, x, is_reversed)
  local recording, sums, reach =
    values.recording("a layer"), layer.gates * layer.units, layer.units ^ -0.5
  local _, inputs = layers.sequence(layer, x)
  local init = layer.init or recording.options.init
  local weights = recording:parameter {
    shape = { inputs + layer.units, sums },
    init = init or { "uniform", -reach, reach },
  }
  local has_bias = layer.bias or (layer.bias == nil and recording.options.bias)
  return values.emit {
    op = layer.op,
    x,
    values.at(weights),
    values.steps_present(x),
    has_bias and values.at(recording:parameter { shape = { 2, sums } }) or nil,
    reverse = is_reversed and 1 or nil,
    rectifies = layer.cell == "relu" and 1 or nil,
  }
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record(layer, x)
  for _ = 1, layer.layers or 1 do
    x = functions.concat {
      one_way(layer, x, false),
      layer.bidirectional and one_way(layer, x, true) or nil,
    } --[[@as nn.Value]]
  end
  return x
end

---@param op string
---@param gates integer
---@param rules table<string, nn.Rule>
---@return fun(units: integer, options: table?): nn.Layer
local function maker(op, gates, rules)
  return function(units, options)
    local layer =
      check.options(options, "nn." .. op, rules, { record = record, op = op, gates = gates })
    layer.units, layer.cell, layer.activation =
      check.whole(1, 1 << 22)(units, "the number of units"), layer.activation, nil
    layer.title = layers.title(layer, "nn." .. op, layer.units)
    return layers.new(layer)
  end
end

return {
  rnn = maker("rnn", 1, tables.merged(RULES, { activation = check.one_of { "tanh", "relu" } })),
  gru = maker("gru", 3, RULES),
  lstm = maker("lstm", 4, RULES),
}
