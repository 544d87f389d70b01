-- nn.load and nn.undump. A file's description goes through the same checks as a user's own call,
-- and its tensors are matched to it before the network is allocated.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local labels = require "nnlua.model.labels"
local layers = require "nnlua.layers"
local network = require "nnlua.model.network"
local optimizers = require "nnlua.train.optimizers"
local safetensors = require "nnlua.files.safetensors"

local load = {}

local map, unpack = format.map, json.unpack

---@class nn.Unpacking
---@field archive nn.Archive
---@field model table
---@field own table[] the user's activations, by their numbers in the file
local Unpacking = {}
Unpacking.__index = Unpacking

---@param name string
---@param ... integer|false its shape; false for any size
---@return nn.StoredTensor
function Unpacking:entry(name, ...)
  local entry, shape =
    self.archive.entries[name] or check.fail('tensor "%s" is missing', name), { ... }
  for i = 1, math.max(#shape, #entry.shape) do
    if entry.shape[i] ~= shape[i] and not (shape[i] == false and entry.shape[i]) then
      check.fail(
        'tensor "%s" has the shape [%s], which does not fit the network',
        name,
        table.concat(entry.shape, ", ")
      )
    end
  end
  return entry
end

---@param name string
---@param ... integer|false
---@return nn.Tensor
function Unpacking:tensor(name, ...)
  local tensor = self.archive:read(self:entry(name, ...))
  local total = (tensor * 0):sum()
  return total == 0 and tensor or check.fail('tensor "%s" holds NaN or infinity', name)
end

---@param stored string|integer
---@return nn.Activation
function Unpacking:activation(stored)
  return self.own[stored] or check.string(stored, "an activation")
end

---@param stored? table
---@return nn.Init?
local function init_of(stored) return stored and (stored[2] and map(stored, unpack) or stored[1]) end

---@param common table options
---@return nn.Network
function Unpacking:dense(common)
  local spec = check.merged(common, { self.model.inputs })
  for i, layer in ipairs(self.model.layers) do
    spec[i + 1] = check.one_of { "dense", "dropout" }(layer.kind, "kind of layer") == "dropout"
        and layers.dropout(unpack(layer.rate) --[[@as number]])
      or layers.dense(
        layer.units,
        self:activation(layer.activation),
        { bias = layer.bias, init = init_of(layer.init) }
      )
  end
  local state, options = network.plan(spec)
  local prefixes = format.prefixes(state)
  for _, layer in ipairs(state.weighted) do
    self:entry(prefixes[layer] .. ".weight", layer.units, layer.inputs)
  end
  local net = network.build(state, options)
  for number, layer in ipairs(state.weighted) do
    local weights =
      self.archive:read(self:entry(prefixes[layer] .. ".weight", layer.units, layer.inputs))
    net:set_weights(
      number,
      weights:transpose(),
      layer.bias and self:tensor(prefixes[layer] .. ".bias", layer.units) or nil
    )
  end
  return net
end

---@param common table options
---@return nn.Network
function Unpacking:graph(common)
  local stored, weights = self.model.graph, self:tensor("graph.weight", false)
  local _, count = weights:shape()
  local from, to =
    self:tensor("graph.from", count):totable()[1], self:tensor("graph.to", count):totable()[1]
  local spec =
    check.merged(check.merged(stored, common), { connections = {}, activations = {}, seed = 0 })
  spec.activation, spec.output, spec.init =
    self:activation(stored.activation), self:activation(stored.output), init_of(stored.init)
  for _, pair in ipairs(stored.activations) do
    spec.activations[pair[1]] = self:activation(pair[2])
  end
  spec.inits = {}
  for _, pair in ipairs(stored.inits or {}) do
    spec.inits[pair[1]] = init_of(pair[2])
  end
  for c = 1, count do
    spec.connections[c] = { from = math.tointeger(from[c]), to = math.tointeger(to[c]) }
  end
  return require("nnlua.model.graph").graph(spec):set_parameters(weights)
end

---@param stored any
---@return string
local function name_of(stored) return check.string(unpack(stored), "a column's name") end

---@param stored any
---@return nn.Label[]
local function labels_of(stored)
  local list, seen = assert(map(check.table(stored, "a list of labels"), unpack)), {}
  for _, label in ipairs(list) do
    seen[label] = true
  end
  if #labels.sorted(seen) ~= #stored or #stored == 0 or #stored > labels.MOST then
    check.fail("a list of labels is damaged")
  end
  return list
end

---@param net nn.Network
function Unpacking:scaling(net)
  local scaling, stored = require "nnlua.model.scaling", self.model.scaling
  local learned = {
    targets = assert(map(stored.targets, name_of)),
    ignored = assert(map(stored.ignored, name_of)),
    is_named = stored.named == true,
    decimal = stored.decimal == "," and "," or nil,
  }
  learned.inputs = map(stored.inputs, function(input)
    if not input.kind then return { name = name_of(input), kind = "number" } end
    local kind = check.one_of(require("nnlua.data.columns").KINDS)(input.kind, "kind of column")
    return {
      name = name_of(input.name),
      kind = kind,
      categories = kind == "category" and labels_of(input.categories) or nil,
    }
  end)
  for _, name in ipairs(format.SCALING_TENSORS) do
    local is_for_targets = name == "centers" or name == "spreads"
    if not (is_for_targets and self.model.classes) then
      learned[name] = self:tensor("scaling." .. name, false)
    end
  end
  scaling.attach(net, scaling.complete(learned))
end

---@param net nn.Network
function Unpacking:training(net)
  local stored, numbers = self.model.training, {}
  for i, value in ipairs(self:tensor("optimizer.numbers", #format.OPTIMIZER_NUMBERS):totable()[1]) do
    numbers[format.OPTIMIZER_NUMBERS[i]] = value
  end
  numbers.betas = { numbers.beta1, numbers.beta2 }
  local optimizer = optimizers.check(check.string(stored.optimizer, "the optimizer"))
  for name in pairs(optimizer) do
    optimizer[name] = numbers[name] or stored[name] == true
  end
  optimizers.attach(net, optimizers.check(optimizer))
  core.set_counts(
    net,
    check.whole(0)(stored.epochs, "epochs"),
    check.whole(0)(stored.steps, "steps"),
    check.seed(stored.seed, "seed")
  )
  local entry = self.archive.entries["optimizer.moments"]
  local moments = entry and self.archive:read(self:entry(entry.name, false, core.state(net).count))
  core.set_moments(net, moments, numbers.beta1_power, numbers.beta2_power)
end

---@param net nn.Network
---@return nn.UnfinishedRun
function Unpacking:run(net)
  local stored, own, history = self.model.run, net:parameters(), {}
  local function parameters(name)
    return self.archive.entries[name] and self:tensor(name, core.state(net).count) or own
  end
  local done = self:entry("run.loss", false).shape[1]
  for _, name in ipairs(format.HISTORY_LISTS) do
    history[name] = self.archive.entries["run." .. name]
      and self.archive:read(self:entry("run." .. name, done)):totable()[1]
  end
  return {
    task = check.string(stored.task, "the run's task"),
    epochs = check.whole(done)(stored.epochs, "the run's epochs"),
    history = history,
    model = core.hash(own),
    parameters = parameters("run.latest"),
    best = stored.best and {
      loss = check.finite(stored.best.loss, "the best loss"),
      epoch = check.whole(-(1 << 53), done)(stored.best.epoch, "the best epoch"),
      parameters = parameters("run.best"),
    },
  }
end

---@param loss nn.Loss
---@return nn.Network
function Unpacking:network(loss)
  local model = self.model
  local common = { dtype = model.dtype, loss = loss }
  local net = model.graph and self:graph(common) or self:dense(common)
  if model.classes then
    labels.adopt(net, labels.for_outputs(labels_of(model.classes), core.state(net).outputs))
  end
  if model.scaling then self:scaling(net) end
  if model.training then self:training(net) end
  if model.run then core.state(net).unfinished = self:run(net) end
  return net
end

---@param archive nn.Archive
---@return table
local function model_of(archive)
  local version = archive.metadata.nnlua_format
  if not version then
    archive:fail(
      "nnlua did not save it. For a PyTorch state dict, build the network and call net:load_weights"
    )
  end
  local number = math.tointeger(tonumber(version))
  if number and number > format.VERSION then
    archive:fail(
      "it comes from a newer nnlua: its format is version %d, and this one reads up to %d",
      number,
      format.VERSION
    )
  end
  local model = number == format.VERSION and json.decode(archive.metadata.nnlua_model)
  return model and type(model.own_activations) == "table" and model
    or archive:fail("it is inconsistent: its description cannot be read")
end

---Matches the user's activations to the file's: by name where that is clear, and else in order.
---@param archive nn.Archive
---@param names any[]
---@param given table[]
---@return table[]
local function match_own(archive, names, given)
  if #given ~= #names then
    local list =
      table.concat(assert(map(names, function(name) return core.describe(unpack(name)) end)), ", ")
    archive:fail(
      "the network has %d Lua activation(s) (%s), and a file holds no code. Pass the functions again, as in nn.load(path, {activation = %s})",
      #names,
      list,
      #names > 1 and "{first, second}" or "{forward = f, derivative = g}"
    )
  end
  local by_name, matched = {}, {}
  for _, own in ipairs(given) do
    by_name[catalog.activation(own).name] = own
  end
  for number, name in ipairs(names) do
    name = unpack(name) or ""
    matched[number], by_name[name] = by_name[name], nil
    if not matched[number] then return given end
  end
  return matched
end

local RULES = {
  activation = function(given, name)
    return check.table(given, name)[1] and check.list(given, name) or { given }
  end,
  loss = function(given) return catalog.loss(given) and given end,
}

---@param archive nn.Archive
---@param given? table
---@return nn.Network
local function from_archive(archive, given)
  local options, model =
    check.options(given, "nn.load", RULES, { activation = {} }), model_of(archive)
  local own, loss =
    match_own(archive, model.own_activations, options.activation), options.loss or model.loss
  if not loss then
    archive:fail(
      'the network has a Lua loss, and a file holds no code. Pass the functions again, or another loss, as in nn.load(path, {loss = "mse"})'
    )
  end
  local unpacking = setmetatable({ archive = archive, model = model, own = own }, Unpacking)
  local built, result = pcall(unpacking.network, unpacking, loss)
  if built then return result end
  if type(result) ~= "string" or result == "not enough memory" or result:find("interrupted!$") then
    error(result, 0)
  end
  local reason = result:gsub("^.-:%d+: ", ""):gsub("^cannot load .-: ", "")
  local is_lua_error = reason:find("^attempt to ")
    or reason:find("^bad argument")
    or reason:find("^assertion")
    or reason:find("^%a* ?index is ")
  return archive:fail(
    "it is inconsistent: %s",
    is_lua_error and "a part of its description is missing or of the wrong type" or reason
  )
end

---@param path string
---@param options? table
---@return nn.Network
function load.load(path, options)
  return safetensors.with_file(path, function(archive) return from_archive(archive, options) end)
end

---@param bytes string
---@param options? table
---@return nn.Network
function load.undump(bytes, options) return from_archive(safetensors.from_bytes(bytes), options) end

return load
