-- Writes an ONNX model (IR 7, opset 13), which takes and gives flat rows.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local forms = require "nnlua.export.onnx_forms"
local json = require "nnlua.support.json"
local labels = require "nnlua.model.labels"
local new_graph = require "nnlua.export.onnx_graph"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"

---@param state nn.State
---@return table[]
local function metadata_of(state)
  local entries, scaling = {}, state.scaling
  local function add(key, value)
    entries[#entries + 1] = value and { key = key, value = json.encode(json.pack(value)) }
  end
  add("labels", labels.predicted(state))
  add("threshold", state.threshold)
  if scaling then
    add("columns", tables.map(scaling.inputs, function(input) return input.name end))
    add(
      "categories",
      scaling.lookups
        and tables.map(scaling.inputs, function(input) return input.categories or {} end)
    )
    add("targets", scaling.targets)
  end
  return entries
end

---The inputs that must have a row for each example, if any has.
local RECURRENT = { true, false, true }
local NEEDS_WHOLE =
  { concat = true, matmul = true, rnn = RECURRENT, gru = RECURRENT, lstm = RECURRENT }

---Repeats a value that does not depend on the input, once for each example.
---@param graph nn.OnnxGraph
---@param value string
---@param shape nn.Shape
---@return string
local function for_each_example(graph, value, shape)
  local examples = graph:op("Gather", { graph:op("Shape", { "input" }), graph:integers { 0 } })
  return graph:op(
    "Expand",
    { value, graph:op("Concat", { examples, graph:integers(shape) }, { axis = 0 }) }
  )
end

---@param graph nn.OnnxGraph
---@param operations nn.Operation[]
---@return string output
local function add_operations(graph, operations)
  local names, varies = {}, { true }
  local function whole(index)
    return varies[index] and names[index]
      or for_each_example(graph, names[index], operations[index].shape)
  end
  names[1] = operations[1].shape[2] and forms.reshape(graph, operations[1], "input") or "input"
  for index = 2, #operations do
    local operation = operations[index]
    local form = forms[operation.op]
      or check.fail("the operation %s cannot be exported to ONNX", operation.op)
    for _, input in ipairs(operation) do
      varies[index] = varies[index] or varies[input]
    end
    local needs_whole = varies[index] and NEEDS_WHOLE[operation.op]
    local inputs = {}
    for place, input in ipairs(operation) do
      inputs[place] = needs_whole and (needs_whole == true or needs_whole[place]) and whole(input)
        or names[input]
    end
    operation.input_shapes = tables.map(
      operation,
      function(input) return operations[input].shape end
    )
    names[index] = form(graph, operation, table.unpack(inputs))
  end
  return whole(#operations)
end

---@param operations nn.Operation[]
---@param state nn.State
---@return string[]
return function(operations, state)
  local graph = new_graph(state.dtype)
  graph.has_tokens = operations[1].tokens ~= nil
  graph:op("Flatten", { add_operations(graph, operations) }, nil, "output")
  local is_decoded = operations[#operations].op == "decode"
  return {
    core.pack_onnx {
      ir_version = 7,
      producer_name = "nnlua",
      opset_import = { { domain = "", version = 13 } },
      metadata_props = metadata_of(state),
      graph = {
        name = "network",
        node = graph.node,
        initializer = graph.initializer,
        input = {
          graph.port(
            "input",
            state.scaling and "float64" or state.dtype,
            shapes.count(operations[1].shape)
          ),
        },
        output = { graph.port("output", is_decoded and "float64" or state.dtype, state.outputs) },
      },
    },
  }
end
