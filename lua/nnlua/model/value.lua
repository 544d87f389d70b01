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

local methods = {}

local WHY = "stands in for every example and holds no number"
-- Lua's own functions name the type in their errors, so the name carries the reason.
local Value = {
  __name = "value that " .. WHY .. " (it has methods, such as x:sin())",
}

local FIELDS = { recording = true, index = true, outside = true }

---@param key any
---@return function?
function Value.__index(_, key)
  if methods[key] or FIELDS[key] then return methods[key] end
  if math.type(key) then
    check.fail("a value has no entries, since it %s: use x:slice(%s, %s)", WHY, key, key)
  end
  if require("nnlua.model.catalog").rows.activation[key] then
    check.fail("a value has no method %s: write nn.activation.%s(x)", key, key)
  end
  return check.unknown("method of a value", key, tables.names(methods))
end

local values = { methods = methods }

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
local function as_value(given)
  local value = values.at(values.index(given))
  return value, values.operation(value).shape
end

---@param x any
---@return nn.Value
---@return nn.Shape
local function check_self(x)
  if not values.is_value(x) then
    check.fail(
      "expected a value, not %s (a method is called with a colon, not a dot)",
      core.describe(x)
    )
  end
  return as_value(x)
end

---@param what string
---@param fit string
---@param ... nn.Value
---@return any never
local function fail_for_shapes(what, fit, ...)
  return values.recording(what):fail_for_shapes(tables.map({ ... }, values.index), what, fit)
end

---@param x nn.Value
---@param shape nn.Shape
---@return nn.Value
local function reshaped(x, shape)
  return shapes.equal(values.operation(x).shape, shape) and x
    or emit { op = "reshape", x, shape = shape }
end

