-- nn.attention and nn.transformer

local check = require "nnlua.support.check"
local dense = require("nnlua.layers.dense").dense
local dropout = require("nnlua.layers.dropout").dropout
local layer_norm = require("nnlua.layers.normalisation").layer_norm
local layers = require "nnlua.layers"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local RULES = tables.merged(layers.RULES, {
  causal = check.boolean,
  dropout = check.below_one,
  bias = check.boolean,
  init = function(given) return require("nnlua.model.initialisers").check(given) and given end,
})

-- What is added to a block's input starts small, so that a deep stack starts near the identity.
local GAIN_IN, GAIN_OUT = 1, 0.3

---@param layer nn.Layer
---@param x nn.Value
---@param width integer
---@param gain number of its first weights, unless the options say how they start
---@return nn.Value
local function linear(layer, x, width, gain)
  local _, inputs = x:shape()
  local own = not values.recording("a layer").options.init and { "normal", 0, gain / inputs ^ 0.5 }
    or nil
  return dense(width, { bias = layer.bias, init = layer.init or own })(x)
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function dropped(layer, x) return layer.dropout > 0 and dropout(layer.dropout)(x) or x end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function attend(layer, x)
  local _, width = layers.sequence(layer, x)
  if width % layer.heads ~= 0 then layers.refuse(layer, x, "its heads must divide the channels") end
  local mixed = values.emit {
    op = "attention",
    linear(layer, x, 3 * width, GAIN_IN), -- the queries, the keys and the values
    values.steps_present(x),
    heads = layer.heads,
    causal = layer.causal and 1 or 0,
  }
  return dropped(layer, linear(layer, mixed, width, GAIN_OUT))
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function transform(layer, x)
  local _, width = layers.sequence(layer, x)
  x = x + attend(layer, layer_norm()(x))
  local hidden = values.emit { op = "gelu", linear(layer, layer_norm()(x), 4 * width, GAIN_IN) }
  return x + dropped(layer, linear(layer, hidden, width, GAIN_OUT))
end

---@param name string
---@param record function
---@return fun(heads: integer, options: table?): nn.Layer
local function maker(name, record)
  return function(heads, options)
    local layer =
      check.options(options, name, RULES, { record = record, causal = true, dropout = 0 })
    layer.heads = check.whole(1, 1 << 24)(heads, "the number of heads")
    layer.title = layers.title(layer, name, layer.heads)
    return layers.new(layer)
  end
end

return {
  attention = maker("nn.attention", attend),
  transformer = maker("nn.transformer", transform),
}
