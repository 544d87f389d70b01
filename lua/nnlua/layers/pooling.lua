-- nn.max_pool and nn.mean_pool, and nn.upsample for the way back

local check = require "nnlua.support.check"
local extents = require "nnlua.layers.extents"
local layers = require "nnlua.layers"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local check_size = extents.rule(1)
local RULES = tables.merged(layers.RULES, { stride = check_size })

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record_pool(layer, x)
  local lengths, channels = extents.of(layer, x)
  if not (layer.size or lengths[2]) then return layer.op == "max_pool" and x:max(1) or x:mean(1) end
  local size = layer.size and extents.by_axis(layer, x, "size") or lengths
  for axis, length in ipairs(lengths) do
    if size[axis] > length then layers.refuse(layer, x, "a window must fit inside it") end
  end
  local pool = { op = layer.op, x }
  pool.size_down, pool.size = extents.pair(size, 1)
  pool.stride_down, pool.stride =
    extents.pair(layer.stride and extents.by_axis(layer, x, "stride") or size, 1)
  local y = values.emit(pool)
  return layer.size and y or y:reshape(channels)
end

---@param op string
---@return fun(size: nn.Extent?, options: table?): nn.Layer
local function maker(op)
  return function(size, options)
    if options == nil and type(size) == "table" and size[1] == nil then
      size, options = nil, size
    end
    local layer = check.options(options, "nn." .. op, RULES, { record = record_pool, op = op })
    layer.size = size ~= nil and check_size(size, "the window's size") or nil
    if layer.stride and not layer.size then
      check.fail("nn.%s has no use for a stride without a size", op)
    end
    layer.title = layers.title(layer, "nn." .. op, layer.size and extents.text(layer.size))
    return layers.new(layer)
  end
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record_upsample(layer, x)
  local lengths, channels = extents.of(layer, x)
  local factors, spaced, copied, grown = extents.by_axis(layer, x, "factor"), {}, {}, {}
  for axis, length in ipairs(lengths) do
    spaced[2 * axis - 1], spaced[2 * axis] = length, 1
    copied[2 * axis - 1], copied[2 * axis] = length, factors[axis]
    grown[axis] = length * factors[axis]
  end
  spaced[#spaced + 1], copied[#copied + 1], grown[#grown + 1] = channels, channels, channels
  return values.emit({ op = "broadcast", x:reshape(spaced), shape = copied }):reshape(grown)
end

---@param factor nn.Extent
---@param options? table
---@return nn.Layer
local function upsample(factor, options)
  local layer = check.options(options, "nn.upsample", layers.RULES, { record = record_upsample })
  layer.factor = check_size(factor, "the factor")
  layer.title = layers.title(layer, "nn.upsample", extents.text(layer.factor))
  return layers.new(layer)
end

return { max_pool = maker("max_pool"), mean_pool = maker("mean_pool"), upsample = upsample }
