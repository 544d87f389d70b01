-- A network in the terms that every export shares: one row of values, which steps fill in order.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local formulas = require "nnlua.export.formulas"
local labels = require "nnlua.model.labels"
local structure = require "nnlua.inspect.structure"

---Fills `units` values from `first` on. Places in the row count from 0.
---@class nn.ExportStep
---@field first integer
---@field units integer
---@field activation string
---@field weights nn.Tensor unit by unit
---@field bias nn.Tensor
---@field from? integer a dense step reads `inputs` values from here on
---@field inputs? integer
---@field sources? integer[] otherwise, each weight has its source here
---@field ends? integer[] and each unit's weights end here

---@class nn.ExportModel
---@field state nn.State
---@field steps nn.ExportStep[]
---@field size integer of the row; the network's inputs come first
---@field outputs integer[] their places
---@field has_softmax boolean over the outputs, when no step has applied it
---@field classes? nn.Label[]
---@field columns integer in a row from the user

---@param activation nn.CatalogRow
---@return string
local function exportable(activation)
  if activation.id and formulas[activation.name] then return activation.name end
  return check.fail(
    'the activation "%s" cannot be exported%s',
    activation.name,
    activation.id and "" or ", since it is Lua code"
  )
end

---@param net nn.Network
---@param model nn.ExportModel
local function add_layers(net, model)
  for number, layer in ipairs(model.state.weighted) do
    local weights, bias = net:weights(number)
    model.steps[number] = {
      first = model.size,
      units = layer.units,
      activation = exportable(layer.activation),
      weights = weights:transpose(),
      bias = bias or core.zeros(1, layer.units, model.state.dtype),
      from = model.size - layer.inputs,
      inputs = layer.inputs,
    }
    model.size = model.size + layer.units
  end
  for i = 1, model.state.outputs do
    model.outputs[i] = model.size - model.state.outputs + i - 1
  end
end

---One step for nodes of one level and one activation. Bias units fold into its bias.
---@param model nn.ExportModel
---@param nodes nn.StructureNode[]
---@param feeds table<integer, {node: nn.StructureNode, weight: number}[]>
---@param places table<nn.StructureNode, integer>
local function add_nodes(model, nodes, feeds, places)
  local activation, sources, ends, weights, bias = exportable(nodes[1].activation), {}, {}, {}, {}
  for unit, node in ipairs(nodes) do
    places[node], bias[unit] = model.size + unit - 1, 0
    for _, feed in ipairs(feeds[node.index] or {}) do
      if feed.node.role == "bias" then
        bias[unit] = bias[unit] + feed.weight
      else
        sources[#sources + 1], weights[#weights + 1] = places[feed.node], feed.weight
      end
    end
    ends[unit] = #sources
  end
  model.has_softmax = model.has_softmax or activation == "softmax"
  table.insert(model.steps, {
    first = model.size,
    units = #nodes,
    activation = activation == "softmax" and "linear" or activation,
    weights = core.tensor(weights[1] and weights or { 0 }, model.state.dtype), -- C has no empty arrays
    bias = core.tensor(bias, model.state.dtype),
    sources = sources[1] and sources or { 0 },
    ends = ends,
  })
  model.size = model.size + #nodes
end

---@param net nn.Network
---@param model nn.ExportModel
local function add_graph(net, model)
  local shape, feeds, places = structure.of(net), {}, {}
  for _, connection in ipairs(net:connections()) do
    feeds[connection.to] = feeds[connection.to] or {}
    table.insert(
      feeds[connection.to],
      { node = shape.nodes[connection.from], weight = connection.weight }
    )
  end
  for _, node in ipairs(shape.levels[0].units) do
    places[node] = node.column - 1
  end
  for _, level in ipairs(shape.levels) do
    local groups = {}
    for _, node in ipairs(level.units) do
      local name = exportable(node.activation)
      groups[name] = groups[name] or {}
      table.insert(groups[name], node)
    end
    for _, name in ipairs(labels.sorted(groups)) do
      add_nodes(model, groups[name], feeds, places)
    end
  end
  for i, node in ipairs(shape.outputs) do
    model.outputs[i] = places[node]
  end
end

---@param net nn.Network
---@return nn.ExportModel
return function(net)
  local state = core.state(net)
  local model = {
    state = state,
    steps = {},
    size = state.inputs,
    outputs = {},
    has_softmax = false,
    classes = labels.predicted(state),
  }
  model.columns = state.scaling and state.scaling.columns or state.inputs
  local add_steps = state.graph and add_graph or add_layers
  add_steps(net, model)
  return model
end
