-- The operations that give a network's outputs, with its weights, as every export takes them.
-- The encoding of its columns and the scaling of its targets are operations here too.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local recordings = require "nnlua.model.recording"
local tables = require "nnlua.support.tables"

---A graph's computed nodes in order. Places count from 0, and the inputs come first.
---@class nn.ExportedGraph
---@field inputs integer
---@field sources integer[] node by node
---@field weights nn.Tensor for each of those
---@field biases nn.Tensor for each node
---@field ends integer[] of each node's sources
---@field levels integer[] of each node
---@field kinds integer[] each node's place in `activations`
---@field activations string[]
---@field outputs integer[]

---@param activation nn.CatalogRow
---@return string
local function exportable(activation)
  return activation.id and activation.name
    or check.fail(
      'the activation "%s" cannot be exported, since it is Lua code. Written as a function on values, it could be',
      activation.name
    )
end

---Bias units fold into biases. Where an activation follows the graph, its outputs are their sums,
---which the last nodes copy if others use their values.
---@param graph nn.Graph
---@param weights number[]
---@param dtype nn.Dtype
---@return nn.ExportedGraph
local function flatten(graph, weights, dtype)
  local compiled, feeds, places, kind_of = recordings.new():compile(graph), {}, {}, {}
  local flat = {
    inputs = #graph.inputs,
    sources = {},
    ends = {},
    levels = {},
    kinds = {},
    activations = {},
    outputs = {},
  }
  local kept, biases, is_source = {}, {}, {}
  for c, to in ipairs(graph.to) do
    feeds[to], is_source[graph.from[c]] = feeds[to] or {}, true
    table.insert(feeds[to], c)
  end
  local function add(node, activation)
    local unit, name = #flat.ends + 1, exportable(activation)
    if not kind_of[name] then
      kind_of[name], flat.activations[#flat.activations + 1] = #flat.activations + 1, name
    end
    biases[unit] = 0
    for _, c in ipairs(feeds[node.index] or {}) do
      local source = places[graph.from[c]]
      if source then
        flat.sources[#kept + 1], kept[#kept + 1] = source, weights[c]
      else
        biases[unit] = biases[unit] + weights[c]
      end
    end
    flat.ends[unit], flat.levels[unit], flat.kinds[unit] = #kept, node.level, kind_of[name]
    return flat.inputs + unit - 1
  end
  for place, index in ipairs(graph.inputs) do
    places[index] = place - 1
  end
  for _, node in ipairs(compiled.topology:list()) do
    local gives_sum = node.role == "outputs" and compiled.gives_sums
    if node.activation and (is_source[node.index] or not gives_sum) then
      places[node.index] = add(node, node.activation)
    end
    if node.role == "outputs" then
      flat.outputs[node.column] = gives_sum and add(node, { id = 0, name = "linear" })
        or places[node.index]
    end
  end
  flat.sources[1] = flat.sources[1] or 0 -- C has no empty arrays
  flat.weights, flat.biases =
    core.tensor(kept[1] and kept or { 0 }, dtype), core.tensor(biases, dtype)
  return flat
end

---@param net nn.Network
---@param operation table a copy, with its inputs in their new places
---@param index integer
---@param list table[] so far
local function fill_in(net, operation, index, list)
  local state = core.state(net)
  local parameter = state.program.parameter_at[index]
  if parameter then
    operation.parameter = parameter.number
    operation.op, operation.numbers =
      "constant", core.read_parameters(net, parameter.first, 1, parameter.count)
  elseif operation.op == "constant" then
    operation.numbers = core.tensor(operation.numbers or operation.value, state.dtype)
  elseif operation.op == "batch_norm" then
    operation[6] = nil -- only training needs to know the padding
  elseif operation.op == "custom" then
    exportable(state.program.pairs[operation.pair])
  elseif operation.op == "wiring" then
    local weights = list[table.remove(operation)].numbers
      or check.fail("a graph whose weights are computed cannot be exported")
    operation.nodes = flatten(operation.graph, weights:totable()[1], state.dtype)
  end
end

---@param list table[]
---@return table[] without those that the last does not need, but for the first
local function needed(list)
  local is_needed, places, kept = { true, [#list] = true }, {}, {}
  for index = #list, 1, -1 do
    for _, input in ipairs(is_needed[index] and list[index] or {}) do
      is_needed[input] = true
    end
  end
  for index, operation in ipairs(list) do
    if is_needed[index] then
      places[index] = #kept + 1
      kept[#kept + 1] =
        tables.merged(operation, tables.map(operation, function(input) return places[input] end))
    end
  end
  return kept
end

---The operations that bring the user's row to the program's input.
---@param state nn.State
---@return table[]
---@return integer? presence
local function opening(state)
  local input, scaling = state.program.operations[1], state.scaling
  if scaling then
    return {
      { op = "input", shape = { scaling.columns } },
      { op = "encode", 1, shape = input.shape, scaling = scaling },
    }
  end
  local list, length = { tables.merged(input) }, require("nnlua.model.steps").length_of(input)
  if not length then return list end
  list[2] = { op = "find_steps", 1, shape = { length, 1 } }
  list[3] = input.tokens and { op = "linear", 1, shape = input.shape }
    or { op = "mask", 1, 2, shape = input.shape, fill = 0 }
  return list, 2
end

---@param net nn.Network
---@return nn.Operation[] the first is the input, and the last the output
return function(net)
  local state = core.state(net)
  local program, scaling, list, presence = state.program, state.scaling, opening(state)
  local shift = #list - 1
  for index = 2, program.output do
    local operation = program.operations[index]
    operation =
      tables.merged(operation, tables.map(operation, function(input) return input + shift end))
    if
      operation.op == "presence"
      and presence
      and list[presence].shape[1] == operation.shape[1]
    then
      operation = { op = "linear", presence, shape = operation.shape, is_shared = false }
    elseif operation.op == "presence" then
      operation = {
        op = "constant",
        shape = operation.shape,
        is_shared = false,
        numbers = core.zeros(1, operation.shape[1]) + 1,
      }
    end
    fill_in(net, operation, index, list)
    list[index + shift] = operation
  end
  if scaling and scaling.centers then
    table.insert(list, { op = "decode", #list, shape = state.output_shape, scaling = scaling })
  end
  return needed(list)
end
