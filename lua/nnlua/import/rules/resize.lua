-- ONNX's Resize. Along each axis in turn, a result is a weighted sum of a few neighbours.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local rule = require "nnlua.import.rule"
local tables = require "nnlua.support.tables"

---@class nn.ResizedAxis
---@field length integer
---@field count integer of the result
---@field scale number

---Where a place of the result lies in the input.
---@type table<string, fun(place: integer, axis: nn.ResizedAxis): number>
local SOURCES = {
  asymmetric = function(place, axis) return place / axis.scale end,
  half_pixel = function(place, axis) return (place + 0.5) / axis.scale - 0.5 end,
  tf_half_pixel_for_nn = function(place, axis) return (place + 0.5) / axis.scale end,
  align_corners = function(place, axis)
    return place * (axis.length - 1) / math.max(axis.count - 1, 1)
  end,
}

function SOURCES.pytorch_half_pixel(place, axis)
  return axis.count > 1 and SOURCES.half_pixel(place, axis) or 0
end

function SOURCES.half_pixel_symmetric(place, axis)
  return (axis.length - axis.count / axis.scale) / 2 + SOURCES.half_pixel(place, axis)
end

local NEAREST = {
  round_prefer_floor = function(at) return math.ceil(at - 0.5) end,
  round_prefer_ceil = function(at) return math.floor(at + 0.5) end,
  floor = math.floor,
  ceil = math.ceil,
}

---@param distance number
---@param node nn.OnnxNode
---@return number
local function weight_at(distance, node)
  local a = node.cubic_coeff_a
  if node.mode == "linear" then return math.max(1 - distance, 0) end
  if distance <= 1 then return ((a + 2) * distance - (a + 3)) * distance ^ 2 + 1 end
  return distance < 2 and a * (((distance - 5) * distance + 8) * distance - 4) or 0
end

---@param node nn.OnnxNode
---@param x nn.Array
---@param number integer of the axis
---@param axis nn.ResizedAxis
---@return nn.Array
local function resized(node, x, number, axis)
  local sources = arrays.tabulate(
    axis.count,
    function(place) return SOURCES[node.coordinate_transformation_mode](place, axis) end
  )
  local function neighbours(place_of)
    return x:picked {
      [number] = tables.map(
        sources,
        function(at) return math.min(math.max(place_of(at), 0), axis.length - 1) end
      ),
    }
  end
  if node.mode == "nearest" then return neighbours(NEAREST[node.nearest_mode]) end
  local stretch = node.antialias == 1 and math.min(axis.scale, 1) or 1
  local reach = math.ceil((node.mode == "linear" and 1 or 2) / stretch)
  local shape =
    tables.merged(tables.map(x.shape, function() return 1 end), { [number] = axis.count })
  local shares = arrays.tabulate(2 * reach, function(tap)
    return arrays.of_list(
      arrays.tabulate(axis.count, function(result)
        local place = math.floor(sources[result + 1]) + tap + 1 - reach
        local is_left_out = node.exclude_outside == 1 and (place < 0 or place >= axis.length)
        return is_left_out and 0 or weight_at(math.abs(place - sources[result + 1]) * stretch, node)
      end),
      "float",
      shape
    )
  end)
  local total, y = shares[1], nil
  for tap = 2, #shares do
    total = total + shares[tap]
  end
  for tap, share in ipairs(shares) do
    local term = neighbours(function(at) return math.floor(at) + tap - reach end) * (share / total)
    y = y and y + term or term
  end
  return y --[[@as nn.Array]]
end

local check_scale = check.number(
  "from 1e-6 to 1e6",
  function(scale) return scale >= 1e-6 and scale <= 1e6 end
)

---@param node nn.OnnxNode
---@param x nn.Array
---@param scales number[]
---@param sizes integer[]
---@return nn.Array
local function resize(node, x, scales, sizes)
  if x:count() == 0 then rule.refuse("an empty tensor") end
  if x.kind ~= "float" and node.mode ~= "nearest" then rule.refuse("integers") end
  local list = node.axes or arrays.tabulate(#x.shape, math.floor)
  local places, common = rule.axes(x, list), nil
  check.list(sizes[1] and sizes or scales, "its scales or sizes", #list)
  for number, place in
    pairs(sizes[1] and node.keep_aspect_ratio_policy ~= "stretch" and places or {})
  do
    local scale = sizes[place] / x.shape[number]
    common = (node.keep_aspect_ratio_policy == "not_larger" and math.min or math.max)(
      common or scale,
      scale
    )
  end
  for number = #x.shape, 1, -1 do
    local length, place = x.shape[number], places[number]
    local scale = place
        and check_scale(common or sizes[1] and sizes[place] / length or scales[place], "a scale")
      or 1
    local count = common and math.floor(scale * length + 0.5)
      or sizes[place]
      or math.floor(scale * length)
    local is_cut = not sizes[1] and math.abs(scale * length - count) > 1e-6 * count
    if is_cut and node.coordinate_transformation_mode == "align_corners" then
      rule.refuse("align_corners and a size that is not whole") -- on which runtimes disagree
    end
    if count < 1 then rule.refuse("an empty tensor") end
    if scale ~= 1 then
      x = resized(node, x, number, { length = length, count = count, scale = scale })
    end
  end
  return x
end

local MODES = rule.one_of("nearest", "linear", "cubic")

---Before opset 11, there was one way.
---@param node nn.OnnxNode
---@param x nn.Array
---@param given? nn.Array
---@return nn.Array
local function upsample(node, x, given)
  local scales = node.scales or given and rule.numbers(given, "scales") or {}
  for _, scale in ipairs(scales) do
    if scale < 1 then rule.refuse("a scale below 1 before opset 11") end
  end
  return resize(
    tables.merged(node, { coordinate_transformation_mode = "asymmetric", nearest_mode = "floor" }),
    x,
    scales,
    {}
  )
end

return {
  Upsample = rule.new(1, { mode = MODES, scales = rule.FLOATS }, upsample),
  Resize = rule.new(1, {
    antialias = rule.FLAG,
    axes = rule.INTEGERS,
    coordinate_transformation_mode = rule.one_of("half_pixel", table.unpack(tables.names(SOURCES))),
    cubic_coeff_a = -0.75,
    exclude_outside = rule.FLAG,
    extrapolation_value = 0.0,
    keep_aspect_ratio_policy = rule.one_of("stretch", "not_larger", "not_smaller"),
    mode = MODES,
    nearest_mode = rule.one_of("round_prefer_floor", table.unpack(tables.names(NEAREST))),
  }, function(node, x, region, scales, sizes)
    if node.opset < 11 then return upsample(node, x, region) end
    return resize(
      node,
      x,
      scales and rule.numbers(scales, "scales") or {},
      rule.integers(sizes, "sizes") or {}
    )
  end),
}
