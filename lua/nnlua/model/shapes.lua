-- Shapes: lists of the sizes of a value's axes.

local check = require "nnlua.support.check"

local shapes = {}

---@alias nn.Shape integer[]

local MOST_AXES = 6
local check_size = check.whole(1, 1 << 24)

---Takes a list of sizes, or one size.
---@param given any
---@param name string
---@return nn.Shape
function shapes.check(given, name)
  if type(given) ~= "table" then return { check_size(given, name) } end
  local shape = check.list_of(check_size)(given, name)
  if #shape == 0 or #shape > MOST_AXES then
    check.fail("%s must have from 1 to %d axes, not %d", name, MOST_AXES, #shape)
  end
  return shape
end

---@param shape nn.Shape
---@return integer
function shapes.count(shape)
  local count = 1
  for axis = 1, #shape do
    count = count * shape[axis]
  end
  return count
end

---@param a nn.Shape
---@param b nn.Shape
---@return boolean
function shapes.equal(a, b)
  for axis = 1, math.max(#a, #b) do
    if a[axis] ~= b[axis] then return false end
  end
  return true
end

---@param shape nn.Shape
---@return string
function shapes.text(shape) return table.concat(shape, " x ") end

---With axes of size 1 in front.
---@param shape nn.Shape
---@param rank integer
---@return nn.Shape
function shapes.with_rank(shape, rank)
  local longer = {}
  for axis = 1, rank do
    longer[axis] = shape[axis - rank + #shape] or 1
  end
  return longer
end

---The shape that both broadcast to, by NumPy's rule, if there is one.
---@param a nn.Shape
---@param b nn.Shape
---@return nn.Shape?
function shapes.common(a, b)
  local common = shapes.with_rank(a, math.max(#a, #b))
  for axis, size in ipairs(shapes.with_rank(b, #common)) do
    if size > 1 and common[axis] > 1 and size ~= common[axis] then return nil end
    common[axis] = math.max(common[axis], size)
  end
  return common
end

return shapes
