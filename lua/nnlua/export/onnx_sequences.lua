-- The operations on sequences in ONNX: see onnx_forms.lua.

local shapes = require "nnlua.model.shapes"

---@type table<string, nn.OnnxForm>
local forms = {}

---@param graph nn.OnnxGraph
---@param x string
---@param ... integer the sizes after that of the examples
---@return string
local function reshape(graph, x, ...) return graph:op("Reshape", { x, graph:integers { -1, ... } }) end

---@param graph nn.OnnxGraph
---@param present string
---@return string
local function is_padding(graph, present) return graph:op("Less", { present, graph:number(0.5) }) end

function forms.find_steps(graph, operation, x)
  if not operation.input_shapes[1][2] then
    return graph:cast(
      graph:op("Greater", { reshape(graph, x, operation.shape[1], 1), graph:number(0) }),
      graph.dtype
    )
  end
  local firsts =
    graph:op("Slice", { x, graph:integers { 0 }, graph:integers { 1 }, graph:integers { 2 } })
  return graph:cast(graph:op("Equal", { firsts, firsts }), graph.dtype)
end

function forms.resample(graph, operation, present)
  local _, _, arrays =
    require("nnlua.export.sequence_loops").resample(operation, operation.input_shapes[1])
  return graph:gather(present, assert(arrays).places)
end

function forms.mask(graph, operation, x, present)
  local by_step = shapes.with_rank({ 1 }, #operation.shape)
  by_step[1] = operation.shape[1]
  return graph:op("Where", {
    is_padding(graph, reshape(graph, present, table.unpack(by_step))),
    graph:number(operation.fill),
    x,
  })
end

---@param graph nn.OnnxGraph
---@param present string
---@param from_end? 1
---@return string each step's number, and 0 at padding
local function count(graph, present, from_end)
  return graph:op(
    "Mul",
    { graph:op("CumSum", { present, graph:integers({ 1 }, {}) }, { reverse = from_end }), present }
  )
end

function forms.count_steps(graph, operation, present)
  return reshape(graph, count(graph, present), operation.shape[1])
end

function forms.last(graph, _, x, present)
  local is_last = graph:op("Equal", { count(graph, present, 1), graph:number(1) })
  return graph:op(
    "ReduceSum",
    { graph:op("Mul", { x, graph:cast(is_last, graph.dtype) }), graph:integers { 1 } },
    { keepdims = 0 }
  )
end

function forms.embedding(graph, _, tokens, rows)
  local with_zeros = graph:op(
    "Pad",
    { graph:op("Squeeze", { rows, graph:integers { 0 } }), graph:integers { 1, 0, 0, 0 } }
  )
  return graph:op("Gather", { with_zeros, graph:cast(tokens, "int64") })
end

---Among tokens, padding may come anywhere. This matrix moves it to the end.
---@param graph nn.OnnxGraph
---@param present string
---@param steps integer
---@return string
local function packing(graph, present, steps)
  local places = {}
  for step = 1, steps do
    places[step] = step
  end
  local is_place = graph:op("Equal", {
    reshape(graph, count(graph, present), 1, steps),
    graph:constant(places, graph.dtype, { steps, 1 }),
  })
  return graph:cast(is_place, graph.dtype)
end

-- ONNX has its gates in other orders, and its padding only at the end.
for op, order in pairs { rnn = { 0 }, gru = { 1, 0, 2 }, lstm = { 0, 3, 1, 2 } } do
  forms[op] = function(graph, operation, x, weights, present, biases)
    local inputs, units = operation.input_shapes[1][2], operation.shape[2]
    local function ordered(rows)
      local by_gate = graph:op("Reshape", { rows, graph:integers { 1, -1, #order, units } })
      return graph:op("Gather", { by_gate, graph:integers(order) }, { axis = 2 })
    end
    local by_sum = graph:op(
      "Transpose",
      { reshape(graph, ordered(weights), inputs + units, #order * units) },
      { perm = { 0, 2, 1 } }
    )
    local function part(first, last)
      return graph:op(
        "Slice",
        { by_sum, graph:integers { first }, graph:integers { last }, graph:integers { 2 } }
      )
    end
    local lengths = graph:op("ReduceSum", { present, graph:integers { 1, 2 } }, { keepdims = 0 })
    local packer = graph.has_tokens and packing(graph, present, operation.shape[1])
    local states = graph:op(op:upper(), {
      graph:op(
        "Transpose",
        { packer and graph:op("MatMul", { packer, x }) or x },
        { perm = { 1, 0, 2 } }
      ),
      part(0, inputs),
      part(inputs, inputs + units),
      biases and reshape(graph, ordered(biases), 2 * #order * units) or "",
      graph:cast(lengths, "int32"),
    }, {
      hidden_size = units,
      direction = operation.reverse and "reverse",
      linear_before_reset = op == "gru" and 1 or nil,
      activations = operation.rectifies and { "Relu" },
    })
    local y = graph:op(
      "Transpose",
      { graph:op("Squeeze", { states, graph:integers { 1 } }) },
      { perm = { 1, 0, 2 } }
    )
    return packer
        and graph:op("MatMul", { graph:op("Transpose", { packer }, { perm = { 0, 2, 1 } }), y })
      or y
  end
end

function forms.attention(graph, operation, x, present)
  local steps, heads, width =
    operation.shape[1], operation.heads, operation.shape[2] // operation.heads
  local by_head = reshape(graph, x, steps, 3, heads, width)
  local function part(number, order)
    return graph:op(
      "Transpose",
      { graph:op("Gather", { by_head, graph:integers({ number }, {}) }, { axis = 2 }) },
      { perm = order }
    )
  end
  local scores = graph:op("MatMul", { part(0, { 0, 2, 1, 3 }), part(1, { 0, 2, 3, 1 }) })
  local is_hidden = is_padding(graph, reshape(graph, present, 1, 1, steps))
  if operation.causal == 1 then
    local places = graph:op(
      "Range",
      { graph:integers({ 0 }, {}), graph:integers({ steps }, {}), graph:integers({ 1 }, {}) }
    )
    is_hidden =
      graph:op("Or", { is_hidden, graph:op("Greater", { places, reshape(graph, places, 1) }) })
  end
  scores = graph:op(
    "Where",
    { is_hidden, graph:number(-1e30), graph:op("Mul", { scores, graph:number(width ^ -0.5) }) }
  )
  local mixed = graph:op("MatMul", { graph:op("Softmax", { scores }), part(2, { 0, 2, 1, 3 }) })
  return graph:op("Mul", {
    reshape(
      graph,
      graph:op("Transpose", { mixed }, { perm = { 0, 2, 1, 3 } }),
      steps,
      heads * width
    ),
    present,
  })
end

return forms
