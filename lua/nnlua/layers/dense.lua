-- nn.dense

local catalog = require "nnlua.model.catalog"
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
  activation = layer.activation or activation or catalog.rows.activation.linear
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
  if
    options == nil
    and type(activation) == "table"
    and not (activation.forward or activation.derivative)
  then
    activation, options = nil, activation
  end
  local layer = check.options(options, "nn.dense", RULES)
  layer.record, layer.takes_activation, layer.units =
    record, true, check_width(units, "a layer's width")
  layer.activation = activation ~= nil and catalog.activation(activation) or nil
  layer.title = "nn.dense("
    .. layer.units
    .. (layer.activation and ', "' .. layer.activation.name .. '")' or ")")
  return layers.new(layer)
end

return { dense = dense }
