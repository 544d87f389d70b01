-- A tensor of the file while it is imported: as in NumPy, a view of some flat numbers, its *base*.
-- Those are constants, or a value of the program. Views cost nothing, so the numbers stay where an
-- operation left them, channels last, until another needs them in a different order.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local picks = require "nnlua.model.picks"
local progress = require "nnlua.import.progress"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local arrays = {}

local LIST_ENTRY = 16.0 -- numbers of a tensor that take the room of one in a list and its copies

local MOST_AXES, MOST_NUMBERS = 12, 1 << 30

---@alias nn.ArrayKind "float"|"integer"|"narrow integer"|"boolean"

---@class nn.ArrayBase
---@field count integer
---@field tensor? nn.Tensor one row, if it is constant and not empty
---@field value? nn.Value otherwise
---@field shape? nn.Shape of that value
---@field name? string of the initializer whose numbers it has
---@field made? table what views of it have become

---@class nn.Array
---@field base nn.ArrayBase
---@field kind nn.ArrayKind
---@field shape integer[] may have no axes, or sizes of 0
---@field strides integer[]
---@field offset integer
---@field init? table if it is to be learned: how `reset` draws it
---@operator add(nn.Array|number): nn.Array
---@operator sub(nn.Array|number): nn.Array
---@operator mul(nn.Array|number): nn.Array
---@operator div(nn.Array|number): nn.Array
---@operator unm: nn.Array
local Array = {}
Array.__index = Array
arrays.Array = Array

