-- nn.conv and nn.conv_transpose

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local extents = require "nnlua.layers.extents"
local functions = require "nnlua.model.functions"
local initialisers = require "nnlua.model.initialisers"
local layers = require "nnlua.layers"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local check_channels, check_size = check.whole(1, 1 << 24), extents.rule(1)
local check_padding_name = check.one_of { "same", "valid", "causal" }

local RULES = tables.merged(layers.RULES, {
  stride = check_size,
  dilation = check_size,
  groups = check_channels,
  bias = check.boolean,
  init = initialisers.check,
  padding = function(given, name)
    return (type(given) == "string" and check_padding_name or extents.rule(0))(given, name)
  end,
})
local DEFAULTS = { stride = 1, dilation = 1, groups = 1, padding = "same" }

---Along one axis, the zeros before the input and the length of the result.
---@param padding string|integer
---@param length integer
---@param span integer that the kernel covers
---@param stride integer
---@return integer before
---@return integer length
local function shrink(padding, length, span, stride)
  if padding == "same" or padding == "causal" then
    return padding == "same" and (span - 1) // 2 or span - 1, (length - 1) // stride + 1
  end
  local zeros = math.tointeger(padding) or 0
  return zeros, (length + 2 * zeros - span) // stride + 1
end

---The way back, where the padding is cut off the result.
---@param padding string|integer
---@param length integer
---@param span integer
---@param stride integer
---@return integer before
---@return integer length
local function grow(padding, length, span, stride)
  if padding == "same" or padding == "causal" then
    return padding == "same" and math.max((span - stride + 1) // 2, 0) or 0, length * stride
  end
  local cut = math.tointeger(padding) or 0
  return cut, (length - 1) * stride + span - 2 * cut
end

---The operation's settings, with a shape that still lacks the channels.
---@param layer nn.Layer
---@param x nn.Value
---@return table
local function geometry_of(layer, x)
  local lengths, size = extents.of(layer, x), extents.by_axis(layer, x, "size")
  local stride, dilation =
    extents.by_axis(layer, x, "stride"), extents.by_axis(layer, x, "dilation")
  local padding, before, geometry = extents.by_axis(layer, x, "padding"), {}, { shape = {} }
  if layer.padding == "causal" and lengths[2] then
    layers.refuse(layer, x, 'the padding "causal" is for steps x channels')
  end
  for axis, length in ipairs(lengths) do
    local span = (size[axis] - 1) * dilation[axis] + 1
    before[axis], geometry.shape[axis] = layer.resize(padding[axis], length, span, stride[axis])
    if geometry.shape[axis] < 1 then
      layers.refuse(
        layer,
        x,
        ("nothing is left of axis %d with a kernel that spans %d and this padding"):format(
          axis,
          span
        )
      )
    end
  end
  if not lengths[2] and layer.op == "convolution" then
    local zeros = math.tointeger(padding[1]) or padding[1] == "valid" and 0
    geometry.anchor = zeros and (size[1] - 1) * dilation[1] - 2 * zeros or 0
  end
  geometry.stride_down, geometry.stride = extents.pair(stride, 1)
  geometry.dilation_down, geometry.dilation = extents.pair(dilation, 1)
  geometry.top, geometry.left = extents.pair(before, 0)
  return geometry
end

---@param list integer[]
---@param ... integer
---@return integer[]
local function followed_by(list, ...)
  return table.move({ ... }, 1, select("#", ...), #list + 1, tables.merged(list))
end

---@param layer nn.Layer
---@param x nn.Value
---@param op string
---@param activation nn.CatalogRow
---@return nn.Value weights
---@return nn.Value? bias
local function make_parameters(layer, x, op, activation)
  local recording, size = values.recording("a layer"), extents.by_axis(layer, x, "size")
  local inputs, outputs, groups = select(-1, x:shape()), layer.channels, layer.groups
  local taps, steps = shapes.count(size), shapes.count(extents.by_axis(layer, x, "stride"))
  local weights = {
    shape = followed_by(size, inputs // groups, outputs),
    init = layer.init or recording.options.init or { activation.init },
    fan_in = taps * inputs // groups,
    fan_out = taps * outputs // groups,
  }
  if op == "depthwise_convolution" then
    weights.shape = followed_by(size, outputs)
  elseif op == "transposed_convolution" then
    weights.shape = followed_by(size, outputs // groups, inputs)
    weights.fan_in = math.max(weights.fan_in // steps, 1)
  end
  local has_bias = layer.bias or (layer.bias == nil and recording.options.bias)
  return values.at(recording:parameter(weights)),
    has_bias and values.at(recording:parameter { shape = { outputs } }) or nil
end

---@param value nn.Value
---@param group integer
---@param groups integer
---@return nn.Value its share of the last axis
local function share_of(value, group, groups)
  local width = select(-1, value:shape()) // groups
  return groups == 1 and value or value:slice((group - 1) * width + 1, group * width)
end

---Padding must look like the zeros round a shorter signal. The inputs have those already, and only
---among tokens can padding come first.
---@param layer nn.Layer
---@param x nn.Value
---@return boolean
local function may_meet_padding(layer, x)
  local stays_within = layer.op == "convolution"
    and (layer.padding == "valid" or layer.padding == "causal")
  return values.index(x) > 1
    and not (stays_within and not values.recording("a layer").operations[1].tokens)
end

local WIDE_ENOUGH = 32 -- channels

---Narrow groups would waste most of each vector, so several go as one, with zeros between them.
---@param weights nn.Value
---@param groups integer
---@return nn.Value weights
---@return integer groups
local function bundle(weights, groups)
  local shape, together = { weights:shape() }, 1
  local rows, columns = shape[#shape - 1], shape[#shape]
  local width = columns // groups
  while together < groups and (groups % together ~= 0 or width * together < WIDE_ENOUGH) do
    together = together + 1
  end
  if together == 1 then return weights, groups end
  local mask = core.zeros(together, columns)
  for column = 1, columns do
    mask:set((column - 1) // width % together + 1, column, 1)
  end
  local spread = weights:reshape(-1, 1, rows, columns)
    * values.at(values.index(mask)):reshape(together, 1, columns)
  shape[#shape - 1] = together * rows
  return spread:reshape(shape), groups // together
end

---@param operation table with its settings, and the shape of the whole result
---@param groups integer
---@param x nn.Value
---@param weights nn.Value
---@param bias? nn.Value
---@return nn.Value
local function convolve(operation, groups, x, weights, bias)
  local parts, shape = {}, tables.merged(operation.shape)
  weights, groups = bundle(weights, groups)
  shape[#shape] = shape[#shape] // groups
  for group = 1, groups do
    parts[group] = values.emit(tables.merged(operation, {
      share_of(x, group, groups),
      share_of(weights, group, groups),
      bias and share_of(bias, group, groups),
      shape = shape,
    }))
  end
  return parts[2] and functions.concat(parts) --[[@as nn.Value]] or parts[1]
end

---@param layer nn.Layer
---@param x nn.Value
---@param activation? nn.CatalogRow
---@return nn.Value
local function record(layer, x, activation)
  local geometry, op, groups = geometry_of(layer, x), layer.op, layer.groups
  local inputs = select(-1, x:shape())
  if inputs % groups ~= 0 then
    layers.refuse(layer, x, ("its %d groups must divide the channels"):format(groups))
  end
  if op == "convolution" and groups > 1 and groups == inputs and groups == layer.channels then
    op, groups = "depthwise_convolution", 1
  end
  activation = layers.activation_for(layer, activation)
  local weights, bias = make_parameters(layer, x, op, activation)
  local present = may_meet_padding(layer, x) and values.presence(x)
  if present then x = values.emit { op = "mask", x, present, fill = 0 } end
  geometry.op, geometry.shape = op, followed_by(geometry.shape, layer.channels)
  return functions.activate(convolve(geometry, groups, x, weights, bias), activation)
end

---@param name string
---@param fields table
---@return fun(channels: integer, size: nn.Extent, activation: any, options: any): nn.Layer
local function maker(name, fields)
  return function(channels, size, activation, options)
    local layer =
      layers.activated(name, activation, options, RULES, tables.merged(DEFAULTS, fields))
    layer.channels = check_channels(channels, "the number of channels")
    layer.size = check_size(size, "the kernel's size")
    if layer.channels % layer.groups ~= 0 then
      check.fail("%d groups cannot share %d channels equally", layer.groups, layer.channels)
    end
    layer.record, layer.title =
      record, layers.title(layer, name, layer.channels, extents.text(layer.size))
    return layers.new(layer)
  end
end

return {
  convolve = convolve,
  conv = maker("nn.conv", { op = "convolution", resize = shrink }),
  conv_transpose = maker("nn.conv_transpose", { op = "transposed_convolution", resize = grow }),
}
