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
  local size = layer.size and extents.by_axis(layer, x, "size") or lengths
  for axis, length in ipairs(lengths) do
    if size[axis] > length then extents.fail(layer, x, "a window must fit inside it") end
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
  local height, width = extents.pair(lengths, 1)
  local down, across = extents.pair(extents.by_axis(layer, x, "factor"), 1)
  local copies = values.emit {
    op = "broadcast",
    x:reshape(height, 1, width, 1, channels),
    shape = { height, down, width, across, channels },
  }
  if lengths[2] then return copies:reshape(height * down, width * across, channels) end
  return copies:reshape(width * across, channels)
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
