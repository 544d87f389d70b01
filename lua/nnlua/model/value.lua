-- A value stands in for one example while a network is built. What is done to it is recorded.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local recordings = require "nnlua.model.recording"
local shapes = require "nnlua.model.shapes"
local steps = require "nnlua.model.steps"
local tables = require "nnlua.support.tables"

---@class nn.Value
---@field recording? nn.Recording
---@field index? integer of its operation there
---@field outside? table a parameter that was made before any recording

local WHY = "stands in for every example and holds no number"
-- Lua's own functions name the type in their errors, so the name carries the reason.
local Value = {
  __name = "value that " .. WHY .. " (it has methods, such as x:sin())",
}

local FIELDS = { recording = true, index = true, outside = true }

---@param key any
---@return function?
function Value.__index(_, key)
  if FIELDS[key] then return nil end
  local methods = require "nnlua.model.value_methods"
  if methods[key] then return methods[key] end
  if math.type(key) then
    check.fail("a value has no entries, since it %s: use x:slice(%s, %s)", WHY, key, key)
  end
  if require("nnlua.model.catalog").rows.activation[key] then
    check.fail("a value has no method %s: write nn.activation.%s(x)", key, key)
  end
  return check.unknown("method of a value", key, tables.names(methods))
end

local values = {}

---@param given any
---@return boolean
function values.is_value(given) return getmetatable(given) == Value end

---@param owner string
---@return nn.Recording
function values.recording(owner)
  return recordings.current()
    or check.fail(
      "%s works only inside a function that is a layer, an activation or a loss of a network",
      owner
    )
end

---@param index integer in the current recording
---@return nn.Value
function values.at(index)
  return setmetatable({ recording = recordings.current(), index = index }, Value)
end

---@param description table
---@return nn.Value
function values.outside(description) return setmetatable({ outside = description }, Value) end

---@param recording nn.Recording
---@param given any
---@return integer
local function add_constant(recording, given)
  if type(given) == "number" and given == given then
    return recording:add { op = "constant", shape = { 1 }, value = given + 0.0 }
  elseif not core.is_tensor(given) and (type(given) ~= "table" or getmetatable(given)) then
    check.fail("a value works with values, numbers and tensors, not with %s", core.describe(given))
  end
  local numbers = core.tensor(given)
  local rows, columns = numbers:shape()
  if numbers:max() ~= numbers:max() then check.fail("a constant cannot hold NaN") end
  return recording:add {
    op = "constant",
    shape = rows > 1 and { rows, columns } or { columns },
    numbers = numbers,
  }
end

---The operation of a value, a number or a tensor in the current recording.
---@param given any
---@return integer
function values.index(given)
  local recording = values.recording("a value")
  if not values.is_value(given) then return add_constant(recording, given) end
  if given.recording == recording then return given.index end
  if not given.outside then
    check.fail("this value belongs to another network, or to a call that has ended")
  end
  if not recording.memo[given.outside] then
    local scope = recording.scope
    recording.scope = nil -- it is one parameter, wherever it is first used
    recording.memo[given.outside] = recording:parameter(tables.merged(given.outside))
    recording.scope = scope
  end
  return recording.memo[given.outside]
end

---@param given any
---@return nn.Operation
function values.operation(given) return values.recording("a value").operations[values.index(given)] end

---Records an operation whose inputs are values.
---@param operation table
---@return nn.Value
function values.emit(operation)
  for i, input in ipairs(operation) do
    operation[i] = values.index(input)
  end
  return values.at(values.recording("a value"):add(operation))
end

local emit = values.emit

---@param given any
---@return nn.Value
---@return nn.Shape
function values.as_value(given)
  local value = values.at(values.index(given))
  return value, value.recording.operations[value.index].shape
end

---@param what string
---@param fit string
---@param ... nn.Value
---@return any never
function values.fail_for_shapes(what, fit, ...)
  return values.recording(what):fail_for_shapes(tables.map({ ... }, values.index), what, fit)
end

---@param x nn.Value
---@param shape nn.Shape
---@return nn.Value
function values.reshaped(x, shape)
  return shapes.equal(values.operation(x).shape, shape) and x
    or emit { op = "reshape", x, shape = shape }
end