---@param shape integer[]
---@return integer count
function arrays.check_shape(shape)
  local size = 1.0
  for _, length in ipairs(shape) do
    size = length < 0 and math.huge or size * math.max(length, 1)
  end
  if #shape > MOST_AXES or size > MOST_NUMBERS then
    check.fail(
      "a tensor cannot have the shape %s: the limits are %d axes and 2^30 numbers",
      table.concat(shape, " x ", 1, math.min(#shape, MOST_AXES + 1)),
      MOST_AXES
    )
  end
  return shapes.count(shape)
end

---@param base nn.ArrayBase
---@param shape integer[]
---@param kind nn.ArrayKind
---@param order? integer[] of the axes in the base, from the slowest
---@return nn.Array
function arrays.new(base, shape, kind, order)
  local strides, stride = table.move(shape, 1, #shape, 1, {}), 1
  for place = #shape, 1, -1 do
    local axis = order and order[place] or place
    strides[axis], stride = stride, stride * shape[axis]
  end
  return setmetatable(
    { base = base, shape = shape, strides = strides, offset = 0, kind = kind },
    Array
  )
end

---@param source? nn.Tensor|nn.Value
---@return nn.ArrayBase
function arrays.base(source)
  if not source then return { count = 0 } end
  if core.is_tensor(source) then return { count = select(2, source:shape()), tensor = source } end
  local shape = source.recording.operations[source.index].shape
  return { count = shapes.count(shape), value = source, shape = shape }
end

---@param list number[]
---@param kind nn.ArrayKind
---@param shape? integer[] by default one axis
---@return nn.Array
function arrays.of_list(list, kind, shape)
  return arrays.new(arrays.base(list[1] and core.tensor(list)), shape or { #list }, kind)
end

---@param count integer
---@param f fun(place: integer): any of each place from 0
---@return any[]
function arrays.tabulate(count, f)
  local list = {}
  progress.spend(LIST_ENTRY * count)
  for place = 1, count do
    list[place] = f(place - 1)
  end
  return list
end

---@param count integer
---@return nn.Array 0, 1, 2, ...
function arrays.places(count) return arrays.of_list(arrays.tabulate(count, math.floor), "integer") end

---@return integer
function Array:count() return shapes.count(self.shape) end

---@param changes table
---@return nn.Array
function Array:with(changes) return setmetatable(tables.merged(self, changes), Array) end

---@param axis integer
---@return boolean
function Array:varies(axis) return self.shape[axis] ~= 1 and self.strides[axis] ~= 0 end

---@param given integer as ONNX counts: from 0, or back from the end
---@param rank? integer if it is not the array's
---@return integer from 1
function Array:axis(given, rank)
  rank = rank or #self.shape
  if given >= rank or given < -rank then
    check.fail("a tensor of %d axes has no axis %d", rank, given)
  end
  return given % rank + 1
end

---@return integer[] the axes as they lie in the base, from the slowest
function Array:order()
  local order, strides, is_plain = {}, self.strides, true
  local function span(axis) return self:varies(axis) and math.abs(strides[axis]) or math.maxinteger end
  for axis = 1, #strides do
    local place = axis
    while place > 1 and span(order[place - 1]) < span(axis) do
      order[place], place, is_plain =
        order[place - 1], place - 1, is_plain and not self:varies(axis)
    end
    order[place] = axis
  end
  for axis = 1, is_plain and #order or 0 do
    order[axis] = axis
  end
  return order
end

---@param order integer[] for each new axis, the old one
---@return nn.Array
function Array:transposed(order)
  local shape, strides = {}, {}
  for place, axis in ipairs(order) do
    shape[place], strides[place] = self.shape[axis], self.strides[axis]
  end
  return self:with { shape = shape, strides = strides }
end

---@param first integer
---@param second integer
---@return nn.Array
function Array:swapped(first, second)
  local order = arrays.tabulate(#self.shape, function(place) return place + 1 end)
  order[first], order[second] = second, first
  return self:transposed(order)
end

---@param axis integer
---@param first integer from 0
---@param count integer
---@param step? integer
---@return nn.Array
function Array:sliced(axis, first, count, step)
  local stride = self.strides[axis]
  return self:with {
    shape = tables.merged(self.shape, { [axis] = count }),
    strides = tables.merged(self.strides, { [axis] = stride * (count > 1 and step or 1) }),
    offset = self.offset + (count > 0 and first * stride or 0),
  }
end

---One place along the first axis, without that axis.
---@param place integer from 0
---@return nn.Array
function Array:at(place)
  return self:with {
    shape = { table.unpack(self.shape, 2) },
    strides = { table.unpack(self.strides, 2) },
    offset = self.offset + place * self.strides[1],
  }
end

---@param shape integer[] that it broadcasts to
---@return nn.Array
function Array:expanded(shape)
  if shapes.equal(self.shape, shape) then return self end
  local strides, shift = {}, #self.shape - #shape
  arrays.check_shape(shape)
  for axis, size in ipairs(shape) do
    local own = self.shape[axis + shift] or 1
    if shift > 0 or (own ~= size and own ~= 1) then
      check.fail("a tensor of %s does not fit %s", shapes.text(self.shape), shapes.text(shape))
    end
    strides[axis] = own ~= 1 and self.strides[axis + shift] or 0
  end
  return self:with { shape = shape, strides = strides }
end

---@return nn.Array with a size of 1 where it does not vary
function Array:narrowed()
  local shape = {}
  for axis, size in ipairs(self.shape) do
    shape[axis] = self:varies(axis) and size or 1
  end
  return self:with { shape = shape }
end

---Neighbouring axes that can be walked as one are joined.
---@param order? integer[]
---@param lists? table<integer, integer[]> the places to pick along some axes
---@return nn.PickedAxis[]
function Array:runs(order, lists)
  local runs = {}
  for place = 1, #self.shape do
    local axis, last = order and order[place] or place, runs[#runs]
    local size, stride, places = self.shape[axis], self.strides[axis], lists and lists[axis]
    if places then
      runs[#runs + 1] = { size = #places, stride = stride, places = places }
    elseif size > 1 and last and not last.places and last.stride == size * stride then
      last.size, last.stride = last.size * size, stride
    elseif size > 1 then
      runs[#runs + 1] = { size = size, stride = stride }
    end
  end
  runs[1] = runs[1] or { size = 1, stride = 1 }
  return runs
end

---@param runs nn.PickedAxis[]
---@param base nn.ArrayBase
---@return nn.Shape? the matrices of the base, if the runs are all of it with each one transposed
local function transposed_matrices(runs, base)
  local stack, rows, columns = runs[#runs - 2], runs[#runs - 1], runs[#runs]
  if not rows or runs[4] or rows.places or columns.places or (stack and stack.places) then
    return nil
  end
  local area = rows.size * columns.size
  local fits = rows.stride == 1
    and columns.stride == rows.size
    and (not stack or stack.stride == area)
  return fits
      and area * (stack and stack.size or 1) == base.count
      and { base.count // area, columns.size, rows.size }
    or nil
end

---Copies numbers of the base. Constants that are only moved are still that initializer's.
---@param runs nn.PickedAxis[]
---@param shape nn.Shape of the new value
---@return nn.ArrayBase
function Array:gathered(runs, shape)
  local base = self.base
  if base.tensor then
    progress.spend(shapes.count(shape))
    local copy = arrays.base(core.gather(base.tensor, picks.encode(self.offset, runs)))
    copy.name = base.name
    return copy
  end
  local matrices = transposed_matrices(runs, base)
  if matrices and matrices[2] == shape[#shape] then
    local turned =
      values.emit { op = "transpose", values.reshaped(base.value, matrices), first = 2, second = 3 }
    return arrays.base(values.reshaped(turned, shape))
  end
  return arrays.base(values.emit {
    op = "gather",
    base.value,
    shape = shape,
    numbers = picks.encode(self.offset, runs),
  })
end

---@param shape integer[]
---@param order integer[]
---@return nn.Shape for a value whose axes lie in that order: rows of the last, or an image
local function layout_of(shape, order)
  local sizes = {}
  for _, axis in ipairs(order) do
    sizes[#sizes + 1] = shape[axis] > 1 and shape[axis] or nil
  end
  if #sizes > 3 then return { shapes.count(sizes) // sizes[#sizes], sizes[#sizes] } end
  return sizes[1] and sizes or { 1 }
end

---A reshape that is no view. It mixes axes only within groups, and those keep their order in the base.
---@param shape integer[]
---@return nn.Array
function Array:copied_as(shape)
  local groups, old, new = {}, 1, 1
  while self.shape[old] or shape[new] do
    local group, ratio = { old = {}, new = {}, stride = math.maxinteger, place = #groups }, { 1, 1 }
    repeat
      if self.shape[old] and ratio[1] <= ratio[2] then
        group.stride = math.min(
          group.stride,
          self:varies(old) and math.abs(self.strides[old]) or math.maxinteger
        )
        group.old[#group.old + 1], ratio[1], old = old, ratio[1] * self.shape[old], old + 1
      else
        group.new[#group.new + 1], ratio[2], new = new, ratio[2] * shape[new], new + 1
      end
    until ratio[1] == ratio[2]
    table.insert(groups, group)
  end
  table.sort(
    groups,
    function(a, b) return a.stride > b.stride or a.stride == b.stride and a.place < b.place end
  )
  local from, to = {}, {}
  for _, group in ipairs(groups) do
    table.move(group.old, 1, #group.old, #from + 1, from)
    table.move(group.new, 1, #group.new, #to + 1, to)
  end
  return arrays
    .new(self:gathered(self:runs(from), layout_of(shape, to)), shape, self.kind, to)
    :with { init = self.init }
end

---@param shape integer[] of as many numbers
---@return nn.Array
function Array:reshaped(shape)
  local count = arrays.check_shape(shape)
  if count ~= self:count() then
    check.fail("a tensor of %s cannot become %s", shapes.text(self.shape), shapes.text(shape))
  end
  if count == 0 then return arrays.new(arrays.base(), shape, self.kind) end
  local runs, strides = self:runs(), table.move(shape, 1, #shape, 1, {})
  local run, left, stride = #runs + 1, 1, 1
  for axis = #shape, 1, -1 do
    if left == 1 and shape[axis] > 1 then
      run = run - 1
      left, stride = runs[run].size, runs[run].stride
    end
    if left % shape[axis] ~= 0 then return self:copied_as(shape) end
    strides[axis], left, stride = stride, left // shape[axis], stride * shape[axis]
  end
  return self:with { shape = shape, strides = strides }
end

---@param lists table<integer, integer[]> for some axes, places from 0. A place of -1 gives zeros
---@return nn.Array
function Array:picked(lists)
  local order, shape = self:order(), tables.merged(self.shape)
  for axis, places in pairs(lists) do
    shape[axis] = #places
  end
  local count = arrays.check_shape(shape)
  if count == 0 then return arrays.new(arrays.base(), shape, self.kind) end
  if self:count() == 0 then return arrays.of_list({ 0 }, self.kind, {}):expanded(shape) end
  return arrays.new(
    self:gathered(self:runs(order, lists), layout_of(shape, order)),
    shape,
    self.kind,
    order
  )
end

---@return nn.Shape that a value of its numbers, as they lie, is best given
function Array:layout()
  return self:count() == self.base.count and self.base.shape or layout_of(self.shape, self:order())
end

---@param runs nn.PickedAxis[]
---@return boolean
function Array:is_whole(runs)
  return not runs[2] and runs[1].stride == 1 and runs[1].size == self.base.count
end

---@return nn.Tensor a constant's numbers, in the order of its axes
function Array:numbers()
  local runs = self:runs()
  return (self:is_whole(runs) and self.base or self:gathered(runs, { self:count() })).tensor
end

---@return number[] the same in a list
function Array:list()
  if self:count() == 0 then return {} end
  progress.spend(LIST_ENTRY * self:count())
  return self:numbers():totable()[1]
end

---@param runs nn.PickedAxis[]
---@param shape nn.Shape
---@return string
function Array:key(runs, shape)
  local numbers = { self.offset }
  for place, run in ipairs(runs) do
    numbers[2 * place], numbers[2 * place + 1] = run.size, run.stride
  end
  return table.concat(numbers, " ") .. ":" .. table.concat(shape, " ")
end

---Its numbers in the order of its axes, as a value of the program.
---@param shape nn.Shape
---@return nn.Value
function Array:value(shape)
  if self:count() == 0 then require("nnlua.import.rule").refuse("an empty tensor") end
  local base, runs = self.base, self:runs()
  if base.tensor then return require("nnlua.import.weights").value(self, shape) end
  if self:is_whole(runs) and shapes.equal(base.shape, shape) then return base.value end
  local key, made = self:key(runs, shape), base.made or {}
  made[key] = made[key]
    or self:is_whole(runs) and values.reshaped(base.value, shape)
    or self:gathered(runs, shape).value
  base.made = made
  return made[key]
end

return arrays
