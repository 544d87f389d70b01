-- nn.network: records a list of entries as a program.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local functions = require "nnlua.model.functions"
local initialisers = require "nnlua.model.initialisers"
local layers = require "nnlua.layers"
local optimizers = require "nnlua.train.optimizers"
local recordings = require "nnlua.model.recording"
local shapes = require "nnlua.model.shapes"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local network = {}

---@type table<string, nn.Rule>
network.RULES = {
  activation = catalog.activation,
  output = catalog.activation,
  bias = check.boolean,
  init = initialisers.check,
  dtype = check.one_of { "float32", "float64" },
  seed = check.integer,
  loss = catalog.loss,
  optimizer = optimizers.check,
}

network.DEFAULTS = {
  activation = catalog.activation("relu"),
  output = catalog.activation("linear"),
  bias = true,
  dtype = "float32",
}

local Tokens = { __name = "list of tokens" }

function Tokens:__tostring() return ("nn.tokens(%d, %d)"):format(self.count, self.kinds) end

---@param count integer
---@param kinds integer
---@return table
function network.tokens(count, kinds)
  local check_size = check.whole(1, 1 << 24)
  return setmetatable({
    count = check_size(count, "the number of tokens"),
    kinds = check_size(kinds, "the kinds of token"),
  }, Tokens)
end

local Pixels = {}

---As the first entry: a shape, and the number that stands for a white pixel, or 0 if none does.
---@param shape nn.Shape
---@param white number
---@return table
function network.pixels(shape, white) return setmetatable({ shape = shape, white = white }, Pixels) end

---@param given any the first entry
---@return table operation
local function input_of(given)
  if getmetatable(given) == Tokens then
    return { op = "input", shape = { given.count }, tokens = given.kinds }
  end
  if getmetatable(given) == Pixels then return tables.merged(given, { op = "input" }) end
  return {
    op = "input",
    shape = shapes.check(
      given,
      type(given) == "table" and "the shape of the inputs"
        or "the first entry, the number or shape of the inputs,"
    ),
  }
end

---@param activation nn.CatalogRow
---@return boolean
local function is_linear(activation) return activation == catalog.rows.activation.linear end