---The last axis grows first, so that the planner can see one row that is repeated.
---@param x nn.Value
---@param shape nn.Shape
---@return nn.Value
local function broadcast(x, shape)
  local own = shapes.with_rank(values.operation(x).shape, #shape)
  x = reshaped(x, own)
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
local function combine(op, a, b)
  local left, left_shape = as_value(a)
  local right, right_shape = as_value(b)
  local shape = shapes.common(left_shape, right_shape)
    or fail_for_shapes(
      SIGNS[op],
      "counted from the last, their axes must be equal or 1"
        .. (op == "multiply" and " (the matrix product is a:matmul(b))" or ""),
      left,
      right
    ) --[[@as nn.Shape]]
  return emit { op = op, broadcast(left, shape), broadcast(right, shape) }
end

---Small whole powers are products, which are quicker and hold for negative numbers.
---@param base any
---@param exponent any
---@return nn.Value
local function power(base, exponent)
  local whole = math.type(exponent) and math.tointeger(exponent)
  if exponent == 0.5 then return emit { op = "sqrt", base } end
  if not whole or whole == 0 or math.abs(whole) > 16 then
    return combine("power", base, exponent)
  end
  if whole < 0 then return 1 / power(base, -whole) end
  if whole == 1 then return base end
  local even = emit { op = "square", power(base, whole // 2) }
  return whole % 2 == 0 and even or even * base
end

function Value.__add(a, b) return combine("add", a, b) end
function Value.__sub(a, b) return combine("subtract", a, b) end
function Value.__mul(a, b) return combine("multiply", a, b) end
function Value.__div(a, b) return combine("divide", a, b) end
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

---@param x nn.Value
---@return integer ...
function methods.shape(x)
  return table.unpack(
    values.is_value(x) and x.outside and x.outside.shape or select(2, check_self(x))
  )
end

for _, op in ipairs { "exp", "log", "sqrt", "abs", "sin", "cos", "detach" } do
  methods[op] = function(x) return emit { op = op, (check_self(x)) } end
end

---@param x nn.Value
---@param low number|nn.Value
---@param high number|nn.Value
---@return nn.Value
function methods.clamp(x, low, high)
  if low == nil or high == nil then
    check.fail("clamp needs both ends: for one, there are nn.max and nn.min")
  end
  if math.type(low) and math.type(high) and low > high then
    check.fail("the low end, %s, is above the high end, %s", low, high)
  end
  return combine("minimum", combine("maximum", check_self(x), low), high)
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

local BELOW_ALL = -1e30

---Along the steps, it leaves out the padding.
---@param op string
---@param x nn.Value
---@param axis integer
---@return nn.Value
local function reduce(op, x, axis)
  local present = axis == 1 and values.presence(x)
  if not present then return emit { op = op, x, axis = axis } end
  local shape = values.operation(x).shape
  x = emit {
    op = "mask",
    shape[2] and x or reshaped(x, { shape[1], 1 }),
    present,
    fill = op == "max" and BELOW_ALL or 0,
  }
  x = emit { op = op == "max" and "max" or "sum", x, axis = 1 }
  return op == "mean" and x / combine("maximum", emit { op = "sum", present, axis = 1 }, 1) or x
end

for _, op in ipairs { "sum", "mean", "max" } do
  methods[op] = function(given, axis)
    local x, shape = check_self(given)
    local rest = axis == nil and {} or tables.merged(shape)
    axis = axis ~= nil and values.check_axis(shape, axis) or nil
    for each = axis or #shape, axis or 1, -1 do
      x = shape[each] > 1 and reduce(op, x, each) or x
    end
    table.remove(rest, axis)
    return reshaped(x, rest[1] and rest or { 1 })
  end
end

---Where one side is a vector, it is a row on the left and a column on the right.
---@param a any
---@param b any
---@return nn.Value
local function matmul(a, b)
  local left, left_shape = as_value(a)
  local right, right_shape = as_value(b)
  local inner = left_shape[#left_shape]
  if core.is_tensor(b) and not right_shape[2] and inner == 1 then
    right_shape = shapes.with_rank(right_shape, 2)
  end
  local rank = math.max(#left_shape, #right_shape, 2)
  local of_left = shapes.with_rank(left_shape, rank)
  local of_right = shapes.with_rank(right_shape[2] and right_shape or { right_shape[1], 1 }, rank)
  local stack =
    shapes.common(table.move(of_left, 1, rank - 2, 1, {}), table.move(of_right, 1, rank - 2, 1, {}))
  if of_right[rank - 1] ~= inner or not stack then
    local fit = stack and ("the second needs %d rows"):format(inner)
      or "the axes before the last two must be equal or 1"
    fail_for_shapes("matmul", fit, left, right)
  end
  local result
  if
    #right_shape <= 2
    and values.operation(right).is_shared
    and not values.operation(left).is_shared
  then
    result = emit { op = "product", left, reshaped(right, { inner, of_right[rank] }) }
  else
    left = broadcast(reshaped(left, of_left), tables.merged(of_left, stack))
    result = emit {
      op = "matmul",
      left,
      broadcast(reshaped(right, of_right), tables.merged(of_right, stack)),
    }
  end
  local shape = tables.merged(assert(stack))
  shape[#shape + 1] = left_shape[2] and of_left[rank - 1] or nil
  shape[#shape + 1] = right_shape[2] and of_right[rank] or nil
  return reshaped(result, shape[1] and shape or { 1 })
end

---@param x nn.Value
---@param other nn.Value|nn.Tensor
---@return nn.Value
function methods.matmul(x, other) return matmul(check_self(x), other) end

---@param given nn.Value
---@param first? integer
---@param second? integer
---@return nn.Value
function methods.transpose(given, first, second)
  local x, shape = check_self(given)
  if first == nil and second == nil then
    if not shape[2] then return reshaped(x, { shape[1], 1 }) end
    first, second = -2, -1
  end
  return emit {
    op = "transpose",
    x,
    first = values.check_axis(shape, first),
    second = values.check_axis(shape, second),
  }
end

---@param given nn.Value
---@param ... any sizes, or a list of them
---@return nn.Value
function methods.reshape(given, ...)
  local x, own = check_self(given)
  local sizes, count =
    select("#", ...) == 1 and type(...) == "table" and tables.merged(...) or { ... },
    shapes.count(own)
  local free ---@type integer?
  for axis, size in ipairs(sizes) do
    if size == -1 and not free then
      free, sizes[axis] = axis, 1
    end
  end
  local shape = shapes.check(sizes, "the new shape")
  local asked = shapes.text(free and tables.merged(shape, { [free] = -1 }) or shape)
  if free then shape[free] = math.max(count // math.max(shapes.count(shape), 1), 1) end
  if shapes.count(shape) ~= count then
    fail_for_shapes("reshape to " .. asked, ("the new shape must hold %d numbers"):format(count), x)
  end
  return reshaped(x, shape)
end

---@param given nn.Value
---@param first integer
---@param last integer
---@param axis? integer
---@return nn.Value
function methods.slice(given, first, last, axis)
  local x, shape = check_self(given)
  axis = values.check_axis(shape, axis == nil and -1 or axis)
  first, last = check.integer(first, "the first place"), check.integer(last, "the last place")
  if first < 1 or last < first or last > shape[axis] then
    local fit = ("along axis %d, the places must be in order, from 1 to %d"):format(
      axis,
      shape[axis]
    )
    fail_for_shapes(("a slice from %d to %d"):format(first, last), fit, x)
  end
  return emit { op = "slice", x, axis = axis, first = first, last = last }
end

check.strict_methods("value:", methods)

---The core calls this for a tensor's operator, an activation or a loss that meets a value.
---@param name string
---@param a any
---@param b any
---@return nn.Value
function Value.record(name, a, b)
  if name == "matmul" then return matmul(a, b) end
  if SIGNS[name] then return combine(name, a, b) end
  local functions = require "nnlua.model.functions"
  if functions.losses[name] then return functions.loss(name, as_value(a), (as_value(b))) end
  return functions.activate(a, require("nnlua.model.catalog").activation(name))
end

return values
