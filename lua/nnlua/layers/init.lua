-- A layer is a function from a value to a value. As an entry of a network, it is also told the
-- activation to apply if it names none.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local functions = require "nnlua.model.functions"
local values = require "nnlua.model.value"

local layers = {}

---@class nn.Layer
---@field record fun(layer: nn.Layer, x: nn.Value, activation: nn.CatalogRow?): nn.Value
---@field title string
---@field name? string
---@field activation? nn.CatalogRow its own
---@field takes_activation? boolean whether `record` applies the one that it is told
---@field [string] any
local Layer = { __name = "layer" }

---@param x nn.Value
---@return nn.Value
function Layer:__call(x, ...)
  core.check_arguments("a layer", 1, x, ...)
  if not values.is_value(x) then
    check.fail(
      "a layer can be called only on a value, inside a function that is a layer, not on %s",
      core.describe(x)
    )
  end
  local operations = values.recording("a layer").operations
  local first, y = #operations + 1, self:record(x)
  for index = first, self.name and #operations or 0 do -- it is part of a layer, so it names its parameters and its result
    if
      operations[index].op == "parameter"
      or (index == values.index(y) and not operations[index].is_shared)
    then
      operations[index].name = operations[index].name or self.name
    end
  end
  return y
end

function Layer:__tostring() return self.title end

layers.RULES = { name = check.string }

---@param fields table
---@return nn.Layer
function layers.new(fields) return setmetatable(fields, Layer) end

---The fields of a layer that takes an activation and then options, either of which may be left out.
---@param owner string
---@param activation any
---@param options any
---@param rules table<string, nn.Rule>
---@param defaults? table
---@return table
function layers.activated(owner, activation, options, rules, defaults)
  if
    options == nil
    and type(activation) == "table"
    and not (activation.forward or activation.derivative)
  then
    activation, options = nil, activation
  end
  local fields = check.options(options, owner, rules, defaults)
  fields.activation = activation ~= nil and catalog.activation(activation) or nil
  fields.takes_activation = true
  return fields
end

---@param layer nn.Layer
---@param told? nn.CatalogRow
---@return nn.CatalogRow
function layers.activation_for(layer, told)
  return layer.activation or told or catalog.rows.activation.linear
end

---The call that makes the layer, without its options.
---@param fields table
---@param name string
---@param ... integer|string
---@return string
function layers.title(fields, name, ...)
  local arguments = { ... }
  arguments[#arguments + 1] = fields.activation and '"' .. fields.activation.name .. '"'
  return ("%s(%s)"):format(name, table.concat(arguments, ", "))
end

---@param layer nn.Layer
---@param x nn.Value
---@param fit string what would fit
---@return any never
function layers.refuse(layer, x, fit)
  return values.recording("a layer"):fail_for_shapes({ values.index(x) }, layer.title, fit)
end

---@param layer nn.Layer
---@param x nn.Value
---@return integer steps
---@return integer channels
function layers.sequence(layer, x)
  local length, channels, more = x:shape()
  if more or not channels then
    layers.refuse(layer, x, "it needs steps x channels, such as {48, 8}")
  end
  return length, channels
end

local function record_function(layer, x)
  return functions.call(layer.f, "a function that is a layer", x)
end

---Takes all that a network's list does: a width, a function, a network or a layer.
---@param entry any
---@param name string
---@return nn.Layer
function layers.of(entry, name)
  if getmetatable(entry) == Layer then return entry end
  if type(entry) == "number" then return require("nnlua.layers.dense").dense(entry) end
  if type(entry) == "function" then
    return layers.new { record = record_function, f = entry, title = "a function" }
  end
  if core.is_network(entry) then return require("nnlua.layers.copy").of(entry) end
  return check.fail(
    "%s must be a width, a layer, a function or a network, not %s",
    name,
    core.describe(entry)
  )
end

---@param entry any
---@param options? table
---@return nn.Layer
function layers.layer(entry, options)
  local layer = layers.of(entry, "what nn.layer takes")
  return layers.new(check.options(options, "nn.layer", layers.RULES, layer))
end

return layers
