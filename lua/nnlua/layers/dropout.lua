-- nn.dropout

local check = require "nnlua.support.check"
local layers = require "nnlua.layers"
local text = require "nnlua.support.text"
local values = require "nnlua.model.value"

local function record(layer, x) return values.emit { op = "dropout", x, rate = layer.rate } end

---@param rate number
---@param options? table
---@return nn.Layer
local function dropout(rate, options)
  local layer = check.options(options, "nn.dropout", layers.RULES, { record = record })
  layer.rate = check.below_one(rate, "the dropout rate")
  layer.title = ("nn.dropout(%s)"):format(text.of(rate))
  return layers.new(layer)
end

return { dropout = dropout }
