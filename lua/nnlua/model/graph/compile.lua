-- Turns a graph into what the core runs.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local find_levels = require "nnlua.model.graph.levels"
local initialisers = require "nnlua.model.initialisers"
local structure = require "nnlua.inspect.structure"

local LINEAR, SOFTMAX = catalog.rows.activation.linear, catalog.rows.activation.softmax

---A built-in activation's id, or minus the number of a pair of functions.
---@param activation nn.CatalogRow
---@param recording nn.Recording
---@return integer
local function code_of(activation, recording)
  if activation.f then
    check.fail(
      "a graph's nodes take built-in activations or {forward = ..., derivative = ...}, not a function on values"
    )
  end
  return activation.id or -recording:pair(activation)
end

---Each level lists its bias units, then its inputs or its hidden nodes by index, then its outputs.
---@param graph nn.Graph
---@param roles table<integer, nn.Role>
---@param levels table<integer, integer>
---@return nn.Structure
local function arrange(graph, roles, levels)
  local hidden = {}
  for index, role in pairs(roles) do
    hidden[#hidden + 1] = role == "hidden" and index or nil
  end
  table.sort(hidden)
  local topology = structure.new(graph)
  for _, list in ipairs { graph.bias, graph.inputs, hidden, graph.outputs } do
    for place, index in ipairs(list) do
      local role = roles[index]
      local usual = role == "hidden" and graph.activation or role == "outputs" and graph.output
      topology:add(index, levels[index], role, place, graph.activations[index] or usual or nil)
    end
  end
  return topology
end

---The activation that the outputs have in common, if they do. The network then applies it, as it
---does for a last dense layer, and cross-entropies can start from the sums.
---@param topology nn.Structure
---@param recording nn.Recording
---@return nn.CatalogRow?
local function common_output(topology, recording)
  local first = topology.outputs[1].activation
  for _, node in ipairs(topology.outputs) do
    if code_of(node.activation, recording) ~= code_of(first, recording) then return nil end
  end
  catalog.check_softmax(first, #topology.outputs)
  return first
end

---Gives each node its slot in the order of computing, and groups the nodes into runs.
---@param graph nn.Graph
---@param topology nn.Structure
---@param applied fun(node: nn.StructureNode): nn.CatalogRow
---@param recording nn.Recording
---@return table[] runs
---@return integer nodes
local function assign_slots(graph, topology, applied, recording)
  local runs, slot = {}, 0
  for _, list in ipairs { graph.inputs, graph.bias } do
    for _, index in ipairs(list) do
      slot = slot + 1
      topology.nodes[index].slot = slot
    end
  end
  for _, level in ipairs(topology.levels) do
    local groups, by_kind = {}, {}
    for _, node in ipairs(level.units) do
      local code = code_of(applied(node), recording)
      local init = graph.inits[node.index] or graph.init or { node.activation.init }
      local kind = code .. initialisers.key(init)
      if not by_kind[kind] then
        by_kind[kind] = { code = code, init = init }
        groups[#groups + 1] = by_kind[kind]
      end
      table.insert(by_kind[kind], node)
    end
    for _, group in ipairs(groups) do
      runs[#runs + 1] =
        { first = slot + 1, last = slot + #group, code = group.code, init = group.init }
      for _, node in ipairs(group) do
        slot = slot + 1
        node.slot = slot
      end
    end
  end
  return runs, slot
end

---@class nn.CompiledGraph
---@field wiring userdata
---@field topology nn.Structure
---@field gives_sums boolean of its output nodes, rather than their values
---@field output nn.CatalogRow the activation that follows the wiring

---@param graph nn.Graph
---@param recording nn.Recording
---@return nn.CompiledGraph
return function(graph, recording)
  local roles, levels, targets = find_levels(graph)
  local topology = arrange(graph, roles, levels)
  local output = common_output(topology, recording)
  local runs, nodes = assign_slots(graph, topology, function(node)
    if output and node.role == "outputs" and not targets[node.index] then return LINEAR end
    if node.activation == SOFTMAX then
      check.fail(
        "node %d has a softmax, which in a graph must cover all outputs, and those may feed nothing",
        node.index
      )
    end
    return node.activation
  end, recording)

  local slot_of = {} -- a flat list is quicker to look things up in than the nodes are
  for index, node in pairs(topology.nodes) do
    slot_of[index] = node.slot
  end
  local function slots(indexes)
    local list = {}
    for i = 1, #indexes do
      list[i] = slot_of[indexes[i]]
    end
    return list
  end
  return {
    wiring = core.wiring(
      #graph.inputs,
      #graph.bias,
      nodes,
      runs,
      slots(graph.from),
      slots(graph.to),
      slots(graph.outputs),
      output
    ),
    topology = topology,
    gives_sums = output ~= nil,
    output = output and not output.id and recording.pairs[recording:pair(output)]
      or output
      or LINEAR,
  }
end
