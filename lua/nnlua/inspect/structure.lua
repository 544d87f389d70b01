-- Any network as nodes in levels, with numbered connections. Connection c is parameter c.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

local structure = {}

---@class nn.StructureNode
---@field index integer
---@field level integer
---@field role nn.Role
---@field place integer among its level's units; a bias unit's is 0
---@field column integer in the network's inputs or outputs, if it is one
---@field activation nn.CatalogRow absent for inputs and bias units
---@field slot integer in a graph's order of computing

---@class nn.Structure
---@field nodes table<integer, nn.StructureNode> by index
---@field levels table<integer, {bias: nn.StructureNode[], units: nn.StructureNode[]}> from 0
---@field outputs nn.StructureNode[]
---@field highest_index integer
---@field graph? nn.Graph
---@field named_for? nn.Scaling
---@field names? string[] of the inputs
---@field layers nn.DenseLayer[] of a dense network
---@field numbers? table<integer, table<integer, integer>> a graph's connections by their two ends
local Structure = {}
Structure.__index = Structure

---@param graph? nn.Graph
---@return nn.Structure
function structure.new(graph)
  return setmetatable(
    { nodes = {}, levels = {}, outputs = {}, highest_index = 0, graph = graph },
    Structure
  )
end

---@param index integer
---@param level integer
---@param role nn.Role
---@param column integer
---@param activation? nn.CatalogRow
function Structure:add(index, level, role, column, activation)
  for missing = self.levels[0] and #self.levels + 1 or 0, level do
    self.levels[missing] = { bias = {}, units = {} }
  end
  local list = self.levels[level][role == "bias" and "bias" or "units"]
  local node = {
    index = index,
    level = level,
    role = role,
    place = role == "bias" and 0 or #list + 1,
    column = column,
    activation = activation,
  }
  list[#list + 1], self.nodes[index], self.highest_index =
    node, node, math.max(self.highest_index, index)
  if role == "outputs" then self.outputs[column] = node end
end

---@param node nn.StructureNode
---@return string
function Structure:label(node)
  if node.role == "bias" then return "+1" end
  if node.role == "inputs" then
    return self.names and self.names[node.column] or "V" .. node.column
  end
  if node.role == "hidden" then return ("N[%d][%d]"):format(node.level, node.place) end
  return #self.outputs == 1 and "Output" or "Output" .. node.column
end

---Every layer but the last starts with a bias unit, and indexes count up from 0.
---@param state nn.State
---@return nn.Structure
local function of_layers(state)
  local topology, index, chain = structure.new(), 0, assert(state.chain)
  topology.layers = chain
  for level = 0, #chain do
    local layer = chain[level]
    local role = level == 0 and "inputs" or level == #chain and "outputs" or "hidden"
    for column = role == "outputs" and 1 or 0, layer and layer.units or state.inputs do
      topology:add(
        index,
        level,
        column == 0 and "bias" or role,
        column,
        column > 0 and layer and layer.activation or nil
      )
      index = index + 1
    end
  end
  return topology
end

---@param net nn.Network
---@param call? string that needs it, for the message
---@return nn.Structure
function structure.of(net, call)
  local state = core.state(net)
  if not (state.chain or state.graph) then
    check.fail(
      "%s needs nodes and connections, which only a graph or a chain of dense layers has. This network has functions, shapes or shared weights: see net:trace, net:explain and net:weights",
      call or "this call"
    )
  end
  state.structure = state.structure or of_layers(state)
  if state.structure.named_for ~= state.scaling then
    state.structure.named_for = state.scaling
    state.structure.names = state.scaling and require("nnlua.model.scaling").names(state.scaling)
  end
  return state.structure
end

---@return nn.StructureNode[] level by level
function Structure:list()
  local list = {}
  for level = 0, #self.levels do
    for _, part in ipairs { self.levels[level].bias, self.levels[level].units } do
      table.move(part, 1, #part, #list + 1, list)
    end
  end
  return list
end

---@param index any
---@return nn.StructureNode
function Structure:node(index)
  return self.nodes[index]
    or check.fail("unknown node %s: net:nodes() lists them", core.describe(index))
end

---The two ends of every connection.
---@return integer[] from
---@return integer[] to
function Structure:ends()
  if self.graph then return self.graph.from, self.graph.to end
  local from, to, c = {}, {}, 0
  for level, layer in ipairs(self.layers) do
    local before, first = self.levels[level - 1], self.levels[level].units[1].index
    for _, sources in ipairs { before.units, layer.bias and before.bias or nil } do
      for _, source in ipairs(sources) do
        for target = first, first + layer.units - 1 do
          c = c + 1
          from[c], to[c] = source.index, target
        end
      end
    end
  end
  return from, to
end

---The number of the connection between two nodes, if there is one.
---@param from nn.StructureNode
---@param to nn.StructureNode
---@return integer?
function Structure:find(from, to)
  if not self.graph then
    local layer = self.layers[to.level]
    if from.level + 1 ~= to.level or to.place == 0 or (from.place == 0 and not layer.bias) then
      return nil
    end
    return layer.first
      + (from.place == 0 and layer.inputs or from.place - 1) * layer.units
      + to.place
      - 1
  end
  if not self.numbers then
    local numbers = {}
    for c, source in ipairs(self.graph.from) do
      numbers[source] = numbers[source] or {}
      numbers[source][self.graph.to[c]] = c
    end
    self.numbers = numbers
  end
  return self.numbers[from.index] and self.numbers[from.index][to.index]
end

---@param from any
---@param to any
---@return integer
function Structure:parameter(from, to)
  local source, target = self:node(from), self:node(to)
  return self:find(source, target)
    or check.fail(
      "there is no connection from node %d (%s) to node %d (%s)",
      from,
      self:label(source),
      to,
      self:label(target)
    )
end

return structure
