-- Each operation in ONNX's operators, of opset 13. Every value has an axis for the examples in
-- front, so an axis has the same number there, counting from 0, as it has here, counting from 1.
-- For a shared value, that axis has size 1.

local onnx_images = require "nnlua.export.onnx_images"
local onnx_scaling = require "nnlua.export.onnx_scaling"
local onnx_sequences = require "nnlua.export.onnx_sequences"
local picks = require "nnlua.model.picks"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"

---@alias nn.OnnxForm fun(graph: nn.OnnxGraph, operation: nn.Operation, ...: string): string

---@type table<string, nn.OnnxForm>
local forms = tables.merged(onnx_images, onnx_sequences)

for op, operator in pairs {
  sigmoid = "Sigmoid",
  tanh = "Tanh",
  relu = "Relu",
  leaky_relu = "LeakyRelu",
  elu = "Elu",
  softplus = "Softplus",
  softmax = "Softmax",
  log_softmax = "LogSoftmax",
  exp = "Exp",
  log = "Log",
  sqrt = "Sqrt",
  abs = "Abs",
  sin = "Sin",
  cos = "Cos",
  negate = "Neg",
  erf = "Erf",
  floor = "Floor",
  add = "Add",
  subtract = "Sub",
  multiply = "Mul",
  divide = "Div",
  power = "Pow",
  maximum = "Max",
  minimum = "Min",
} do
  forms[op] = function(graph, _, ...) return graph:op(operator, { ... }) end
end

for _, op in ipairs { "linear", "detach", "dropout" } do
  forms[op] = function(_, _, x) return x end
end

function forms.square(graph, _, x) return graph:op("Mul", { x, x }) end

for op, operator in pairs { less = "Less", equal = "Equal" } do
  forms[op] = function(graph, _, ...) return graph:cast(graph:op(operator, { ... }), graph.dtype) end
end

function forms.select(graph, _, x, test)
  local zero = graph:number(0)
  return graph:op("Where", { graph:op("Equal", { test, zero }), zero, x })
end

function forms.silu(graph, _, x) return graph:op("Mul", { x, graph:op("Sigmoid", { x }) }) end

function forms.gelu(graph, _, x)
  local erf = graph:op("Erf", { graph:op("Mul", { x, graph:number(0.5 ^ 0.5) }) })
  return graph:op(
    "Mul",
    { graph:op("Mul", { x, graph:number(0.5) }), graph:op("Add", { erf, graph:number(1) }) }
  )
end

-- ONNX Runtime has these only in float32.
for _, op in ipairs {
  "leaky_relu",
  "elu",
  "softplus",
  "silu",
  "gelu",
  "cos",
  "erf",
  "rnn",
  "gru",
  "lstm",
  "attention",
  table.unpack(tables.names(onnx_images)),
} do
  local form = forms[op]
  forms[op] = function(graph, operation, ...)
    if graph.dtype == "float32" then return form(graph, operation, ...) end
    graph.dtype = "float32"
    local inputs = tables.map({ ... }, function(x) return graph:cast(x, "float32") end)
    local result = form(graph, operation, table.unpack(inputs))
    graph.dtype = "float64"
    return graph:cast(result, "float64")
  end
end

---@param first integer
---@param shape nn.Shape
---@return integer[]
local function after(first, shape) return { first, table.unpack(shape) } end

function forms.constant(graph, operation)
  return graph:constant(operation.numbers, graph.dtype, after(1, operation.shape))
end

function forms.noise(graph, operation)
  return graph:op("Expand", { graph:number(0), graph:integers(after(1, operation.shape)) })
end

---ONNX Runtime fuses a MatMul with its neighbours, into an operator that it has only in float32.
---@param graph nn.OnnxGraph
---@param inputs string[]
---@param equation string
---@return string
local function multiply(graph, inputs, equation)
  if graph.dtype == "float32" then return graph:op("MatMul", inputs) end
  return graph:op("Einsum", inputs, { equation = equation })
end

function forms.matmul(graph, _, a, b) return multiply(graph, { a, b }, "...ij,...jk->...ik") end

function forms.product(graph, operation, x, weights, bias)
  weights = graph:op("Squeeze", { weights, graph:integers { 0 } })
  if #operation.shape == 1 then return graph:op("Gemm", { x, weights, bias }) end
  local sums = multiply(graph, { x, weights }, "...j,jk->...k")
  return bias and graph:op("Add", { sums, bias }) or sums
end

function forms.batch_norm(graph, operation, x, scale, shift, mean, variance)
  local deviation = graph:op("Sqrt", { graph:op("Add", { variance, graph:number(operation.eps) }) })
  local factor = graph:op("Div", { scale, deviation })
  return graph:op("Add", { graph:op("Mul", { graph:op("Sub", { x, mean }), factor }), shift })
end

