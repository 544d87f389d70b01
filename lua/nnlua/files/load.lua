-- nn.load and nn.undump. A file is checked in full, and its tensors are matched to its program,
-- before the network is allocated.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local labels = require "nnlua.model.labels"
local optimizers = require "nnlua.train.optimizers"
local parts = require "nnlua.model.parts"
local program_of = require("nnlua.model.program").of
local programs = require "nnlua.files.programs"
local safetensors = require "nnlua.files.safetensors"
local schema = require "nnlua.files.schema"
local shapes = require "nnlua.model.shapes"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"

local load = {}

---@class nn.Reader
---@field archive nn.Archive
---@field model table
---@field pairs nn.CatalogRow[] the user's activations, by their numbers in the file
---@field graphs nn.Graph[]
local Reader = {}
Reader.__index = Reader

---@param name string
---@param ... integer|false its shape; false for any size
---@return nn.StoredTensor
function Reader:entry(name, ...)
  local entry, shape =
    self.archive.entries[name] or check.fail('tensor "%s" is missing', name), { ... }
  for i = 1, math.max(#shape, #entry.shape) do
    if entry.shape[i] ~= shape[i] and not (shape[i] == false and (entry.shape[i] or 0) > 0) then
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
function Reader:tensor(name, ...)
  local tensor = self.archive:read(self:entry(name, ...))
  local total = (tensor * 0):sum()
  return total == 0 and tensor or check.fail('tensor "%s" holds NaN or infinity', name)
end

---@param program nn.Program
---@return nn.StoredTensor[]
function Reader:match_parameters(program)
  local entries = {}
  for number, stored in ipairs(format.stored(program)) do
    local parameter = program.parameters[number]
    local rows, columns = parts.dims(parameter)
    entries[number] = stored.is_transposed and self:entry(stored.key, columns, rows)
      or parameter.shape[2] and self:entry(stored.key, rows, columns)
      or self:entry(stored.key, columns)
  end
  return entries
end

---@param net nn.Network
---@param entries nn.StoredTensor[]
function Reader:parameters(net, entries)
  local program, frozen = core.state(net).program, {}
  for number, stored in ipairs(format.stored(program)) do
    local parameter, tensor = program.parameters[number], self.archive:read(entries[number])
    tensor = stored.is_transposed and tensor:transpose() or tensor
    local name = ('tensor "%s"'):format(stored.key)
    core.write_parameters(
      net,
      parameter.first,
      core.as_parameters(net, tensor, name, tensor:shape())
    )
  end
  for _, number in ipairs(self.model.frozen or {}) do
    frozen[check.whole(1, #program.parameters)(number, "a frozen parameter")] = true
  end
  if next(frozen) then states.set_frozen(net, frozen) end
end

---Version 1 has one input for each column of numbers and for each category.
---@param inputs nn.ScaledInput[]
---@return nn.Tensor
function Reader:rules_of_version_1(inputs)
  local lists, by_column, count = {}, {}, 0
  for _, input in ipairs(inputs) do
    count = count + (input.categories and #input.categories or 1)
  end
  for _, name in ipairs { "offsets", "factors", "fills" } do
    lists[name] = self:tensor("scaling." .. name, count):totable()[1]
  end
  local place = 0
  for column, input in ipairs(inputs) do
    by_column[column] = {}
    for number = 1, input.categories and #input.categories or 1 do
      place = place + 1
      by_column[column][number] = {
        kind = input.categories and "category" or "number",
        offset = input.categories and number or lists.offsets[place],
        factor = input.categories and 1 or lists.factors[place],
        fill = lists.fills[place],
      }
    end
  end
  return require("nnlua.model.scaling").pack(by_column)
end

---@param net nn.Network
function Reader:scaling(net)
  local scaling, stored = require "nnlua.model.scaling", self.model.scaling
  local is_version_1, outputs = not self.model.program, core.state(net).outputs
  if not stored.inputs[1] then check.fail("its scaling has no columns") end
  if
    stored.answers and (#stored.answers ~= outputs or #stored.targets ~= outputs or outputs == 1)
  then
    check.fail("its targets do not fit its outputs")
  end
  local learned = {
    inputs = stored.inputs,
    targets = stored.targets,
    answers = stored.answers,
    ignored = stored.ignored,
    is_named = stored.named,
    decimal = stored.decimal,
    missing = stored.missing,
    has_fixed_epochs = is_version_1 or stored.fixed_epochs,
    rules = is_version_1 and self:rules_of_version_1(stored.inputs)
      or self:tensor("scaling.rules", false, 7),
  }
  if self.archive.entries["scaling.centers"] or self.archive.entries["scaling.spreads"] then
    learned.centers, learned.spreads =
      self:tensor("scaling.centers", outputs), self:tensor("scaling.spreads", outputs)
    learned.floors = is_version_1 and core.zeros(1, outputs, "float64") - scaling.NO_BOUND
      or self:tensor("scaling.floors", outputs)
  end
  scaling.attach(net, scaling.complete(learned))
end

---@param net nn.Network
function Reader:training(net)
  local stored, numbers = self.model.training, {}
  for i, value in ipairs(self:tensor("optimizer.numbers", #format.OPTIMIZER_NUMBERS):totable()[1]) do
    numbers[format.OPTIMIZER_NUMBERS[i]] = value
  end
  numbers.betas = { numbers.beta1, numbers.beta2 }
  local optimizer = optimizers.check(stored.optimizer)
  for name in pairs(optimizer) do
    optimizer[name] = numbers[name] or stored[name] == true
  end
  optimizers.attach(net, optimizers.check(optimizer))
  core.set_counters(net, stored)
  local entry = self.archive.entries["optimizer.moments"]
  local moments = entry and self.archive:read(self:entry(entry.name, false, core.state(net).count))
  core.set_moments(net, moments, numbers.beta1_power, numbers.beta2_power)
end

---@param net nn.Network
---@return nn.UnfinishedRun
function Reader:run(net)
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
    task = stored.task,
    steps = stored.steps,
    last_step = stored.steps and check.whole(stored.steps)(stored.last_step, "the run's last step"),
    epochs = check.whole(done)(stored.epochs, "the run's epochs"),
    history = history,
    model = core.hash(own),
    parameters = parameters("run.latest"),
    best = stored.best and {
      loss = stored.best.loss,
      epoch = check.whole(-(1 << 53), done)(stored.best.epoch, "the best epoch"),
      parameters = parameters("run.best"),
    },
  }
end

---@param given? nn.CatalogRow
---@param outputs nn.Shape
---@return nn.CatalogRow
function Reader:loss(given, outputs)
  local stored = self.model.loss
  if given or type(stored) == "string" then return given or catalog.loss(stored) end
  local program = program_of(programs.of(self, stored, true))
  local target = program.operations[2].shape
  local is_like_outputs = shapes.count(target) == shapes.count(outputs)
  if
    not shapes.equal(program.operations[1].shape, outputs)
    or (is_like_outputs and not shapes.equal(target, outputs))
    or (not is_like_outputs and target[2])
  then
    check.fail("its loss does not fit its outputs")
  end
  return { name = "custom", program = program }
end

---@param state nn.State
function Reader:sequences(state)
  local stored, series, characters = self.model.vocabulary, self.model.series, {}
  if stored then
    for character in stored.text:gmatch(utf8.charpattern) do
      characters[#characters + 1] = character
    end
    require("nnlua.model.vocabulary").check_fit(characters, state)
    state.vocabulary = { characters = characters, by_line = stored.lines }
  end
  local fits = not series
    or series.past * #series.channels == state.inputs
      and series.targets <= #series.channels
      and (series.targets == 0 or series.ahead * series.targets == state.outputs)
  if not fits then check.fail("its windows do not fit its shape") end
  state.series = series
end

---@param loss? nn.CatalogRow
---@return nn.Network
function Reader:network(loss)
  local model = self.model
  local recording = model.program and programs.of(self, model.program, false)
    or programs.of_version_1(self)
  local program = program_of(recording)
  local entries = self:match_parameters(program)
  loss = self:loss(loss, program.operations[program.output].shape)
  local net = states.build(recording, { dtype = model.dtype, loss = loss })
  self:parameters(net, entries)
  if model.classes then
    if core.state(net).steps > 1 then check.fail("its labels do not fit its outputs") end
    labels.adopt(net, labels.for_outputs(model.classes, core.state(net).outputs))
  end
  if model.scaling then self:scaling(net) end
  if model.ports then require("nnlua.model.ports").attach(net, model.ports) end
  self:sequences(core.state(net))
  core.state(net).is_open_ended = model.open_ended
  if model.threshold then net:set_threshold(model.threshold) end
  if model.training then self:training(net) end
  if model.run then core.state(net).unfinished = self:run(net) end
  return net
end

---@param archive nn.Archive
---@return table
local function model_of(archive)
  local version = archive.metadata.nnlua_format
  if archive.metadata.nnlua_search_format then
    archive:fail("it is a search, which nn.load opens")
  end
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
  local model = schema[number] and json.decode(archive.metadata.nnlua_model)
    or archive:fail("it is inconsistent: its description cannot be read")
  local _ <close> = check.within(("cannot load %s: it is inconsistent: "):format(archive.name))
  return schema[number](model, "the model")
end

---Matches the user's activations to the file's: by name where that is clear, and else in order.
---@param archive nn.Archive
---@param names any[]
---@param given table[]
---@return table[]
local function match_own(archive, names, given)
  if #given ~= #names then
    local list = table.concat(tables.map(names, core.describe), ", ")
    archive:fail(
      "the network has %d Lua activation(s) (%s), and a file holds no code. Pass the functions again, as in nn.load(path, {activation = %s})",
      #names,
      list,
      #names > 1 and "{first, second}" or "{forward = f, derivative = g}"
    )
  end
  local by_name, matched = {}, {}
  for _, own in ipairs(given) do
    by_name[own.name] = own
  end
  for number, name in ipairs(names) do
    matched[number], by_name[name] = by_name[name], nil
    if not matched[number] then return given end
  end
  return matched
end

local RULES = {
  activation = function(given, name)
    local list = check.table(given, name)[1] and check.list(given, name) or { given }
    return tables.map(
      list,
      function(own) return catalog.activation(check.table(own, "an activation of your own")) end
    )
  end,
  loss = catalog.loss,
}

---@param archive nn.Archive
---@param given? table
---@return nn.Network
function load.network(archive, given)
  local options, model =
    check.options(given, "nn.load", RULES, { activation = {} }), model_of(archive)
  local own = match_own(archive, model.own_activations, options.activation)
  if not (options.loss or model.loss) then
    archive:fail(
      'the network has a Lua loss, and a file holds no code. Pass the functions again, or another loss, as in nn.load(path, {loss = "mse"})'
    )
  end
  local _ <close> = check.within(("cannot load %s: it is inconsistent: "):format(archive.name))
  return setmetatable({ archive = archive, model = model, pairs = own, graphs = {} }, Reader):network(
    options.loss
  )
end

---@param path string
---@param options? table
---@return nn.Network|nn.Breeder
function load.load(path, options)
  return safetensors.with_file(path, function(archive)
    if not archive.metadata.nnlua_search_format then return load.network(archive, options) end
    return require("nnlua.evolve.files").load(archive, options)
  end)
end

---@param bytes string
---@param options? table
---@return nn.Network
function load.undump(bytes, options) return load.network(safetensors.from_bytes(bytes), options) end

return load
