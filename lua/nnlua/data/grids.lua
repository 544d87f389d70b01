-- Data sets whose rows are arrays of numbers, perhaps with a shape.

local dataset = require "nnlua.data.dataset"
local infer = require "nnlua.data.infer"

local grids = {}

---An image has too many columns to keep, so each is made when it is asked for.
---@param count integer
---@param rest nn.Column[] that follow them
---@return nn.Column[]
local function numbered_columns(count, rest)
  return setmetatable({}, {
    __len = function() return count + #rest end,
    __pairs = ipairs,
    __index = function(_, place)
      if math.type(place) ~= "integer" or place < 1 then return nil end
      if place > count then return rest[place - count] end
      return { name = "column" .. place, kind = "number", part = 1, place = place }
    end,
  })
end

---@param y? nn.Tensor
---@return nn.Column[]
function grids.targets(y)
  local targets, count = {}, y and select(2, y:shape()) or 0
  require("nnlua.data.layout").check_column_count(count)
  for place = 1, count do
    targets[place] = {
      name = count == 1 and "target" or "target" .. place,
      kind = "number",
      part = 2,
      place = place,
    }
  end
  return targets
end

---@param fields table with the parts and the targets
---@param others nn.Column[] the columns of the second part
---@param task? "classify"|"regress" unless the fields settle it
---@return nn.Dataset
function grids.new(fields, others, task)
  local _, count = fields.parts[1]:shape()
  fields.features, fields.columns, fields.is_named =
    numbered_columns(count, {}), numbered_columns(count, others), false
  fields.is_grid = true
  local data = dataset.new(fields)
  if not data.task then infer.task(data, task) end
  return data
end

return grids