function forms.standardise(graph, operation, x)
  local last = { axes = { #operation.shape } }
  local distance = graph:op("Sub", { x, graph:op("ReduceMean", { x }, last) })
  local variance = graph:op("ReduceMean", { graph:op("Mul", { distance, distance }) }, last)
  local deviation = graph:op("Sqrt", { graph:op("Add", { variance, graph:number(operation.eps) }) })
  return graph:op("Div", { distance, deviation })
end

function forms.sum(graph, operation, x)
  return graph:op("ReduceSum", { x, graph:integers { operation.axis } })
end

function forms.mean(graph, operation, x)
  return graph:op("ReduceMean", { x }, { axes = { operation.axis } })
end

function forms.max(graph, operation, x)
  return graph:op("ReduceMax", { x }, { axes = { operation.axis } })
end

function forms.reshape(graph, operation, x)
  return graph:op("Reshape", { x, graph:integers(after(-1, operation.shape)) })
end

function forms.broadcast(graph, operation, x)
  return graph:op("Expand", { x, graph:integers(after(1, operation.shape)) })
end

function forms.transpose(graph, operation, x)
  if operation.first == operation.second then return x end -- which ONNX Runtime gets wrong
  local order = {}
  for axis = 0, #operation.shape do
    order[axis + 1] = axis == operation.first and operation.second
      or axis == operation.second and operation.first
      or axis
  end
  return graph:op("Transpose", { x }, { perm = order })
end

function forms.slice(graph, operation, x)
  return graph:op("Slice", {
    x,
    graph:integers { operation.first - 1 },
    graph:integers { operation.last },
    graph:integers { operation.axis },
  })
end

---A zero goes in front of the numbers, for the absent places.
function forms.gather(graph, operation, x)
  local numbers = graph:op("Pad", { graph:op("Flatten", { x }), graph:integers { 0, 1, 0, 0 } })
  local places = picks.sources(operation.numbers, shapes.count(operation.input_shapes[1]))
  return graph:gather(numbers, places, operation.shape)
end

function forms.concat(graph, operation, ...)
  return graph:op("Concat", { ... }, { axis = operation.axis })
end

function forms.one_hot(graph, operation, x)
  local kinds = {}
  for kind = 1, operation.kinds do
    kinds[kind] = kind
  end
  local tokens = graph:op("Unsqueeze", { x, graph:integers { -1 } })
  return graph:cast(graph:op("Equal", { tokens, graph:constant(kinds, graph.dtype) }), graph.dtype)
end

---Nodes go together if they have one level, one activation, and about as many sources.
---@param nodes nn.ExportedGraph
---@return {kind: integer, width: integer, [integer]: integer}[][] by level, groups of units
local function groups_of(nodes)
  local levels, known = {}, {}
  for unit, last in ipairs(nodes.ends) do
    local width, level = 1, nodes.levels[unit]
    while width < last - (nodes.ends[unit - 1] or 0) do
      width = 2 * width
    end
    if level ~= nodes.levels[unit - 1] then
      levels[#levels + 1], known = {}, {}
    end
    local key = nodes.kinds[unit] .. " " .. width
    if not known[key] then
      known[key] = { kind = nodes.kinds[unit], width = width }
      table.insert(levels[#levels], known[key])
    end
    table.insert(known[key], unit)
  end
  return levels
end

---A group gathers its sources, so the file grows with the connections. The padding weighs nothing.
function forms.wiring(graph, operation, values)
  local nodes, places, count = operation.nodes, {}, operation.nodes.inputs
  local all_weights, all_biases = nodes.weights:totable()[1], nodes.biases:totable()[1]
  for _, level in ipairs(groups_of(nodes)) do
    local parts = { values }
    for _, group in ipairs(level) do
      local sources, weights, shape = {}, {}, { #group, group.width }
      for _, unit in ipairs(group) do
        local first, last = (nodes.ends[unit - 1] or 0) + 1, nodes.ends[unit]
        for c = first, first + group.width - 1 do
          local source = first <= last and nodes.sources[math.min(c, last)] or 0
          sources[#sources + 1], weights[#weights + 1] =
            places[source] or source, c <= last and all_weights[c] or 0
        end
        places[nodes.inputs + unit - 1], count = count, count + 1
      end
      local terms = graph:op(
        "Mul",
        { graph:gather(values, sources, shape), graph:constant(weights, graph.dtype, shape) }
      )
      local sums = graph:op("Add", {
        graph:op("ReduceSum", { terms, graph:integers { 2 } }, { keepdims = 0 }),
        graph:constant(tables.map(group, function(unit) return all_biases[unit] end), graph.dtype),
      })
      parts[#parts + 1] = forms[nodes.activations[group.kind]](graph, operation, sums)
    end
    values = graph:op("Concat", parts, { axis = 1 })
  end
  return graph:gather(values, tables.map(nodes.outputs, function(place) return places[place] end))
end

forms.encode, forms.decode = onnx_scaling.encode, onnx_scaling.decode

return forms
