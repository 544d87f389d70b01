-- The functions on values: activations, losses, and what a layer can make.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local initialisers = require "nnlua.model.initialisers"
local recordings = require "nnlua.model.recording"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local functions = {}

---@param f function
---@param owner string
---@param ... nn.Value
---@return nn.Value
function functions.call(f, owner, ...)
  if debug.getinfo(f, "S").what == "C" and not catalog.is_built_in(f) then
    check.fail(
      "%s is a C function, which cannot work on values. Write one that does, such as function(z) return z:sin() end, or give {forward = ..., derivative = ...}",
      owner
    )
  end
  local result, extra = f(...)
  if extra ~= nil then check.fail("%s must return one value: nn.concat joins several", owner) end
  if not values.is_value(result) then
    check.fail("%s must return a value, not %s", owner, core.describe(result))
  end
  return result
end

---@param x nn.Value
---@param activation nn.CatalogRow
---@return nn.Value
function functions.activate(x, activation)
  if activation == catalog.rows.activation.linear then return x end
  if activation.f then return functions.call(activation.f, "your activation", x) end
  local shape = values.operation(x).shape
  catalog.check_softmax(activation, shape[#shape])
  if activation.id then return values.emit { op = activation.name, x } end
  return values.emit { op = "custom", x, pair = values.recording("an activation"):pair(activation) }
end

---@param p nn.Value
---@return nn.Value
local function floored_log(p) return core.max(p:log(), -100) end

---@type table<string, fun(p: nn.Value, y: nn.Value): nn.Value>
functions.losses = {
  mse = function(p, y) return ((p - y) ^ 2):mean() end,
  mae = function(p, y) return (p - y):abs():mean() end,
  huber = function(p, y)
    local size = (p - y):abs()
    local slope = core.min(size, 1)
    return (slope * (size - slope / 2)):mean()
  end,
  binary_cross_entropy = function(p, y)
    return ((y - 1) * floored_log(1 - p) - y * floored_log(p)):mean()
  end,
  categorical_cross_entropy = function(p, y)
    local total = -(y * floored_log(p)):sum()
    return select("#", y:shape()) > 1 and total / core.max(y:sum(), 1) or total -- over the steps that count
  end,
}

---@param name string
---@param p nn.Value
---@param y nn.Value
---@return nn.Value
function functions.loss(name, p, y)
  if not shapes.equal({ p:shape() }, { y:shape() }) then
    values
      .recording(name)
      :fail_for_shapes({ values.index(p), values.index(y) }, name, "the shapes must be equal")
  end
  return functions.losses[name](p, y)
end

local PARAMETER_RULES = { init = check.any, name = check.string }

---@param init any
---@param shape nn.Shape
---@return table the fields of the operation that say how it starts
local function start_of(init, shape)
  if init == nil then return { init = shape[2] and { "glorot" } or nil } end
  if type(init) == "number" then return { init = initialisers.check { "uniform", init, init } } end
  if type(init) == "string" or (type(init) == "table" and type(init[1]) == "string") then
    return { init = initialisers.check(init) }
  end
  local numbers = core.tensor(init)
  local rows, columns = numbers:shape()
  if columns ~= shape[#shape] and rows > 1 or rows * columns ~= shapes.count(shape) then
    check.fail(
      "a parameter of %s cannot start from %d x %d numbers",
      shapes.text(shape),
      rows,
      columns
    )
  end
  check.finite(numbers:sum(), "each number of init")
  return { numbers = numbers }
end

---@param given integer|nn.Shape
---@param options? table
---@return nn.Value
function functions.parameter(given, options)
  local shape, settings =
    shapes.check(given, "a parameter's shape"),
    check.options(options, "nn.parameter", PARAMETER_RULES)
  local operation =
    tables.merged(start_of(settings.init, shape), { shape = shape, name = settings.name })
  local recording = recordings.current()
  return recording and values.at(recording:parameter(operation)) or values.outside(operation)
end

---@param shape integer|nn.Shape
---@return nn.Value
function functions.noise(shape)
  values.recording("nn.noise")
  return values.emit { op = "noise", shape = shapes.check(shape, "the shape of noise") }
end

---@param value nn.Value
---@param what string
---@return integer
function functions.single_number(value, what)
  local shape = values.operation(value).shape
  if shapes.count(shape) > 1 then
    check.fail(
      "%s must be one number for each example, not %s: end it with :sum() or :mean()",
      what,
      shapes.text(shape)
    )
  end
  return values.index(value:reshape(1))
end

---@param value nn.Value
function functions.penalty(value)
  local recording = values.recording("nn.penalty")
  if not values.is_value(value) then
    check.fail("nn.penalty takes a value, not %s", core.describe(value))
  end
  table.insert(recording.penalties, functions.single_number(value, "a penalty"))
end

local MOST_INPUTS = 6 -- of an operation

---@param parts any[]
---@param axis any
---@return nn.Value
local function concat_values(parts, axis)
  local joined = values.at(values.index(parts[1]))
  axis = values.check_axis({ joined:shape() }, axis)
  for first = 2, #parts, MOST_INPUTS - 1 do
    local operation = { op = "concat", joined, axis = axis }
    joined =
      values.emit(table.move(parts, first, math.min(first + MOST_INPUTS - 2, #parts), 2, operation))
  end
  return joined
end

---@param part any
---@return nn.Tensor
local function as_float64(part)
  return core.is_tensor(part) and part:dtype() == "float64" and part or core.tensor(part, "float64")
end

local CONCAT_RULES = { axis = check.any }

---@param given table
---@return nn.Value|nn.Tensor
function functions.concat(given)
  local are_float32, has_no_options = core.are_float32(given)
  if has_no_options then return core.concat(given, 2) end
  local count = #check.table(given, "what nn.concat joins, as in nn.concat{a, b},")
  local axis = check.options(given, "nn.concat", CONCAT_RULES, nil, count).axis
  if count == 0 then check.fail("nn.concat needs something to join") end
  if axis == nil then axis = -1 end
  local parts = given
  if not are_float32 then
    parts = check.list(table.move(given, 1, count, 1, {}), "what nn.concat joins")
    for _, part in ipairs(parts) do
      if values.is_value(part) then return concat_values(parts, axis) end
    end
    parts = tables.map(parts, as_float64)
  end
  return core.concat(parts, axis == -1 and 2 or axis)
end

return functions
