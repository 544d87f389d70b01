-- Making and editing networks that are lists of connections.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local functions = require "nnlua.model.functions"
local initialisers = require "nnlua.model.initialisers"
local network = require "nnlua.model.network"
local optimizers = require "nnlua.train.optimizers"
local recordings = require "nnlua.model.recording"
local states = require "nnlua.model.state"
local structure = require "nnlua.inspect.structure"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local graphs = {}

local check_index = check.whole(0, 1 << 53)

local check_indexes = check.list_of(check_index)

---@param rule nn.Rule
---@return nn.Rule
local function by_node(rule)
  return function(given, name)
    local checked = {}
    for index, value in pairs(check.table(given, name)) do
      checked[check_index(index, "a node in " .. name)] = rule(value, name)
    end
    return checked
  end
end

local RULES = tables.merged(network.RULES, {
  inputs = check_indexes,
  bias = check_indexes,
  outputs = check_indexes,
  hidden = check_indexes,
  connections = check.list,
  activations = by_node(catalog.activation),
  inits = by_node(initialisers.check),
})

local CONNECTION_RULES = { from = check_index, to = check_index, weight = check.finite }

---@param connection any
---@param number integer
---@return integer from
---@return integer to
---@return number? weight
local function read_connection(connection, number)
  if type(connection) == "table" then -- the usual case, checked the quick way
    local from, to, weight, fields = connection.from, connection.to, connection.weight, 0
    for _ in next, connection do
      fields = fields + 1
    end
    local has_ends = math.type(from) == "integer"
      and math.type(to) == "integer"
      and from | to >= 0
      and from | to < 1 << 53
    if has_ends and (fields == 2 or fields == 3 and math.type(weight) and weight - weight == 0) then
      return from, to, weight
    end
  end
  local name = "connection " .. number
  if type(connection) ~= "table" or connection.from == nil or connection.to == nil then
    check.fail("%s must be like {from = 1, to = 2, weight = 0.5}", name)
  end
  local checked = check.options(connection, name, CONNECTION_RULES)
  return checked.from, checked.to, checked.weight
end