---A network's layers stay layers. It keeps its encoding if it is the first.
---@param recording nn.Recording
---@param net nn.Network
---@param x nn.Value
---@param is_last boolean
---@return nn.Value
local function record_network(recording, net, x, is_last)
  local copy, state = require "nnlua.layers.copy", core.state(net)
  if state.scaling and recording.layers[1] then return copy.of(net):record(x) end
  local y = copy.layers(net, 1, #state.program.layers, x, true)
  return is_last and not recording.layers[#state.program.layers] and y or copy.unscaled(net, y)
end

---@param recording nn.Recording
---@param spec table
---@param place integer
---@param x nn.Value
---@return nn.Value
local function record_entry(recording, spec, place, x)
  local entry, options, is_last = spec[place], recording.options, place == #spec
  local layer = layers.of(entry, "entry " .. place .. " of nn.network")
  local name, own, owner = layer.name, layer.activation, entry
  recording.entry, recording.entry_function = place, layer.f
  if
    is_last
    and own
    and spec.output
    and (own.f or own.name) ~= (options.output.f or options.output.name)
  then
    check.fail(
      "output is %s, but the last layer says %s: give only one of them",
      options.output.name,
      own.name
    )
  end
  if core.is_network(entry) then
    local its_layers = core.state(entry).program.layers
    owner = its_layers[#its_layers]
    x, name =
      record_network(recording, entry, x, is_last and is_linear(options.output)),
      its_layers[#its_layers].name
  else
    if values.operation(x).tokens then
      x = values.emit { op = "one_hot", x, kinds = values.operation(x).tokens }
    end
    x = layer:record(x, is_last and options.output or options.activation)
  end
  if is_last and layer.rate then
    check.fail("dropout cannot be the last layer: it would drop outputs")
  end
  if is_last and not (layer.takes_activation or own) then
    x = functions.activate(x, options.output)
  end
  recording:end_layer(values.index(x), name, owner)
  return values.at(recording.layers[#recording.layers].output)
end

---@param spec table
---@param options table
---@return nn.Recording
function network.record(spec, options)
  local recording = recordings.new(options)
  local _ <close> = recordings.enter(recording)
  local input, first = input_of(spec[1]), core.is_network(spec[2]) and core.state(spec[2])
  if first and first.scaling and shapes.equal(input.shape, { first.scaling.columns }) then
    input.shape = first.input_shape
  elseif first and first.scaling then
    check.fail(
      "the first network takes %d columns, not %s",
      first.scaling.columns,
      shapes.text(input.shape)
    )
  elseif first and first.program.operations[1].tokens ~= input.tokens then
    check.fail("the first entry and the network after it must agree on the kinds of token")
  end
  if first and shapes.equal(input.shape, first.input_shape) then
    input.numbers = first.program.operations[1].numbers
  end
  input.white = input.white or first and first.program.operations[1].white or nil
  local x = values.emit(input)
  for place = 2, #spec do
    x = record_entry(recording, spec, place, x)
  end
  return recording
end

---A network with fresh weights, but for those that the recording has copied.
---@param recording nn.Recording
---@param options table
---@return nn.Network
function network.of(recording, options)
  local net, frozen = states.build(recording, options), {}
  core.initialise(net, options.seed)
  for index, weights in pairs(recording.copies) do
    local parameter = core.state(net).program.parameter_at[index]
    core.write_parameters(
      net,
      parameter.first,
      core.as_parameters(net, weights, "the copied weights", 1, parameter.count)
    )
    frozen[parameter.number] = recording.frozen[index]
  end
  if next(frozen) then states.set_frozen(net, frozen) end
  return net
end

---Gives a network the encoding of the one that it starts with, and the labels of the one that it
---ends with.
---@param net nn.Network
---@param first? nn.Network
---@param last? nn.Network
function network.inherit(net, first, last)
  local scaling = first and core.state(first).scaling
  if first and scaling then
    if first ~= last or #core.state(first).program.layers < #core.state(net).program.layers then
      scaling = require("nnlua.model.scaling").without_targets(scaling)
    end
    require("nnlua.model.scaling").attach(net, scaling)
  end
  local ports = first
    and core.state(first).inputs == core.state(net).inputs
    and core.state(first).ports
  if ports then
    local is_whole = first == last
      and #core.state(first --[[@as nn.Network]]).program.layers
        == #core.state(net).program.layers
    require("nnlua.model.ports").attach(
      net,
      { inputs = ports.inputs, outputs = is_whole and ports.outputs or {} }
    )
  end
  if first and first == last and core.state(first).outputs == core.state(net).outputs then
    core.state(net).vocabulary, core.state(net).series =
      core.state(first).vocabulary, core.state(first).series
  end
  if last and core.state(net).steps == 1 then
    require("nnlua.model.labels").adopt(net, core.state(last).labels)
    local is_classifier = require("nnlua.model.predict").outcomes(core.state(net))
    core.state(net).threshold = is_classifier and core.state(last).threshold
  end
end

---@param spec table
---@return nn.Network
function network.network(spec)
  if type(spec) ~= "table" or #spec < 2 then
    check.fail(
      "nn.network takes the number of inputs and at least one layer, as in nn.network{2, 8, 1}"
    )
  end
  local options = check.options(spec, "nn.network", network.RULES, network.DEFAULTS, #spec)
  local net = network.of(network.record(spec, options), options)
  local first, last =
    core.is_network(spec[2]) and spec[2],
    core.is_network(spec[#spec]) and is_linear(options.output) and spec[#spec]
  if first or last then network.inherit(net, first or nil, last or nil) end
  optimizers.seal(spec.optimizer)
  return net
end

---@param net nn.Network
---@param seed? integer
---@return nn.Network
function network.reset(net, seed)
  core.initialise(net, seed ~= nil and check.integer(seed, "the seed") or nil)
  return net
end

---@param net nn.Network
---@return nn.Shape inputs
---@return nn.Shape outputs
function network.shape(net)
  local state = core.state(net)
  return state.scaling and { state.scaling.columns } or tables.merged(state.input_shape),
    tables.merged(state.output_shape)
end

return network
