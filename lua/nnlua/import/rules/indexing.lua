-- ONNX's operators that pick numbers by their places.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local progress = require "nnlua.import.progress"
local rule = require "nnlua.import.rule"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"
local weights = require "nnlua.import.weights"

local map, new = compute.map, rule.new

---@type table<string, nn.OnnxRule>
local rules = {}

local MOST_EXACT = 1 << 24 -- in float32

---Indexes that come straight from the user's row are checked there.
---@param indexes nn.Array
---@param length integer
local function check_on_entry(indexes, length)
  if indexes.base.value.index > 1 then return end
  local lengths, columns = progress.current().lengths, arrays.places(indexes.base.count).base
  for _, column in ipairs(indexes:with({ base = columns }):list()) do
    column = math.floor(column) + 1
    lengths[column] = math.min(lengths[column] or length, length)
  end
end

---@param rows nn.Array constant, with the indexed axis first
---@param indexes nn.Array with one axis
---@return nn.Array indexes x the rest
local function embedded(rows, indexes)
  local length, count = rows.shape[1], indexes.shape[1]
  if rows:count() == 0 or count == 0 then rule.refuse("an empty tensor") end
  if length > MOST_EXACT then check.fail("the limit is 2^24 rows to choose from") end
  check_on_entry(indexes, length)
  local tokens = indexes + 1 + map("less", indexes, 0) * length
  tokens = tokens + 0 / tokens -- the token 0 would give zeros, and not NaN
  local shape = { length, rows:count() // length }
  local table_of_rows = rows.base.name and weights.learned(rows, { "normal", 0, 0.3 }) or rows
  local y = values.emit {
    op = "embedding",
    progress.layer_input(tokens, { count }),
    table_of_rows:value(shape),
  }
  return arrays.new(arrays.base(y), tables.merged(rows.shape, { count }), rows.kind)
end

---@param x nn.Array
---@param axis integer
---@param indexes nn.Array
---@return integer[] from 0
local function places_along(x, axis, indexes)
  local length, places = x.shape[axis], rule.integers(indexes, "indexes")
  for i, place in ipairs(places) do
    if place < -length or place >= length then
      check.fail("an axis of size %d has no place %d", length, place)
    end
    places[i] = place % length
  end
  return places
end

---@param x nn.Array
---@param axis integer
---@param indexes nn.Array
---@return nn.Array
local function gather(x, axis, indexes)
  local shape =
    table.move(indexes.shape, 1, #indexes.shape, axis, { table.unpack(x.shape, 1, axis - 1) })
  table.move(x.shape, axis + 1, #x.shape, #shape + 1, shape)
  if x.base.value or not indexes.base.value then
    local places = places_along(x, axis, indexes)
    return (#places == 1 and x:sliced(axis, places[1], 1) or x:picked { [axis] = places }):reshaped(
      shape
    )
  end
  return embedded(x:swapped(1, axis), indexes:reshaped { indexes:count() })
    :swapped(1, axis)
    :reshaped(shape)
end

rules.Gather = rule.layer(
  2,
  { axis = 0 },
  function(node, x, indexes) return gather(x, x:axis(node.axis), indexes) end
)

---@param x nn.Array
---@param axis integer
---@param indexes nn.Array
---@return nn.Array that are checked, and counted from the start
local function from_start(x, axis, indexes)
  return arrays.of_list(places_along(x, axis, indexes), "integer", indexes.shape)
end

rules.GatherElements = new(2, { axis = 0 }, function(node, x, indexes)
  local axis, places = x:axis(node.axis), 0 ---@type integer, any
  for other, size in ipairs(check.list(indexes.shape, "the axes of its indexes", #x.shape)) do
    local shape = tables.merged(tables.map(x.shape, function() return 1 end), { [other] = size })
    places = from_start(x, other, other == axis and indexes or arrays.places(size):reshaped(shape))
      + places * x.shape[other]
  end
  return gather(x:reshaped { x:count() }, 1, places)
end)

rules.GatherND = new(2, { batch_dims = rule.one_of(0) }, function(_, x, indexes)
  local last, places = indexes:axis(-1), 0 ---@type integer, any
  local depth = check.whole(1, #x.shape)(indexes.shape[last], "the length of an index")
  for axis = 1, depth do
    places = from_start(x, axis, indexes:sliced(last, axis - 1, 1)) + places * x.shape[axis]
  end
  local rows = x:reshaped {
    shapes.count { table.unpack(x.shape, 1, depth) },
    table.unpack(x.shape, depth + 1),
  }
  return gather(rows, 1, places:reshaped { table.unpack(places.shape, 1, last - 1) })
end)

rules["ai.onnx.ml.ArrayFeatureExtractor"] = new(2, {}, function(_, x, indexes)
  local y = gather(x, x:axis(-1), indexes:reshaped { indexes:count() })
  return y.shape[2] and y or y:reshaped { 1, y.shape[1] }
end)

---Where each mode finds a place that lies outside an axis.
---@type table<string, fun(place: integer, length: integer): integer>
local OUTSIDE = {
  constant = function() return -1 end,
  edge = function(place, length) return place < 0 and 0 or length - 1 end,
  wrap = function(place, length) return place % length end,
  reflect = function(place, length)
    local period = math.max(2 * length - 2, 1)
    return math.min(place % period, -place % period)
  end,
}

local check_pad = check.whole(-(1 << 30), 1 << 30)

local PADDING =
  { mode = rule.one_of("constant", "reflect", "edge", "wrap"), pads = rule.INTEGERS, value = 0.0 }

rules.Pad = new(1, PADDING, function(node, x, given, fill, given_axes)
  local list, lists = rule.integers(given_axes, "axes") or arrays.tabulate(#x.shape, math.floor), {}
  local pads = check.list(node.pads or rule.integers(given, "pads"), "the pads", 2 * #list)
  for axis, place in pairs(rule.axes(x, list)) do
    local before, after = check_pad(pads[place], "a pad"), check_pad(pads[place + #list], "a pad")
    local cut = math.max(-before, 0)
    local length = x.shape[axis] - cut - math.max(-after, 0)
    if length < 1 then rule.refuse("an empty tensor") end
    x, before, after = x:sliced(axis, cut, length), math.max(before, 0), math.max(after, 0)
    lists[axis] = before + after > 0
        and arrays.tabulate(before + length + after, function(at)
          at = at - before
          return at >= 0 and at < length and at or OUTSIDE[node.mode](at, length)
        end)
      or nil
  end
  if not next(lists) then return x end
  local number = not fill and node.value
    or fill and fill:count() == 0 and 0
    or fill and fill.base.tensor and fill:list()[1]
  if node.mode ~= "constant" or number == 0 then return x:picked(lists) end
  local is_inside = arrays.of_list({ 1 }, "boolean", {}):expanded(x.shape):picked(lists)
  return x:picked(lists) + map("select", number or assert(fill):reshaped {}, 1 - is_inside)
end)

rules.Trilu = new(1, { upper = rule.one_of(1, 0) }, function(node, x, given)
  local rows, columns = x.shape[x:axis(-2)], x.shape[#x.shape]
  local above = arrays.places(columns)
    - arrays.places(rows):reshaped { rows, 1 }
    - (given and given:reshaped {} or 0)
  return map("select", x, node.upper == 1 and map("less", -1, above) or map("less", above, 1))
end)

return rules
