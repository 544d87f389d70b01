-- Sizes along the one axis of a signal or the two of an image. To the core, a signal is an image of
-- one line.

local check = require "nnlua.support.check"
local layers = require "nnlua.layers"

local extents = {}

---@alias nn.Extent integer|integer[]

---@param lowest integer
---@return nn.Rule for one number, or a list with one for each axis
function extents.rule(lowest)
  local check_one = check.whole(lowest, 1 << 16)
  return function(given, name)
    if type(given) ~= "table" then return check_one(given, name) end
    if #given ~= 1 and #given ~= 2 then
      check.fail("%s must be a number or a pair {down, across}, not a list of %d", name, #given)
    end
    return check.list_of(check_one)(given, name)
  end
end

---@param extent nn.Extent
---@return string
function extents.text(extent)
  return type(extent) == "table" and "{" .. table.concat(extent, ", ") .. "}" or tostring(extent)
end

---@param layer nn.Layer
---@param x nn.Value
---@return integer[] lengths of its axes but the last
---@return integer channels
function extents.of(layer, x)
  local lengths = { x:shape() }
  if #lengths < 2 or #lengths > 3 then
    layers.refuse(
      layer,
      x,
      "it needs steps x channels or height x width x channels, such as {28, 28, 1}"
    )
  end
  return lengths, table.remove(lengths)
end

---@param layer nn.Layer
---@param x nn.Value
---@param field string of the layer
---@return integer[] with a number for each axis
function extents.by_axis(layer, x, field)
  local extent, axes = layer[field], #extents.of(layer, x)
  if type(extent) ~= "table" then return { extent, axes == 2 and extent or nil } end
  if #extent ~= axes then
    layers.refuse(
      layer,
      x,
      ("its %s is for %s"):format(field, axes == 1 and "an image" or "a signal")
    )
  end
  return extent
end

---@param list integer[] by axis
---@param one_line integer the number down for a signal
---@return integer down
---@return integer across
function extents.pair(list, one_line) return list[2] and list[1] or one_line, list[#list] end

---@param shape nn.Shape
---@param axes integer that it has before its channels
---@return integer down
---@return integer across
function extents.leading(shape, axes) return extents.pair({ table.unpack(shape, 1, axes) }, 1) end

return extents
