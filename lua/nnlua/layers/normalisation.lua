-- nn.batch_norm and nn.layer_norm

local check = require "nnlua.support.check"
local functions = require "nnlua.model.functions"
local layers = require "nnlua.layers"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local LAYER_RULES = tables.merged(layers.RULES, {
  eps = check.number("from 1e-30 to 1", function(eps) return eps >= 1e-30 and eps <= 1 end),
})
local BATCH_RULES = tables.merged(LAYER_RULES, { momentum = check.probability })

---@param x nn.Value
---@param start 0|1
---@param statistic? 1
---@return nn.Value with a number for each channel
local function for_channels(x, start, statistic)
  return values.at(values.recording("a layer"):parameter {
    shape = { (select(-1, x:shape())) },
    init = start == 1 and { "uniform", 1, 1 } or nil,
    statistic = statistic,
  })
end

---@param layer nn.Layer
---@param x nn.Value
---@param activation? nn.CatalogRow
---@return nn.Value
local function record_batch_norm(layer, x, activation)
  local scale, shift = for_channels(x, 1), for_channels(x, 0)
  local mean, variance = for_channels(x, 0, 1), for_channels(x, 1, 1)
  local present = select("#", x:shape()) > 1 and values.presence(x) or nil
  if present then x = values.emit { op = "mask", x, present, fill = 0 } end
  local y = values.emit {
    op = "batch_norm",
    x,
    scale,
    shift,
    mean,
    variance,
    present,
    eps = layer.eps,
    momentum = layer.momentum,
  }
  return functions.activate(y, layers.activation_for(layer, activation))
end

---@param activation? nn.Activation
---@param options? table
---@return nn.Layer
local function batch_norm(activation, options)
  local defaults = { record = record_batch_norm, eps = 1e-5, momentum = 0.1 }
  local layer = layers.activated("nn.batch_norm", activation, options, BATCH_RULES, defaults)
  layer.title = layers.title(layer, "nn.batch_norm")
  return layers.new(layer)
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record_layer_norm(layer, x)
  local scale, shift = for_channels(x, 1), for_channels(x, 0)
  return values.emit { op = "standardise", x, eps = layer.eps } * scale + shift
end

---@param options? table
---@return nn.Layer
local function layer_norm(options)
  local defaults = { record = record_layer_norm, title = "nn.layer_norm()", eps = 1e-5 }
  return layers.new(check.options(options, "nn.layer_norm", LAYER_RULES, defaults))
end

return { batch_norm = batch_norm, layer_norm = layer_norm }