---@param graph nn.Graph
---@return nn.Recording
function graphs.record(graph)
  local recording = recordings.new()
  local _ <close> = recordings.enter(recording)
  local output = recording:compile(graph).output
  local x = values.emit { op = "input", shape = { #graph.inputs } }
  local weights = values.at(recording:parameter { shape = { #graph.from }, graph = graph })
  local sums = values.emit { op = "wiring", x, weights, graph = graph }
  recording:end_layer(values.index(functions.activate(sums, output)))
  return recording
end

---Sets the weights that are given, and keeps the drawn ones for the rest.
---@param net nn.Network
---@param weights table<integer, number>
---@return nn.Network
local function override(net, weights)
  local all = net:parameters():totable()[1]
  for c, weight in pairs(weights) do
    all[c] = weight
  end
  return net:set_parameters(all)
end

---@param spec table
---@return nn.Network
function graphs.graph(spec)
  local options = check.options(
    spec,
    "nn.graph",
    RULES,
    tables.merged(network.DEFAULTS, { bias = {}, hidden = {}, activations = {}, inits = {} })
  )
  for _, name in ipairs { "inputs", "outputs", "connections" } do
    if not (options[name] and options[name][1]) then
      check.fail("nn.graph needs a list of %s", name)
    end
  end
  local graph, weights = tables.merged(options, { from = {}, to = {} }), {}
  graph.connections = nil
  for c = 1, #options.connections do
    graph.from[c], graph.to[c], weights[c] = read_connection(options.connections[c], c)
  end
  local net = override(network.of(graphs.record(graph), options), weights)
  optimizers.seal(spec.optimizer)
  return net
end

---The initialiser that all layers were given, or else each node's where it is not the default.
---@param state nn.State
---@param topology nn.Structure
---@return table? init
---@return table<integer, table> inits
local function inits_of(state, topology)
  local first, is_common, inits = assert(state.chain[1].init), true, {}
  for level, layer in ipairs(state.chain) do
    local key = initialisers.key(layer.init)
    is_common = is_common and key == initialisers.key(first)
    for _, node in ipairs(key ~= layer.activation.init and topology.levels[level].units or {}) do
      inits[node.index] = layer.init
    end
  end
  if is_common and next(inits) then return first, {} end
  return nil, inits
end

---@param net nn.Network
---@return nn.Network
function graphs.tograph(net)
  local state, topology = core.state(net), structure.of(net, "tograph")
  if state.graph then return net:clone() end
  if next(state.frozen) then
    check.fail("a graph cannot be frozen in part: call unfreeze before tograph")
  end
  local graph = { inputs = {}, bias = {}, outputs = {}, hidden = {}, activations = {} }
  graph.init, graph.inits = inits_of(state, topology)
  graph.activation, graph.output = state.chain[1].activation, state.chain[#state.chain].activation
  graph.from, graph.to = topology:ends()
  for _, node in ipairs(topology:list()) do
    table.insert(graph[node.role], node.index)
    graph.activations[node.index] = node.role == "hidden" and node.activation or nil
  end
  if graph.activation == catalog.rows.activation.softmax then
    graph.activation = network.DEFAULTS.activation
  end
  local twin = states.twin(net, nil, graphs.record(graph))
  core.set_counters(twin, { seed = core.counters(net).seed })
  return twin:set_parameters(net:parameters())
end

---A copy of a network's graph whose lists can be edited, and its weights.
---@param net nn.Network
---@param method string
---@return nn.Graph
---@return number[]
local function draft(net, method)
  local graph = core.state(net).graph
  if not graph then
    check.fail("%s edits a graph: net:tograph() gives this network as one", method)
  end
  if core.counters(net).gradient_waits then
    check.fail("%s cannot run while gradients from backward wait: call net:update() first", method)
  end
  ---@cast graph nn.Graph
  local copy = tables.merged(graph, { hidden = {} })
  for _, name in ipairs { "from", "to", "activations" } do
    copy[name] = tables.merged(graph[name])
  end
  for _, node in ipairs(structure.of(net):list()) do
    copy.hidden[#copy.hidden + 1] = node.role == "hidden" and node.index or nil
  end
  return copy, net:parameters():totable()[1]
end

---@param net nn.Network
---@param graph nn.Graph
---@param weights table<integer, number> a connection that has none draws one
---@return nn.Network
local function commit(net, graph, weights)
  local twin = states.twin(net, nil, graphs.record(graph))
  local frozen = core.state(net).frozen
  if not weights[#graph.from] then core.initialise(twin) end
  states.set_frozen(twin, frozen)
  core.replace(net, override(twin, weights))
  return net
end

---@param net nn.Network
---@param from integer
---@param to integer
---@param weight? number
---@return nn.Network
function graphs.connect(net, from, to, weight)
  local graph, weights = draft(net, "connect")
  local topology, c = structure.of(net), #weights + 1
  graph.from[c], graph.to[c] = topology:node(from).index, topology:node(to).index
  weights[c] = weight ~= nil and check.finite(weight, "the weight") or nil
  return commit(net, graph, weights)
end

---@param net nn.Network
---@param from integer
---@param to integer
---@return nn.Network
function graphs.disconnect(net, from, to)
  local graph, weights = draft(net, "disconnect")
  local c = structure.of(net):parameter(from, to)
  for _, list in ipairs { graph.from, graph.to, weights } do
    table.remove(list, c)
  end
  return commit(net, graph, weights)
end

local NODE_RULES = { activation = catalog.activation, index = check_index, split = check_indexes }

---@param net nn.Network
---@param given? table
---@return integer index
function graphs.add_node(net, given)
  local options, topology = check.options(given, "add_node", NODE_RULES), structure.of(net)
  local graph, weights = draft(net, "add_node")
  local index = options.index or topology.highest_index + 1
  if topology.nodes[index] then check.fail("there is already a node %d", index) end
  table.insert(graph.hidden, index)
  graph.activations[index] = options.activation
  if options.split then
    check.list(options.split, "split", 2)
    local c, added = topology:parameter(options.split[1], options.split[2]), #weights + 1
    graph.from[added], graph.to[added], weights[added] = graph.from[c], index, 1
    graph.from[c] = index
  end
  commit(net, graph, weights)
  return index
end

return graphs
