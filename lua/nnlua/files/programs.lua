-- Records the program that a file describes, once the description has passed its schema.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local format = require "nnlua.files.format"
local recordings = require "nnlua.model.recording"
local tables = require "nnlua.support.tables"

local programs = {}

---@param reader nn.Reader
---@param stored string|integer
---@return nn.CatalogRow
local function activation_of(reader, stored)
  if type(stored) == "string" then return catalog.activation(stored) end
  return reader.pairs[stored]
    or check.fail("there is no activation of your own with the number %d", stored)
end

local check_node = check.whole(0, 1 << 53)

---@param reader nn.Reader
---@param stored table
---@param number integer
---@return nn.Graph
local function graph_of(reader, stored, number)
  local graph = tables.merged(stored, { activations = {}, inits = stored.inits or {} })
  for _, side in ipairs { "from", "to" } do
    local ends =
      reader:tensor(format.graph_prefix(number) .. side, graph.from and #graph.from or false)
    graph[side] = tables.map(
      ends:totable()[1],
      function(node) return check_node(node, "a node") end
    )
  end
  graph.activation, graph.output =
    activation_of(reader, stored.activation), activation_of(reader, stored.output)
  for node, activation in pairs(stored.activations) do
    graph.activations[node] = activation_of(reader, activation)
  end
  if not (graph.inputs[1] and graph.outputs[1]) then
    check.fail("a graph needs inputs and outputs")
  end
  return graph
end

---Version 1 lists dense layers and dropout, or has one graph.
---@param reader nn.Reader
---@return nn.Recording
function programs.of_version_1(reader)
  local model, network = reader.model, require "nnlua.model.network"
  if model.graph then
    return require("nnlua.model.graph").record(graph_of(reader, model.graph, 1))
  end
  local spec = { model.inputs }
  for i, stored in ipairs(model.layers or {}) do
    if stored.kind == "dropout" then
      spec[i + 1] = require("nnlua.layers.dropout").dropout(stored.rate)
    else
      spec[i + 1] = require("nnlua.layers.dense").dense(stored.units, nil, { bias = stored.bias })
      spec[i + 1].activation, spec[i + 1].init =
        activation_of(reader, stored.activation or ""), stored.init
    end
  end
  if not spec[2] then check.fail("it has no layers") end
  return network.record(spec, network.DEFAULTS)
end

---@param reader nn.Reader
---@param recording nn.Recording
---@param stored table
---@return table
local function operation_of(reader, recording, stored)
  local operation = tables.merged(stored, stored.inputs)
  operation.inputs = nil
  if stored.pair and not recording.pairs[stored.pair] then activation_of(reader, -1) end
  if stored.numbers then
    operation.numbers = reader.archive:read(reader:entry(stored.numbers, false, false))
  end
  if stored.graph then
    local described = (reader.model.graphs or {})[stored.graph]
      or check.fail("there is no graph %d", stored.graph)
    reader.graphs[stored.graph] = reader.graphs[stored.graph]
      or graph_of(reader, described, stored.graph)
    operation.graph = reader.graphs[stored.graph]
    operation.wiring = recording:compile(operation.graph).wiring
  end
  return operation
end

---@param recording nn.Recording
---@param layers nn.RecordedLayer[]
local function check_layers(recording, layers)
  local before, operations = 1, recording.operations
  for _, layer in ipairs(layers) do
    local fits = before < layer.output and layer.output <= layer.last and layer.last <= #operations
    for _, penalty in ipairs(fits and layer.penalties or {}) do
      fits = fits
        and penalty <= layer.last
        and #operations[penalty].shape == 1
        and operations[penalty].shape[1] == 1
    end
    if not fits or operations[layer.output].is_shared then
      check.fail("its layers do not fit its operations")
    end
    before = layer.last
  end
  if not layers[1] or before < #operations then
    check.fail("its layers do not cover its operations")
  end
end

---A model starts with its input. A loss has its target next, no parameters, and one number at its end.
---@param reader nn.Reader
---@param stored table
---@param is_loss boolean
---@return nn.Recording
function programs.of(reader, stored, is_loss)
  local recording = recordings.new()
  recording.pairs, recording.is_loss = is_loss and {} or tables.merged(reader.pairs), is_loss
  for index, operation in ipairs(stored.operations) do
    local op, source = operation.op, index == 1 and "input" or is_loss and index == 2 and "target"
    if
      source and op ~= source
      or not source and (op == "input" or op == "target" or is_loss and op == "parameter")
    then
      check.fail("operation %d cannot be %s", index, op)
    end
    if operation.streams or op == "history" then
      check.fail("operation %d belongs in a stream", index)
    end
    recording:append(operation_of(reader, recording, operation))
  end
  check_layers(recording, stored.layers)
  recording.layers = stored.layers
  local last = recording.operations[stored.layers[#stored.layers].output]
  if
    is_loss and (stored.layers[2] or last.op ~= "linear" or #last.shape > 1 or last.shape[1] > 1)
  then
    check.fail("its loss does not end in one number")
  end
  return recording
end

return programs
