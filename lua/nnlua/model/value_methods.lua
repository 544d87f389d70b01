-- The methods of a value.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local as_value, broadcast, combine, emit =
  values.as_value, values.broadcast, values.combine, values.emit
local fail_for_shapes, reshaped = values.fail_for_shapes, values.reshaped

local methods = {}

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
function methods.matmul(a, b)
  local left, left_shape = check_self(a)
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

return methods
