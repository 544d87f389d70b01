-- nn.residual

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local functions = require "nnlua.model.functions"
local layers = require "nnlua.layers"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local RULES = tables.merged(layers.RULES, { activation = catalog.activation })

---The strides on the way from x to y, multiplied.
---@param x nn.Value
---@param y nn.Value
---@return integer[] by axis
local function stride_between(x, y)
  local operations, index, down, across =
    values.recording("a layer").operations, values.index(y), 1, 1
  while index and index > values.index(x) do
    local operation = operations[index]
    down, across = down * (operation.stride_down or 1), across * (operation.stride or 1)
    index = operation[1]
  end
  return select("#", x:shape()) == 3 and { down, across } or { across }
end

---Brings x to the shape of y, by a dense layer on every place that the strides meet.
---@param x nn.Value
---@param y nn.Value
---@return nn.Value
local function project(x, y)
  local from, to = { x:shape() }, { y:shape() }
  local projection =
    require("nnlua.layers.convolution").conv(to[#to], 1, { stride = stride_between(x, y) })
  local projected = (#from == 2 or #from == 3) and projection(x)
    or require("nnlua.layers.dense").dense(to[#to])(x)
  if not shapes.equal({ projected:shape() }, to) then
    values.recording("a layer"):fail_for_shapes(
      { values.index(x), values.index(y) },
      "nn.residual",
      'its input can be projected only to other channels and by strides, so pad its layers with "same"'
    )
  end
  return projected
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record(layer, x)
  local y = x
  for _, inner in ipairs(layer.inner) do
    y = inner(y)
  end
  if not shapes.equal({ x:shape() }, { y:shape() }) then x = project(x, y) end
  return functions.activate(y + x, layers.activation_for(layer))
end

---@param given table
---@return nn.Layer
local function residual(given)
  if type(given) ~= "table" or getmetatable(given) or given[1] == nil then
    check.fail("nn.residual takes a list of layers, as in nn.residual{nn.conv(16, 3)}")
  end
  local layer = check.options(given, "nn.residual", RULES, { record = record, inner = {} }, #given)
  for place = 1, #given do
    layer.inner[place] = layers.of(given[place], "entry " .. place .. " of nn.residual")
  end
  layer.title = ("nn.residual{%s}"):format(table.concat(tables.map(layer.inner, tostring), ", "))
  return layers.new(layer)
end

return { residual = residual }