---The last axis grows first, so that the planner can see one row that is repeated.
---@param x nn.Value
---@param shape nn.Shape
---@return nn.Value
function values.broadcast(x, shape)
  local own = values.operation(x).shape
  if shapes.equal(own, shape) then return x end
  own = shapes.with_rank(own, #shape)
  x = values.reshaped(x, own)
  for _, wider in ipairs { tables.merged(own, { [#own] = shape[#shape] }), shape } do
    if not shapes.equal(values.operation(x).shape, wider) then
      x = emit { op = "broadcast", x, shape = wider }
    end
  end
  return x
end

local SIGNS = {
  add = "+",
  subtract = "-",
  multiply = "*",
  divide = "/",
  power = "^",
  maximum = "nn.max",
  minimum = "nn.min",
}

---@param op string
---@param a any
---@param b any
---@return nn.Value
function values.combine(op, a, b)
  local left, left_shape = values.as_value(a)
  local right, right_shape = values.as_value(b)
  local shape = shapes.common(left_shape, right_shape)
    or values.fail_for_shapes(
      SIGNS[op],
      "counted from the last, their axes must be equal or 1"
        .. (op == "multiply" and " (the matrix product is a:matmul(b))" or ""),
      left,
      right
    ) --[[@as nn.Shape]]
  return emit { op = op, values.broadcast(left, shape), values.broadcast(right, shape) }
end

---Small whole powers are products, which are quicker and hold for negative numbers.
---@param base any
---@param exponent any
---@return nn.Value
local function power(base, exponent)
  local whole = math.type(exponent) and math.tointeger(exponent)
  if exponent == 0.5 then return emit { op = "sqrt", base } end
  if not whole or whole == 0 or math.abs(whole) > 16 then
    return values.combine("power", base, exponent)
  end
  if whole < 0 then return 1 / power(base, -whole) end
  if whole == 1 then return base end
  local even = emit { op = "square", power(base, whole // 2) }
  return whole % 2 == 0 and even or even * base
end

function Value.__add(a, b) return values.combine("add", a, b) end
function Value.__sub(a, b) return values.combine("subtract", a, b) end
function Value.__mul(a, b) return values.combine("multiply", a, b) end
function Value.__div(a, b) return values.combine("divide", a, b) end
function Value.__unm(x) return emit { op = "negate", x } end
Value.__pow = power

for event, use in pairs {
  lt = "be compared",
  le = "be compared",
  eq = "be compared",
  mod = "be used with %",
  idiv = "be used with //",
  concat = "be joined to text",
  len = "be counted with #",
} do
  rawset(
    Value,
    "__" .. event,
    function()
      check.fail(
        "a value cannot %s: your function runs once, when the network is built, and its value %s. There are nn.max, nn.min, x:clamp, x:slice and x:shape",
        use,
        WHY
      )
    end
  )
end

---@param x nn.Value
---@return string
function Value.__tostring(x)
  return "a value of " .. shapes.text((x.outside or x.recording.operations[x.index]).shape)
end

---Counts from the end if it is negative.
---@param shape nn.Shape
---@param axis any
---@return integer
function values.check_axis(shape, axis)
  local whole = math.type(axis) and math.tointeger(axis) or 0
  if whole == 0 or whole > #shape or whole < -#shape then
    check.fail(
      "a value of %s has no axis %s: its axes count from 1 to %d",
      shapes.text(shape),
      core.describe(axis),
      #shape
    )
  end
  return whole > 0 and whole or #shape + 1 + whole
end

---@param x nn.Value
---@return nn.Value? steps x 1, with 0 at padding, if x has steps
function values.presence(x)
  local index = steps.presence(values.index(x))
  return index and values.at(index)
end

---The same for any x, taking its first axis as the steps.
---@param x nn.Value
---@return nn.Value
function values.steps_present(x)
  return values.presence(x) or values.at(steps.all_present((x:shape())))
end

---The core calls this for a tensor's operator, an activation or a loss that meets a value.
---@param name string
---@param a any
---@param b any
---@return nn.Value
function Value.record(name, a, b)
  if name == "matmul" then
    return require("nnlua.model.value_methods").matmul(values.as_value(a), b)
  end
  if SIGNS[name] then return values.combine(name, a, b) end
  local functions = require "nnlua.model.functions"
  if functions.losses[name] then
    return functions.loss(name, values.as_value(a), (values.as_value(b)))
  end
  return functions.activate(a, require("nnlua.model.catalog").activation(name))
end

return values
