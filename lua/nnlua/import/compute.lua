-- Arithmetic on arrays. On constants it is done at once, and otherwise it is recorded.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local functions = require "nnlua.model.functions"
local progress = require "nnlua.import.progress"
local rule = require "nnlua.import.rule"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local activations = require("nnlua.model.catalog").rows.activation

local compute = {}

---@param a integer[]
---@param b integer[]
---@return integer[] the shape that both broadcast to, if they fit
function compute.common_shape(a, b)
  local common = shapes.with_rank(a, math.max(#a, #b))
  for axis, size in ipairs(shapes.with_rank(b, #common)) do
    common[axis] = common[axis] == 1 and size or common[axis]
  end
  return common
end

---A run is some neighbouring axes that are treated alike, as its mark says.
---@alias nn.MarkedRun {size: integer, mark: integer}

---@param runs nn.MarkedRun[]
---@param size integer
---@param mark integer
local function extend(runs, size, mark)
  local last = runs[#runs]
  if last and last.mark == mark then
    last.size = last.size * size
  elseif size > 1 then
    runs[#runs + 1] = { size = size, mark = mark }
  end
end

---Cuts the runs into the axes that a value has already, if that can be done, so that it need not move.
---@param runs nn.MarkedRun[]
---@param shape nn.Shape
---@return nn.MarkedRun[]
local function fitted(runs, shape)
  local parts, run, left = {}, 0, 1
  for axis, size in ipairs(shape) do
    if left == 1 and size > 1 and runs[run + 1] then
      run, left = run + 1, runs[run + 1].size
    end
    if left % size ~= 0 then return runs[1] and runs or { { size = 1, mark = 0 } } end
    parts[axis], left = { size = size, mark = size > 1 and runs[run].mark or 0 }, left // size
  end
  return left == 1 and run == #runs and parts or runs
end

---@param x nn.Array
---@param order integer[]
---@param parts nn.MarkedRun[]
---@param bit integer of the marks of those along which it varies
---@return nn.Value
local function operand(x, order, parts, bit)
  local shape = {}
  for place, part in ipairs(parts) do
    local size = part.mark & bit ~= 0 and part.size or 1
    shape[#shape + 1] = (x.base.value or shape[1] or size > 1 or place == #parts) and size or nil
  end
  return x:narrowed():transposed(order):value(shape)
end

---@param x nn.Array
---@return integer
local function weight_of(x) return x.base.value and x:narrowed():count() or 0 end

---Records a function number by number. The result lies as the larger operand does.
---@param f fun(a: nn.Value, b: nn.Value?): nn.Value
---@param a nn.Array
---@param b? nn.Array of the same shape
---@return nn.Array
function compute.record(f, a, b)
  local lead = b and weight_of(b) > weight_of(a) and b or a
  local order, runs, own = lead:order(), {}, tables.merged(a.shape)
  for _, axis in ipairs(order) do
    local mark = (a:varies(axis) and 1 or 0) | (b and b:varies(axis) and 2 or 0)
    own[axis] = mark > 0 and own[axis] or 1
    extend(runs, own[axis], mark)
  end
  local parts = fitted(runs, lead:narrowed():layout())
  local y = f(operand(a, order, parts, 1), b and operand(b, order, parts, 2))
  return arrays.new(arrays.base(y), own, a.kind, order):expanded(a.shape)
end

---@param op string
---@param a nn.Array
---@param b? nn.Array
---@return nn.Array
local function fold(op, a, b)
  local left, right = a:narrowed(), b and b:narrowed()
  local own = right and compute.common_shape(left.shape, right.shape) or left.shape
  local function numbers(x) return (x:count() == 1 and x or x:expanded(own)):numbers() end
  progress.spend(shapes.count(own))
  local tensor = activations[op] and activations[op].call(numbers(left))
    or core.compute(op, numbers(left), right and numbers(right))
  return arrays.new(arrays.base(tensor), own, a.kind):expanded(a.shape)
end

---@param x nn.Array|number
---@param other nn.Array
---@return nn.Array
local function as_array(x, other)
  if type(x) ~= "number" then return x end
  return arrays.of_list({ x }, other.kind, {})
end

local KINDS = { less = "boolean", equal = "boolean" }

---Any function, operator or activation of the engine, number by number.
---@param op string
---@param first nn.Array|number
---@param second? nn.Array|number
---@return nn.Array
function compute.map(op, first, second)
  local a = as_array(first, second --[[@as nn.Array]])
  local b = second and as_array(second, a)
  local shape = b and compute.common_shape(a.shape, b.shape) or a.shape
  a, b = a:expanded(shape), b and b:expanded(shape)
  local y
  if a:count() == 0 then
    y = arrays.new(arrays.base(), shape, a.kind)
  elseif a.base.value or (b and b.base.value) then
    y = compute.record(
      function(left, right)
        return right and values.combine(op, left, right) or values.emit { op = op, left }
      end,
      a,
      b
    )
  else
    y = fold(op, a, b)
  end
  y.kind = KINDS[op] or y.kind
  return y
end

local Array = arrays.Array ---@type table
function Array.__add(a, b) return compute.map("add", a, b) end
function Array.__sub(a, b) return compute.map("subtract", a, b) end
function Array.__mul(a, b) return compute.map("multiply", a, b) end
function Array.__div(a, b) return compute.map("divide", a, b) end
function Array.__unm(x) return compute.map("negate", x) end

---@param test nn.Array
---@param a nn.Array|number where the test is not 0
---@param b nn.Array|number elsewhere
---@return nn.Array
function compute.where(test, a, b)
  return compute.map("select", a, test) + compute.map("select", b, 1 - test)
end

---Combines the halves of an axis until one place is left.
---@param op string an operator
---@param x nn.Array
---@param axis integer
---@return nn.Array
function compute.by_halves(op, x, axis)
  local half = x.shape[axis] // 2
  if half == 0 then return x end
  local y = compute.by_halves(
    op,
    compute.map(op, x:sliced(axis, 0, half), x:sliced(axis, half, half)),
    axis
  )
  return x.shape[axis] % 2 == 0 and y or compute.map(op, y, x:sliced(axis, 2 * half, 1))
end

---@param op "sum"|"mean"|"max"
---@param x nn.Array
---@param axes table<integer, any> which keep a size of 1
---@return nn.Array
function compute.reduce(op, x, axes)
  local order, runs, shape, count = x:order(), {}, tables.merged(x.shape), x:count()
  if count == 0 then rule.refuse("an empty tensor") end
  for _, axis in ipairs(order) do
    extend(runs, shape[axis], axes[axis] and 1 or 0)
    shape[axis] = axes[axis] and 1 or shape[axis]
    if axes[axis] and not x.base.value then
      x = compute.by_halves(op == "max" and "maximum" or "add", x, axis)
    end
  end
  if not x.base.value then return op == "mean" and x / (count // x:count()) or x end
  local parts = fitted(runs, x:layout())
  local y = progress.layer_input(
    x:transposed(order),
    tables.map(parts, function(part) return part.size end)
  )
  for axis, part in ipairs(parts) do
    y = part.mark == 1 and values.emit { op = op, y, axis = axis } or y
  end
  return arrays.new(arrays.base(y), shape, x.kind, order)
end

---Records a function that works along a value's last axis, and may change its size.
---@param x nn.Array
---@param axis integer
---@param f fun(x: nn.Value): nn.Value
---@return nn.Array
function compute.along(x, axis, f)
  local order, size, count, layout = {}, x.shape[axis], x:count(), x:layout()
  for _, other in ipairs(x:order()) do
    order[#order + 1] = other ~= axis and other or nil
  end
  order[#order + 1] = axis
  if count == size or layout[#layout] ~= size then
    layout = count == size and { size } or { count // math.max(size, 1), size }
  end
  local base = arrays.base(f(progress.layer_input(x:transposed(order), layout)))
  return arrays.new(
    base,
    tables.merged(x.shape, { [axis] = base.shape[#base.shape] }),
    x.kind,
    order
  )
end

---@param tensor nn.Tensor
---@param rows integer
---@return nn.Tensor a copy only if it must be
local function with_rows(tensor, rows)
  return tensor:shape() == rows and tensor or tensor:reshape(rows, -1)
end

---@param parts nn.Array[] not empty
---@param axis integer
---@param shape integer[] of the result
---@return nn.Array
local function join(parts, axis, shape)
  local lead = parts[1]
  for _, part in ipairs(parts) do
    lead = weight_of(part) > weight_of(lead) and part or lead
  end
  local order, before = lead:order(), 1
  for _, other in ipairs(order) do
    if other == axis then break end
    before = before * shape[other]
  end
  if not lead.base.value then
    progress.spend(shapes.count(shape))
    local tensors = tables.map(
      parts,
      function(part) return with_rows(part:transposed(order):numbers(), before) end
    )
    local joined = functions.concat(tensors) --[[@as nn.Tensor]]
    return arrays.new(arrays.base(with_rows(joined, 1)), shape, lead.kind, order)
  end
  -- Whole rows are joined if the axis lies outside them.
  local layout, after = lead:layout(), shapes.count(shape) // before // shape[axis]
  local channels = layout[2] and after % layout[#layout] == 0 and after > 1 and layout[#layout]
  local joined = tables.map(parts, function(part)
    local length = part.shape[axis] * after
    local own = channels and { before, length // channels, channels }
      or before > 1 and { before, length }
      or { length }
    return part:transposed(order):value(own)
  end)
  local value =
    functions.concat(tables.merged(joined, { axis = (channels or before > 1) and 2 or 1 }))
  return arrays.new(arrays.base(value), shape, lead.kind, order)
end

---@param given nn.Array[]
---@param axis integer
---@return nn.Array
function compute.concat(given, axis)
  local parts, shape = {}, tables.merged(given[1].shape, { [axis] = 0 })
  for _, part in ipairs(given) do
    if
      #part.shape ~= #shape
      or not shapes.equal(tables.merged(part.shape, { [axis] = shape[axis] }), shape)
    then
      check.fail("it cannot join %s and %s", shapes.text(given[1].shape), shapes.text(part.shape))
    end
    shape[axis], parts[#parts + 1] =
      shape[axis] + part.shape[axis], part:count() > 0 and part or nil
  end
  arrays.check_shape(shape)
  if parts[2] then return join(parts, axis, shape) end
  return parts[1] or arrays.new(arrays.base(), shape, given[1].kind)
end

---The results for each place along a new first axis.
---@param count integer
---@param f fun(place: integer): nn.Array from 0
---@return nn.Array
function compute.stack(count, f)
  return compute.concat(
    arrays.tabulate(count, function(place)
      local part = f(place)
      return part:reshaped { 1, table.unpack(part.shape) }
    end),
    1
  )
end

return compute
