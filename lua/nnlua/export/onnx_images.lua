-- Convolution and pooling in ONNX, where the channels come first. A runtime cancels the transposes
-- between neighbours.

---@type table<string, nn.OnnxForm>
local forms = {}

---@param operation nn.Operation
---@param down string
---@param across string
---@return integer[] by axis
local function by_axis(operation, down, across)
  return operation.shape[3] and { operation[down], operation[across] } or { operation[across] }
end

---@param graph nn.OnnxGraph
---@param operation nn.Operation
---@param operator string
---@param inputs string[]
---@param attributes table
---@return string
local function channels_first(graph, operation, operator, inputs, attributes)
  local is_image = operation.shape[3] ~= nil
  attributes.strides = by_axis(operation, "stride_down", "stride")
  inputs[1] = graph:op(
    "Transpose",
    { inputs[1] },
    { perm = is_image and { 0, 3, 1, 2 } or { 0, 2, 1 } }
  )
  local y = graph:op(operator, inputs, attributes)
  return graph:op("Transpose", { y }, { perm = is_image and { 0, 2, 3, 1 } or { 0, 2, 1 } })
end

for op, operator in pairs { max_pool = "MaxPool", mean_pool = "AveragePool" } do
  forms[op] = function(graph, operation, x)
    local window = by_axis(operation, "size_down", "size")
    return channels_first(graph, operation, operator, { x }, { kernel_shape = window })
  end
end

---@type nn.OnnxForm
local function convolution(graph, operation, x, weights, bias)
  local given, size = table.unpack(operation.input_shapes)
  local axes, is_transposed = #given - 1, operation.op == "transposed_convolution"
  local image, patches = given, operation.shape
  if is_transposed then
    image, patches = patches, image
  end
  local attributes = {
    dilations = by_axis(operation, "dilation_down", "dilation"),
    pads = by_axis(operation, "top", "left"),
    output_padding = is_transposed and {} or nil,
    group = operation.op == "depthwise_convolution" and given[#given] or 1,
  }
  for axis, stride in ipairs(by_axis(operation, "stride_down", "stride")) do
    local reach = (patches[axis] - 1) * stride + (size[axis] - 1) * attributes.dilations[axis] + 1
    local after = reach - attributes.pads[axis] - image[axis]
    attributes.pads[axes + axis] = math.max(after, 0)
    if is_transposed then attributes.output_padding[axis] = math.max(-after, 0) end
  end
  local stacked = table.move(size, 1, axes, 1, {})
  stacked[axes + 1], stacked[axes + 2] = -1, size[#size]
  weights = graph:op("Reshape", { weights, graph:integers(stacked) })
  weights = graph:op(
    "Transpose",
    { weights },
    { perm = axes == 2 and { 3, 2, 0, 1 } or { 2, 1, 0 } }
  )
  local inputs = { x, weights, bias and graph:op("Squeeze", { bias, graph:integers { 0 } }) }
  return channels_first(
    graph,
    operation,
    is_transposed and "ConvTranspose" or "Conv",
    inputs,
    attributes
  )
end

forms.convolution, forms.transposed_convolution, forms.depthwise_convolution =
  convolution, convolution, convolution

return forms
