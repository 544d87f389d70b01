-- Picks say where each number of a `gather` comes from: see src/tensor/picks.h.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local picks = {}

---@class nn.PickedAxis
---@field size integer
---@field stride integer
---@field places? integer[] from 0, with -1 for an absent one

---@param start integer
---@param axes nn.PickedAxis[]
---@return nn.Tensor
function picks.encode(start, axes)
  local numbers = { start }
  for _, axis in ipairs(axes) do
    local count = #numbers
    numbers[count + 1], numbers[count + 2], numbers[count + 3] =
      axis.size, axis.stride, axis.places and 1 or 0
    if axis.places then table.move(axis.places, 1, axis.size, count + 4, numbers) end
  end
  return core.tensor(numbers)
end

---@param tensor nn.Tensor
---@return integer start
---@return nn.PickedAxis[]
function picks.decode(tensor)
  local numbers, axes, at = tables.map(tensor:reshape(-1):totable()[1], math.floor), {}, 2
  while numbers[at] do
    local size, has_list = numbers[at], numbers[at + 2] == 1
    local places = has_list and table.move(numbers, at + 3, at + 2 + size, 1, {}) or nil
    table.insert(axes, { size = size, stride = numbers[at + 1], places = places })
    at = at + 3 + (has_list and size or 0)
  end
  return numbers[1], axes
end

---@param tensor nn.Tensor
---@param length integer of the array that they pick from
---@return integer[] each number's place there from 1, or 0 if it is absent
function picks.sources(tensor, length)
  local places = {}
  for place = 1, length do
    places[place] = place
  end
  return tables.map(core.gather(core.tensor(places), tensor):totable()[1], math.tointeger)
end

return picks
