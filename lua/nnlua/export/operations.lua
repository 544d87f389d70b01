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
    operation.op, operation.numbers =
      "constant", core.read_parameters(net, parameter.first, 1, parameter.count)
  elseif operation.op == "constant" then
    operation.numbers = core.tensor(operation.numbers or operation.value, state.dtype)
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

---@param net nn.Network
---@return nn.Operation[] the first is the input, and the last the output
return function(net)
  local state = core.state(net)
  local program, scaling = state.program, state.scaling
  local list, shift =
    { scaling and { op = "input", shape = { scaling.columns } } }, scaling and 1 or 0
  for index = 1, program.output do
    local operation = program.operations[index]
    operation =
      tables.merged(operation, tables.map(operation, function(input) return input + shift end))
    fill_in(net, operation, index, list)
    list[index + shift] = scaling
        and index == 1
        and { op = "encode", 1, shape = operation.shape, scaling = scaling }
      or operation
  end
  if scaling and scaling.centers then
    table.insert(list, { op = "decode", #list, shape = state.output_shape, scaling = scaling })
  end
  return needed(list)
end
