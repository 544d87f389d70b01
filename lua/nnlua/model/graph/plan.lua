-- Turns a graph into the parts of a network's state.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local find_levels = require "nnlua.model.graph.levels"
local layers = require "nnlua.layers"
local network = require "nnlua.model.network"
local structure = require "nnlua.inspect.structure"

local LINEAR, SOFTMAX = catalog.rows.activation.linear, catalog.rows.activation.softmax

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
  local shape = structure.new(graph)
  for _, list in ipairs { graph.bias, graph.inputs, hidden, graph.outputs } do
    for place, index in ipairs(list) do
      local role = roles[index]
      local usual = role == "hidden" and graph.activation or role == "outputs" and graph.output
      shape:add(index, levels[index], role, place, graph.activations[index] or usual or nil)
    end
  end
  return shape
end

---The activation that the outputs have in common, if they do. The network then applies it, as it
---does for a last dense layer, and cross-entropies can start from the sums.
---@param shape nn.Structure
---@param functions function[]
---@return nn.CatalogRow?
local function common_output(shape, functions)
  local first = shape.outputs[1].activation
  for _, node in ipairs(shape.outputs) do
    if
      network.activation_code(node.activation, functions)
      ~= network.activation_code(first, functions)
    then
      return nil
    end
  end
  network.check_softmax(first, #shape.outputs)
  return first
end

---Gives each node its slot in the order of computing, and groups the nodes into runs.
---@param graph nn.Graph
---@param shape nn.Structure
---@param applied fun(node: nn.StructureNode): nn.CatalogRow
---@param functions function[]
---@return table[] runs
---@return integer nodes
local function assign_slots(graph, shape, applied, functions)
  local runs, slot = {}, 0
  for _, list in ipairs { graph.inputs, graph.bias } do
    for _, index in ipairs(list) do
      slot = slot + 1
      shape.nodes[index].slot = slot
    end
  end
  for _, level in ipairs(shape.levels) do
    local groups, by_kind = {}, {}
    for _, node in ipairs(level.units) do
      local code = network.activation_code(applied(node), functions)
      local init = graph.inits[node.index] or graph.init or { node.activation.init }
      local kind = code .. layers.init_key(init)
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

---@param graph nn.Graph
---@return table
return function(graph)
  local roles, levels, targets = find_levels(graph)
  local shape, functions = arrange(graph, roles, levels), {}
  local output = common_output(shape, functions)
  local runs, nodes = assign_slots(graph, shape, function(node)
    if output and node.role == "outputs" and not targets[node.index] then return LINEAR end
    if node.activation == SOFTMAX then
      check.fail(
        "node %d has a softmax, which in a graph must cover all outputs, and those may feed nothing",
        node.index
      )
    end
    return node.activation
  end, functions)

  local slot_of = {} -- a flat list is quicker to look things up in than the nodes are
  for index, node in pairs(shape.nodes) do
    slot_of[index] = node.slot
  end
  local function slots(indexes)
    local list = {}
    for i = 1, #indexes do
      list[i] = slot_of[indexes[i]]
    end
    return list
  end
  local layer = {
    kind = "graph",
    inputs = #graph.inputs,
    units = #graph.outputs,
    first = 1,
    count = #graph.from,
    activation = output or LINEAR,
    code = network.activation_code(output or LINEAR, functions),
    init = { "zeros" }, -- each run has its own
    shape = core.graph_shape(
      #graph.inputs,
      #graph.bias,
      nodes,
      runs,
      slots(graph.from),
      slots(graph.to),
      slots(graph.outputs),
      output
    ),
  }
  return {
    inputs = layer.inputs,
    outputs = layer.units,
    count = layer.count,
    layers = { layer },
    weighted = {},
    functions = functions,
    graph = graph,
    structure = shape,
  }
end
