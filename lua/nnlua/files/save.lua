-- net:save and net:dump.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local optimizers = require "nnlua.train.optimizers"
local parts = require "nnlua.model.parts"
local safetensors = require "nnlua.files.safetensors"
local tables = require "nnlua.support.tables"

local save = {}

local map, pack = tables.map, json.pack

---@class nn.Writer
---@field tensors nn.NamedTensor[]
---@field pairs nn.CatalogRow[] of the network
---@field graphs table[] described
---@field graph_numbers table<nn.Graph, integer>
local Writer = {}
Writer.__index = Writer

---@param name string
---@param tensor? nn.Tensor
---@param is_vector? boolean
function Writer:add(name, tensor, is_vector)
  self.tensors[#self.tensors + 1] = tensor
    and { name = name, tensor = tensor, is_vector = is_vector }
end

---A built-in activation's name, or the number of one of the user's own.
---@param activation nn.CatalogRow
---@return string|integer
function Writer:activation(activation)
  for number, known in ipairs(self.pairs) do
    if known[1] == activation[1] and known[2] == activation[2] then return number end
  end
  return activation.id and activation.name or "linear" -- a default that no node uses
end

---@param graph nn.Graph
---@return integer number
function Writer:graph(graph)
  if self.graph_numbers[graph] then return self.graph_numbers[graph] end
  local number = #self.graphs + 1
  self:add(format.graph_prefix(number) .. "from", core.tensor(graph.from), true)
  self:add(format.graph_prefix(number) .. "to", core.tensor(graph.to), true)
  self.graph_numbers[graph], self.graphs[number] =
    number, {
      inputs = graph.inputs,
      bias = graph.bias,
      outputs = graph.outputs,
      hidden = graph.hidden,
      init = graph.init and map(graph.init, pack),
      activation = self:activation(graph.activation),
      output = self:activation(graph.output),
      activations = map(tables.sorted_keys(graph.activations), function(node) return { node, self:activation(graph.activations[node]) } end),
      inits = map(tables.sorted_keys(graph.inits), function(node) return { node, map(graph.inits[node], pack) } end),
    }
  return number
end

local OPERATIONS = core.operations()

---@param program nn.Program
---@param prefix string of its constants' names
---@return table
function Writer:program(program, prefix)
  local operations = {}
  for index, operation in ipairs(program.operations) do
    local kind = OPERATIONS[operation.op]
    operations[index] = {
      op = operation.op,
      inputs = operation[1] and table.move(operation, 1, #operation, 1, {}),
      shape = kind.takes_shape and operation.shape or nil,
      init = operation.init and map(operation.init, pack),
      name = operation.name and pack(operation.name),
      graph = operation.graph and self:graph(operation.graph),
      numbers = operation.numbers and prefix .. index,
    }
    self:add(prefix .. index, operation.numbers)
    for _, setting in ipairs(kind) do
      operations[index][setting] = operation[setting] and pack(operation[setting])
    end
  end
  local layers = map(
    program.layers,
    function(layer)
      return {
        last = layer.last,
        output = layer.output,
        name = layer.name and pack(layer.name),
        penalties = layer.penalties,
      }
    end
  )
  return { operations = operations, layers = layers }
end

---@param net nn.Network
function Writer:parameters(net)
  local program = core.state(net).program
  for number, stored in ipairs(format.stored(program)) do
    local parameter = program.parameters[number]
    local tensor = core.read_parameters(net, parameter.first, parts.dims(parameter))
    self:add(
      stored.key,
      stored.is_transposed and tensor:transpose() or tensor,
      not parameter.shape[2]
    )
  end
end

---@param scaling nn.Scaling
---@return table
function Writer:scaling(scaling)
  for _, name in ipairs(format.SCALING_TENSORS) do
    self:add("scaling." .. name, scaling[name], name ~= "rules")
  end
  return {
    inputs = map(scaling.inputs, function(input)
      if input.kind == "number" and not input.is_flag then return pack(input.name) end -- JSON is slow to read
      return {
        name = pack(input.name),
        kind = input.kind,
        is_flag = input.is_flag,
        categories = input.categories and map(input.categories, pack),
      }
    end),
    targets = map(scaling.targets, pack),
    ignored = map(scaling.ignored, pack),
    named = scaling.is_named,
    decimal = scaling.decimal,
    missing = scaling.missing and map(scaling.missing, pack),
    answers = scaling.answers and pack(scaling.answers),
    fixed_epochs = scaling.has_fixed_epochs,
  }
end

---@param net nn.Network
---@return table
function Writer:training(net)
  local counters = core.counters(net)
  if counters.gradient_waits then
    check.fail("gradients from backward cannot be saved: call net:update() first")
  end
  local optimizer, moments, beta1_power, beta2_power = core.state(net).optimizer, core.moments(net)
  local numbers = tables.merged(optimizer, { beta1_power = beta1_power, beta2_power = beta2_power })
  numbers.beta1, numbers.beta2 = table.unpack(numbers.betas or {})
  self:add(
    "optimizer.numbers",
    core.tensor(map(format.OPTIMIZER_NUMBERS, function(name) return numbers[name] or 0 end)),
    true
  )
  self:add("optimizer.moments", moments)
  local described = {
    optimizer = optimizers.kind(optimizer),
    epochs = counters.epochs,
    epoch_rows = counters.epoch_rows > 0 and counters.epoch_rows or nil,
    steps = counters.steps,
    seed = counters.seed,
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
function Writer:run(net, run)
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
    steps = run.steps,
    last_step = run.last_step,
    best = best and { loss = pack(best.loss), epoch = best.epoch },
  }
end

---@param given nn.Port
---@return table
local function port(given) return { name = pack(given.name), shape = given.shape } end

---@param net nn.Network
---@param given? table
---@param run? nn.UnfinishedRun
---@return fun(): string?
local function pieces_of(net, given, run)
  local state, options =
    core.state(net), check.options(given, "save", { training = check.boolean }, { training = true })
  local writer = setmetatable(
    { tensors = {}, pairs = state.program.pairs, graphs = {}, graph_numbers = {} },
    Writer
  )
  writer:parameters(net)
  local model = {
    dtype = state.dtype,
    program = writer:program(state.program, "numbers."),
    loss = state.loss.id and state.loss.name
      or state.loss.program and writer:program(state.loss.program, "numbers.loss."),
    graphs = writer.graphs[1] and writer.graphs,
    own_activations = map(writer.pairs, function(activation) return pack(activation.name) end),
    frozen = next(state.frozen) and tables.sorted_keys(state.frozen),
    classes = state.labels and map(state.labels.list, pack),
    vocabulary = state.vocabulary
      and { text = table.concat(state.vocabulary.characters), lines = state.vocabulary.by_line },
    series = state.series
      and tables.merged(state.series, { channels = map(state.series.channels, pack) }),
    ports = state.ports
      and { inputs = map(state.ports.inputs, port), outputs = map(state.ports.outputs, port) },
    open_ended = state.is_open_ended,
    threshold = state.threshold and pack(state.threshold),
    scaling = state.scaling and writer:scaling(state.scaling),
    training = options.training and writer:training(net) or nil,
    run = run and writer:run(net, run),
  }
  return safetensors.pieces(
    writer.tensors,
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
