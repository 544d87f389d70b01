-- Data in two dimensions, and what a network makes of the plane around it.

local charts = require "nnlua.plot.charts"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local new_figure = require("nnlua.plot.figure").new
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local boundary = {}

local COLUMNS, ROWS, STRENGTHS = 280, 200, 5
local RULES = charts.AXIS_RULES

---@class nn.Field
---@field columns integer
---@field rows integer
---@field colors nn.Tensor for each cell, row by row from the top, its number in the palette
---@field strengths nn.Tensor from 0 to 1
---@field legend? string[] what the colours mean, where the points do not say
local Field = {}
Field.__index = Field

---@param across number from 0 at the left to 1
---@param down number from 0 at the top to 1
---@return integer color
---@return number strength in a few steps
function Field:at(across, down)
  local cell = math.floor(down * self.rows) * self.columns + math.floor(across * self.columns) + 1
  local strength = self.strengths:get(cell, 1)
  strength = strength > 0 and math.min(math.floor(strength * STRENGTHS) + 1, STRENGTHS) or 1
  return math.floor(self.colors:get(cell, 1)), strength / STRENGTHS
end

---A series for each class, in which the other classes' points are NaN.
---@param x nn.Tensor
---@param classes? nn.Tensor
---@param names? nn.Label[]
---@return nn.Series[]
local function points_by_class(x, classes, names)
  local _, width = x:shape()
  if width ~= 2 then check.fail("this plot needs data with 2 inputs, not %d", width) end
  if names and #names > 16 then
    check.fail("this plot can tell 16 classes apart, not %d", #names)
  end
  local across, up, series =
    core.project(x, { { 1 } }):transpose(), core.project(x, { { 2 } }):transpose(), {}
  for class, name in ipairs(names or {}) do
    local mask = core.project(assert(classes), { { 1, { [class] = 0 } } }):transpose()
    series[class] = { x = across, y = up + mask, label = text.of(name), color = class }
  end
  return names and series or { { x = across, y = up, color = 7 } }
end

---@param data any
---@return table
local function axis_names(data)
  local features = check.is_dataset(data) and data.is_named and data.features
  return features and features[2] and { xlabel = features[1].name, ylabel = features[2].name } or {}
end

---@param data nn.Dataset
---@param given? table
---@return nn.Figure
function boundary.scatter(data, given)
  local options = check.options(given, "nn.plot.scatter", RULES, axis_names(data))
  local dataset = require "nnlua.data.dataset"
  data = dataset.with_targets(data)
  local classes = dataset.class_numbers(data)
  return new_figure(charts.describe(points_by_class(data:tensors(), classes, data.labels), options))
end

---@param outputs nn.Tensor
---@param classes integer? nil for amounts
---@param threshold? number
---@return nn.Field
local function field_of(outputs, classes, threshold)
  local field = setmetatable({ columns = COLUMNS, rows = ROWS }, Field)
  if not classes then -- amounts go from the first colour through white to the second
    outputs = core.project(outputs, { { 1 } })
    local low, high = core.bounds(outputs)
    outputs, field.legend =
      (outputs - low) / (high - low),
      { "lowest, " .. text.number(low), "highest, " .. text.number(high) }
  end
  if threshold and classes then -- the odds are shifted, so that they are even at the threshold
    local second = outputs:columns(select(2, outputs:shape()))
    outputs = second * (1 - threshold) / (second * (1 - threshold) + (1 - second) * threshold)
  end
  local colors, probabilities = core.classes_of(outputs)
  local even = 1 / (classes or 2)
  field.colors, field.strengths = colors, (probabilities - even) / (1 - even)
  return field
end

---@param net nn.Network
---@param data nn.Rows|nn.Dataset
---@param y any
---@param given any
---@return nn.Figure
function boundary.boundary(net, data, y, given)
  y, given = examples.arguments(data, y, given)
  local set, state = examples.read(net, data, y, { strictness = "shapes" }), core.state(net)
  if state.scaling and state.scaling.lookups then
    check.fail("a boundary needs two inputs that are numbers, not categories")
  end
  local names = set.classes
  local defaults =
    tables.merged(axis_names(data), { title = names and "Decision boundary" or "Output" })
  local series = points_by_class(set.x, names and examples.classes(net, set), names)
  local chart =
    charts.describe(series, check.options(given, "nn.plot.boundary", RULES, defaults), 0.1)
  chart.field = field_of(
    net:forward(core.grid(chart.across, chart.up, COLUMNS, ROWS)),
    names and #names,
    state.threshold
  )
  return new_figure(chart)
end

return boundary
