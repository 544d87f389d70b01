-- nn.dense

local check = require "nnlua.support.check"
local functions = require "nnlua.model.functions"
local initialisers = require "nnlua.model.initialisers"
local layers = require "nnlua.layers"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local RULES = tables.merged(layers.RULES, { bias = check.boolean, init = initialisers.check })
local check_width = check.whole(1, 1 << 24)

---@param layer nn.Layer
---@param x nn.Value
---@param activation? nn.CatalogRow
---@return nn.Value
local function record(layer, x, activation)
  local recording, input = values.recording("a layer"), values.operation(x)
  activation = layers.activation_for(layer, activation)
  local init = layer.init or recording.options.init or { activation.init }
  local product = {
    op = "product",
    input.is_shared and recording:add { op = "linear", values.index(x) } or values.index(x),
  }
  product[2] =
    recording:parameter { shape = { input.shape[#input.shape], layer.units }, init = init }
  if layer.bias or (layer.bias == nil and recording.options.bias) then
    product[3] = recording:parameter { shape = { layer.units } }
  end
  return functions.activate(values.at(recording:add(product)), activation)
end

---@param units integer
---@param activation? nn.Activation
---@param options? table
---@return nn.Layer
local function dense(units, activation, options)
  local layer = layers.activated("nn.dense", activation, options, RULES)
  layer.is_dense, layer.record, layer.units = true, record, check_width(units, "a layer's width")
  layer.title = layers.title(layer, "nn.dense", layer.units)
  return layers.new(layer)
end

return { dense = dense }
