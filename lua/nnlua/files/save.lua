-- net:save and net:dump.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local network = require "nnlua.model.network"
local optimizers = require "nnlua.train.optimizers"
local safetensors = require "nnlua.files.safetensors"

local save = {}

local map, pack = format.map, json.pack

---@class nn.Parcel
---@field tensors nn.NamedTensor[]
---@field own function[] the user's activations so far, as network.activation_code keeps them
---@field own_names any[]
local Parcel = {}
Parcel.__index = Parcel

---@param name string
---@param tensor? nn.Tensor
---@param is_vector? boolean
function Parcel:add(name, tensor, is_vector)
  self.tensors[#self.tensors + 1] = tensor
    and { name = name, tensor = tensor, is_vector = is_vector }
end

---A built-in activation's name, or the number of one of the user's own.
---@param activation nn.CatalogRow
---@return string|integer
function Parcel:activation(activation)
  if activation.id then return activation.name end
  local number = -network.activation_code(activation, self.own)
  self.own_names[number] = pack(activation.name)
  return number
end

---@param net nn.Network
---@return table[]
function Parcel:layers(net)
  local state, described, number = core.state(net), {}, 0
  local prefixes = format.prefixes(state)
  for i, layer in ipairs(state.layers) do
    described[i] = { kind = layer.kind, rate = layer.rate and pack(layer.rate) }
    if layer.kind == "dense" then
      number = number + 1
      local weights, bias = net:weights(number)
      self:add(prefixes[layer] .. ".weight", weights:transpose())
      self:add(prefixes[layer] .. ".bias", bias, true)
      described[i] = {
        kind = "dense",
        units = layer.units,
        bias = layer.bias,
        activation = self:activation(layer.activation),
        init = map(layer.init, pack),
      }
    end
  end
  return described
end

---@param net nn.Network
---@param graph nn.Graph
---@return table
function Parcel:graph(net, graph)
  self:add("graph.from", core.tensor(graph.from), true)
  self:add("graph.to", core.tensor(graph.to), true)
  self:add("graph.weight", net:parameters(), true)
  local described = {
    inputs = graph.inputs,
    bias = graph.bias,
    outputs = graph.outputs,
    hidden = graph.hidden,
    init = map(graph.init, pack),
  }
  described.activation, described.output =
    self:activation(graph.activation), self:activation(graph.output)
  described.activations = map(
    require("nnlua.model.labels").sorted(graph.activations),
    function(node) return { node, self:activation(graph.activations[node]) } end
  )
  described.inits = next(graph.inits)
    and map(
      require("nnlua.model.labels").sorted(graph.inits),
      function(node) return { node, map(graph.inits[node], pack) } end
    )
  return described
end

---@param scaling nn.Scaling
---@return table
function Parcel:scaling(scaling)
  for _, name in ipairs(format.SCALING_TENSORS) do
    self:add("scaling." .. name, scaling[name], true)
  end
  return {
    inputs = map(scaling.inputs, function(input)
      if input.kind == "number" then return pack(input.name) end -- JSON is slow to read
      return {
        name = pack(input.name),
        kind = input.kind,
        categories = map(input.categories, pack),
      }
    end),
    targets = map(scaling.targets, pack),
    ignored = map(scaling.ignored, pack),
    named = scaling.is_named,
    decimal = scaling.decimal,
  }
end

---@param net nn.Network
---@return table
function Parcel:training(net)
  local epochs, steps, _, waits = core.counts(net)
  if waits then check.fail("gradients from backward cannot be saved: call net:update() first") end
  local optimizer, moments, beta1_power, beta2_power = core.state(net).optimizer, core.moments(net)
  local numbers = check.merged(optimizer, { beta1_power = beta1_power, beta2_power = beta2_power })
  numbers.beta1, numbers.beta2 = table.unpack(numbers.betas or {})
  self:add(
    "optimizer.numbers",
    core.tensor(map(format.OPTIMIZER_NUMBERS, function(name) return numbers[name] or 0 end)),
    true
  )
  self:add("optimizer.moments", moments)
  local described = {
    optimizer = optimizers.kind(optimizer),
    epochs = epochs,
    steps = steps,
    seed = (select(3, core.counts(net))),
  }
  for name, value in pairs(optimizer) do
    if type(value) == "boolean" then described[name] = value end
  end
  return described
end

---Parameters that equal the model's own are left out.
---@param net nn.Network
---@param run nn.UnfinishedRun
---@return table
function Parcel:run(net, run)
  local own, best = core.to_bytes(net:parameters()), run.best
  for _, part in ipairs { { "latest", run.parameters }, best and { "best", best.parameters } } do
    self:add("run." .. part[1], core.to_bytes(part[2]) ~= own and part[2] or nil, true)
  end
  for _, name in ipairs(format.HISTORY_LISTS) do
    self:add("run." .. name, run.history[name] and core.tensor(run.history[name]), true)
  end
  return {
    task = run.task,
    epochs = run.epochs,
    best = best and { loss = pack(best.loss), epoch = best.epoch },
  }
end

---@param net nn.Network
---@param given? table
---@param run? nn.UnfinishedRun
---@return fun(): string?
local function pieces_of(net, given, run)
  local state, options =
    core.state(net), check.options(given, "save", { training = check.boolean }, { training = true })
  local parcel = setmetatable({ tensors = {}, own = {}, own_names = {} }, Parcel)
  local model = {
    dtype = state.dtype,
    inputs = state.inputs,
    layers = not state.graph and parcel:layers(net) or nil,
    graph = state.graph and parcel:graph(net, state.graph),
    own_activations = parcel.own_names,
    loss = state.loss.id and state.loss.name or nil,
    classes = state.labels and map(state.labels.list, pack),
    scaling = state.scaling and parcel:scaling(state.scaling),
    training = options.training and parcel:training(net) or nil,
    run = run and parcel:run(net, run),
  }
  return safetensors.pieces(
    parcel.tensors,
    { nnlua_format = tostring(format.VERSION), nnlua_model = json.encode(model) }
  )
end

---@param net nn.Network
---@param path string
---@param options? table
function save.save(net, path, options) core.write_file(path, pieces_of(net, options)) end

---@param net nn.Network
---@param path string
---@param run? nn.UnfinishedRun
function save.checkpoint(net, path, run) core.write_file(path, pieces_of(net, nil, run)) end

---@param net nn.Network
---@param options? table
---@return string
function save.dump(net, options)
  local pieces = {}
  for piece in pieces_of(net, options) do
    pieces[#pieces + 1] = piece
  end
  return table.concat(pieces)
end

return save
