-- ONNX's convolutions and pooling.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local convolve = require("nnlua.layers.convolution").convolve
local progress = require "nnlua.import.progress"
local rule = require "nnlua.import.rule"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"
local weights = require "nnlua.import.weights"

---@type table<string, nn.OnnxRule>
local rules = {}

local WINDOWS = {
  auto_pad = rule.one_of("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),
  dilations = rule.INTEGERS,
  kernel_shape = rule.INTEGERS,
  pads = rule.INTEGERS,
  strides = rule.INTEGERS,
}

---How windows go along one axis.
---@class nn.OnnxWindows
---@field length integer of the input
---@field size integer
---@field stride integer
---@field dilation integer
---@field span integer
---@field before integer
---@field after integer
---@field count integer of the result

local check_step, check_pad = check.whole(1, 1 << 16), check.whole(0, 1 << 16)

---@param list? integer[]
---@param name string
---@param length integer
---@param default integer
---@param test nn.Rule
---@return integer[]
local function listed(list, name, length, default, test)
  if not list then
    return arrays.tabulate(length, function() return default end)
  end
  return check.list_of(test)(check.list(list, name, length), name)
end

---@param node nn.OnnxNode
---@param x nn.Array
---@param kernel? integer[]
---@return nn.OnnxWindows[] without their counts
local function windows_of(node, x, kernel)
  local axes, all = #x.shape - 2, {}
  if axes < 1 or axes > 2 then rule.refuse("%d dimensions", axes) end
  if x:count() == 0 then rule.refuse("an empty tensor") end
  local strides, dilations =
    listed(node.strides, "strides", axes, 1, check_step),
    listed(node.dilations, "dilations", axes, 1, check_step)
  local pads =
    listed(node.auto_pad == "NOTSET" and node.pads or nil, "pads", 2 * axes, 0, check_pad)
  for axis, size in ipairs(listed(kernel or {}, "kernel_shape", axes, 1, check.whole(1, 1 << 30))) do
    all[axis] = {
      length = x.shape[axis + 2],
      size = size,
      stride = strides[axis],
      dilation = dilations[axis],
      span = (size - 1) * dilations[axis] + 1,
      before = pads[axis],
      after = pads[axis + axes],
    }
  end
  return all
end

---@param windows nn.OnnxWindows
---@param total integer of the padding
---@param more_after boolean
local function share_padding(windows, total, more_after)
  total = math.max(total, 0)
  windows.before = more_after and total // 2 or total - total // 2
  windows.after = total - windows.before
end

---@param node nn.OnnxNode
---@param w nn.OnnxWindows
local function count_windows(node, w)
  if node.auto_pad:find("SAME") then
    share_padding(
      w,
      (w.length - 1) // w.stride * w.stride + w.span - w.length,
      node.auto_pad == "SAME_UPPER"
    )
  end
  local room = w.before + w.length + w.after - w.span
  w.count = room // w.stride + 1
  if node.ceil_mode == 1 and room % w.stride > 0 and w.count * w.stride < w.before + w.length then
    if node.auto_pad == "VALID" then rule.refuse("both ceil_mode and auto_pad") end
    w.count = w.count + 1
  end
  if w.count < 1 then check.fail("its window is larger than its input") end
end

---Records a function of one image or signal, with its channels last, for each of a batch.
---@param x nn.Array
---@param f fun(x: nn.Value): nn.Value
---@return nn.Array
local function for_each_image(x, f)
  local is_image = #x.shape == 4
  return compute.stack(x.shape[1], function(example)
    local image = x:at(example):transposed(is_image and { 2, 3, 1 } or { 2, 1 })
    local base = arrays.base(f(progress.layer_input(image, image.shape)))
    return arrays.new(base, base.shape, x.kind):transposed(is_image and { 3, 1, 2 } or { 2, 1 })
  end)
end

local ONE_LINE = { size = 1, stride = 1, dilation = 1, before = 0 }

---@param node nn.OnnxNode
---@param op string
---@param all nn.OnnxWindows[]
---@param channels integer of the result
---@param x nn.Array
---@param kernel nn.Array
---@param bias? nn.Array
---@return nn.Array
local function convolution(node, op, all, channels, x, kernel, bias)
  local down, across, groups = all[2] and all[1] or ONE_LINE, all[#all], node.group
  local operation = {
    op = op,
    shape = all[2] and { down.count, across.count, channels } or { across.count, channels },
    stride_down = down.stride,
    stride = across.stride,
    dilation_down = down.dilation,
    dilation = across.dilation,
    top = down.before,
    left = across.before,
  }
  kernel =
    weights.learned(kernel, weights.MATRIX):transposed(all[2] and { 3, 4, 2, 1 } or { 3, 2, 1 })
  local shape = tables.merged(kernel.shape)
  if op == "convolution" and groups > 1 and groups == channels and groups == x.shape[2] then
    operation.op, groups = "depthwise_convolution", 1
    table.remove(shape, #shape - 1)
  end
  bias = bias or node.take_bias(#x.shape, 2, channels)
  return for_each_image(x, function(image)
    local shift = bias
      and weights.learned(bias, weights.SHIFT):reshaped({ channels }):value { channels }
    return convolve(operation, groups, image, kernel:value(shape), shift)
  end)
end

---@param node nn.OnnxNode
---@param x nn.Array
---@param kernel nn.Array
---@param inputs fun(first: integer, second: integer): integer that the kernel's first two sizes imply
---@return nn.OnnxWindows[]
local function kernel_windows(node, x, kernel, inputs)
  local first, second = rule.sizes(kernel, #x.shape, "its weights")
  local all = windows_of(node, x, { table.unpack(kernel.shape, 3) })
  check.whole(1, first)(node.group, "group")
  if first % node.group ~= 0 or inputs(first, second) ~= x.shape[2] then
    check.fail(
      "its weights, of %s, do not fit its input, of %s",
      shapes.text(kernel.shape),
      shapes.text(x.shape)
    )
  end
  if kernel.base.value and not values.operation(kernel.base.value).is_shared then
    rule.refuse("weights that the inputs decide")
  end
  return all
end

rules.Conv = rule.layer(2, tables.merged(WINDOWS, { group = 1 }), function(node, x, kernel, bias)
  local all = kernel_windows(node, x, kernel, function(_, second) return second * node.group end)
  for _, windows in ipairs(all) do
    count_windows(node, windows)
  end
  return convolution(node, "convolution", all, kernel.shape[1], x, kernel, bias)
end)

local TRANSPOSED = tables.merged(
  WINDOWS,
  { group = 1, output_padding = rule.INTEGERS, output_shape = rule.INTEGERS }
)

rules.ConvTranspose = rule.layer(2, TRANSPOSED, function(node, x, kernel, bias)
  local all = kernel_windows(node, x, kernel, function(first) return first end)
  local extra = listed(node.output_padding, "output_padding", #all, 0, check_pad)
  local asked = node.output_shape
    and { table.unpack(node.output_shape, math.max(#node.output_shape - #all + 1, 1)) }
  asked = asked and listed(asked, "output_shape", #all, 1, check.whole(1, 1 << 30))
  for axis, w in ipairs(all) do
    local whole = (w.length - 1) * w.stride + w.span + extra[axis]
    w.count = asked and asked[axis]
      or node.auto_pad:find("SAME") and math.min(w.length * w.stride, whole)
    if w.count then share_padding(w, whole - w.count, node.auto_pad == "SAME_UPPER") end
    w.count = w.count or whole - w.before - w.after
  end
  return convolution(
    node,
    "transposed_convolution",
    all,
    kernel.shape[2] * node.group,
    x,
    kernel,
    bias
  )
end)

---The engine pools only windows that lie inside an image and have no gaps. For others, this lists
---the places to pick first. For a maximum, a place in the window stands in for padding.
---@param w nn.OnnxWindows
---@param is_max boolean
---@return integer[]? places
---@return integer stride
local function spelt_out(w, is_max)
  local reach = (w.count - 1) * w.stride + w.span
  if w.dilation == 1 and w.before == 0 and reach <= w.length then return nil, w.stride end
  local has_gaps = w.dilation > 1
  local places = arrays.tabulate(has_gaps and w.count * w.size or reach, function(at)
    local place = (has_gaps and at // w.size * w.stride + at % w.size * w.dilation or at) - w.before
    if place >= 0 and place < w.length then return place end
    if not is_max then return -1 end
    return place < 0 and place % w.dilation or w.length - 1 - (w.length - 1 - place) % w.dilation
  end)
  return places, has_gaps and w.size or w.stride
end

---@param w nn.OnnxWindows
---@param counts_padding boolean
---@return integer[] how many places of each window count
local function places_within(w, counts_padding)
  local low, high = counts_padding and -w.before or 0, w.length + (counts_padding and w.after or 0)
  return arrays.tabulate(w.count, function(window)
    local start = window * w.stride - w.before
    local count = math.min((high - 1 - start) // w.dilation, w.size - 1)
      + math.min((start - low) // w.dilation, 0)
      + 1
    return count > 0 and count or rule.refuse("a window of nothing but padding")
  end)
end

local POOL = tables.merged(
  WINDOWS,
  { ceil_mode = rule.FLAG, count_include_pad = rule.FLAG, storage_order = rule.FLAG }
)

for operator, op in pairs { MaxPool = "max_pool", AveragePool = "mean_pool" } do
  rules[operator] = rule.layer(1, POOL, function(node, x)
    local all, lists, strides, factors = windows_of(node, x, node.kernel_shape), {}, {}, {}
    for axis, w in ipairs(all) do
      count_windows(node, w)
      local counts = places_within(w, node.count_include_pad == 1)
      lists[axis + 2], strides[axis] = spelt_out(w, op == "max_pool")
      if op == "mean_pool" and math.min(counts[1], counts[#counts]) < w.size then
        factors[#factors + 1] = w.size
          / arrays.of_list(counts, "float", { w.count, all[axis + 1] and 1 })
      end
    end
    local y = for_each_image(next(lists) and x:picked(lists) or x, function(image)
      local down = all[2] and all[1] or ONE_LINE
      return values.emit {
        op = op,
        image,
        size_down = down.size,
        size = all[#all].size,
        stride_down = all[2] and strides[1] or 1,
        stride = strides[#all],
      }
    end)
    return factors[1] and y * (factors[1] * (factors[2] or 1)) or y
  end)
end

for operator, op in pairs { GlobalMaxPool = "max", GlobalAveragePool = "mean" } do
  rules[operator] = rule.layer(
    1,
    {},
    function(_, x) return compute.reduce(op, x, tables.merged(x.shape, { false, false })) end
  )
end

return rules
