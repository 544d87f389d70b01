-- Descriptions of layers, from which networks are built.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local text = require "nnlua.support.text"

local layers = {}

---@class nn.Layer
---@field kind "dense"|"dropout"|"graph"
---@field units? integer
---@field activation? nn.CatalogRow
---@field bias? boolean
---@field init? table
---@field rate? number
local Layer = { __name = "layer" }

function Layer:__tostring()
  if self.kind == "dropout" then return ("nn.dropout(%s)"):format(text.of(self.rate)) end
  return ("nn.dense(%d%s)"):format(
    self.units,
    self.activation and (', "%s"'):format(self.activation.name) or ""
  )
end

layers.check_width = check.whole(1, 1 << 24)

local check_init_name = check.one_of { "he", "glorot", "lecun", "zeros" }
local check_distribution = check.one_of { "uniform", "normal" }
-- Far below float32's limit, so that a draw cannot overflow.
local check_init_number = check.number(
  "a number of size below 1e30",
  function(value) return math.abs(value) < 1e30 end
)

---@type nn.Rule
function layers.check_init(init)
  if init == "uniform" or init == "normal" then
    check.fail('init "%s" needs two numbers: {"uniform", low, high} or {"normal", mean, sd}', init)
  end
  if type(init) ~= "table" then return { check_init_name(init, "init") } end
  local uniform = check_distribution(init[1], "distribution for init") == "uniform"
  check.list(init, "init", 3)
  local first = check_init_number(init[2], uniform and "init's low end" or "init's mean")
  local second =
    check_init_number(init[3], uniform and "init's high end" or "init's standard deviation")
  if uniform and second < first then
    check.fail("init's low end, %s, is above its high end, %s", first, second)
  end
  if not uniform then check.not_negative(second, "init's standard deviation") end
  return { init[1], first, second }
end

---Text that is the same for equal initialisers.
---@param init table from `layers.check_init`
---@return string
function layers.init_key(init) return init[2] and ("%s %a %a"):format(table.unpack(init)) or init[1] end

local DENSE_RULES = { bias = check.boolean, init = layers.check_init }

---@param units integer
---@param activation? nn.Activation
---@param options? table
---@return nn.Layer
function layers.dense(units, activation, options)
  local layer = check.options(options, "nn.dense", DENSE_RULES, { kind = "dense" })
  layer.units = layers.check_width(units, "a layer's width")
  layer.activation = activation ~= nil and catalog.activation(activation) or nil
  return setmetatable(layer, Layer)
end

---@param rate number
---@return nn.Layer
function layers.dropout(rate)
  return setmetatable({ kind = "dropout", rate = check.below_one(rate, "the dropout rate") }, Layer)
end

---@param value any
---@return boolean
function layers.is_layer(value) return getmetatable(value) == Layer end

return layers
