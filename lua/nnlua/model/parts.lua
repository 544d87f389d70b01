-- A network layer by layer: their weights, freezing them, and copying some of them.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"

local parts = {}

---@param program nn.Program
---@param key any
---@return integer? the result of a layer of that name inside another, unless an entry has the name
local function find_inner(program, key)
  for _, layer in ipairs(program.layers) do
    if key == layer.name then return nil end
  end
  for _, inner in ipairs(program.named) do
    if key == inner.name then return inner.output end
  end
end

---By its name or its number, which counts from the end if negative.
---@param program nn.Program
---@param key any
---@return integer its place among all layers, dropout too
local function find_layer(program, key)
  local count, names = #program.numbered, {}
  if type(key) ~= "string" then
    key = check.whole(1, count)(
      math.type(key) and key < 0 and key >= -count and count + 1 + key or key,
      "the number of a layer"
    )
  end
  for place, layer in ipairs(program.layers) do
    if key == layer.name or key == layer.number then return place end
    names[#names + 1] = layer.name
  end
  if find_inner(program, key) then
    check.fail(
      'layer "%s" is inside another, and this call takes whole entries of the network',
      key
    )
  end
  if not names[1] then
    check.fail(
      'no entry of the network has a name, so there is no layer "%s": give a number, or build it with {name = ...}',
      key
    )
  end
  return check.unknown("layer", key, names)
end

---@param program nn.Program
---@param key any
---@return nn.PlacedLayer that one, or the one that holds it
---@return integer? the operation that is its result, if it is inside another
function parts.numbered_layer(program, key)
  local inner = find_inner(program, key)
  for _, layer in ipairs(inner and program.numbered or {}) do
    if inner <= layer.last then return layer, inner end
  end
  local layer = program.layers[find_layer(program, key)]
  return layer.number and layer
    or check.fail("layer %s is dropout, which does nothing outside training", core.describe(key))
end

---@param state nn.State
---@param number integer in `net:parameters()`
---@return boolean
function parts.is_frozen(state, number)
  for place in pairs(state.frozen) do
    local parameter = state.program.parameters[place]
    if number >= parameter.first and number < parameter.first + parameter.count then return true end
  end
  return false
end

---@param program nn.Program
---@param key any
---@return nn.Parameter[]? those that have the name, unless a layer has it
local function named_parameters(program, key)
  local named = {}
  for _, layer in ipairs(program.layers) do
    if key == layer.name then return nil end
  end
  for _, parameter in ipairs(type(key) == "string" and program.parameters or {}) do
    named[#named + 1] = parameter.name == key and parameter or nil
  end
  return named[1] and named
end

---@param net nn.Network
---@param key any a layer, or the name of some parameters
---@return nn.Parameter[]
local function parameters_of(net, key)
  local state = core.state(net)
  if state.graph then
    check.fail("a graph has no layers: use weight(from, to), connections() or parameters()")
  end
  return named_parameters(state.program, key)
    or state.program.layers[find_layer(state.program, key)].parameters
end

---A parameter as a matrix, with its last axis across.
---@param parameter nn.Parameter
---@return integer rows
---@return integer columns
function parts.dims(parameter)
  local columns = parameter.shape[#parameter.shape]
  return parameter.count // columns, columns
end

---@param net nn.Network
---@param key integer|string
---@return nn.Tensor ...
function parts.weights(net, key)
  return table.unpack(
    tables.map(
      parameters_of(net, key),
      function(parameter) return core.read_parameters(net, parameter.first, parts.dims(parameter)) end
    )
  )
end

---@param net nn.Network
---@param key integer|string
---@param ... nn.Rows
---@return nn.Network
function parts.set_weights(net, key, ...)
  local parameters, given, checked = parameters_of(net, key), table.pack(...), {}
  for i = 1, math.max(given.n, 1) do
    local is_dense = parameters[1] and parameters[1].shape[2] and not parameters[3]
    if not parameters[i] and (given[i] ~= nil or i == 1) then
      check.fail(
        "layer %s has %s",
        key,
        is_dense and i == 2 and "no bias" or #parameters .. " parameter(s)"
      )
    elseif given[i] ~= nil or i == 1 then
      local name = not is_dense and "parameter " .. i .. " of layer %s"
        or i == 1 and "the weights of layer %s (inputs x outputs)"
        or "the bias of layer %s"
      checked[i] = core.as_parameters(net, given[i], name:format(key), parts.dims(parameters[i]))
    end
  end
  for i, tensor in pairs(checked) do
    core.write_parameters(net, parameters[i].first, tensor)
  end
  return net
end

---Like `set_parameters`, but it leaves the frozen ones and running statistics as they are.
---@param net nn.Network
---@param all nn.Tensor
---@return nn.Network
function parts.set_learned(net, all)
  local state, kept = core.state(net), {}
  for number, parameter in ipairs(state.program.parameters) do
    if state.frozen[number] or parameter.is_statistic then
      kept[parameter.first] = core.read_parameters(net, parameter.first, 1, parameter.count)
    end
  end
  net:set_parameters(all)
  for first, weights in pairs(kept) do
    core.write_parameters(net, first, weights)
  end
  return net
end

---@param program nn.Program
---@param first any
---@param last any
---@return integer
---@return integer
local function find_range(program, first, last)
  local from, to = find_layer(program, first), find_layer(program, last)
  if from > to then check.fail("layer %s comes after layer %s", first, last) end
  return from, to
end

---@param net nn.Network
---@param first any
---@param last any
---@param is_frozen true?
---@return nn.Network
local function set_frozen(net, first, last, is_frozen)
  local program, frozen = core.state(net).program, tables.merged(core.state(net).frozen)
  local from, to = 1, #program.layers
  local named = last == nil and named_parameters(program, first)
  if not named and (first ~= nil or last ~= nil) then
    from, to = find_range(program, first, last == nil and first or last)
  end
  for place = from, to do
    for _, parameter in ipairs(named or program.layers[place].parameters) do
      frozen[parameter.number] = is_frozen
    end
  end
  states.set_frozen(net, frozen)
  return net
end

---@param net nn.Network
---@param first? integer|string
---@param last? integer|string
---@return nn.Network
function parts.freeze(net, first, last) return set_frozen(net, first, last, true) end

---@param net nn.Network
---@param first? integer|string
---@param last? integer|string
---@return nn.Network
function parts.unfreeze(net, first, last) return set_frozen(net, first, last, nil) end

---@param net nn.Network
---@param from integer
---@param to integer
---@return nn.Recording
local function record_part(net, from, to)
  local copy, recordings, values =
    require "nnlua.layers.copy", require "nnlua.model.recording", require "nnlua.model.value"
  local program, recording = core.state(net).program, recordings.new()
  local _ <close> = recordings.enter(recording)
  local input = program.operations[program.layers[from].input]
  local x = values.emit(from == 1 and tables.merged(input) or { op = "input", shape = input.shape })
  local y = copy.layers(net, from, to, x, true)
  if to == #program.layers and from > 1 then y = copy.unscaled(net, y) end
  recording:end_layer(values.index(y), program.layers[to].name)
  return recording
end

---@param net nn.Network
---@param first integer|string
---@param last? integer|string
---@return nn.Network
function parts.part(net, first, last)
  local state, network = core.state(net), require "nnlua.model.network"
  local all = state.program.layers
  local from, to = find_range(state.program, first, last == nil and -1 or last)
  if all[from].number == 1 then from = 1 end -- with any dropout before it
  local is_end = to == #all
  local part = network.of(record_part(net, from, to), {
    dtype = state.dtype,
    optimizer = state.optimizer,
    seed = core.counters(net).seed,
    loss = is_end and state.loss or nil,
  })
  network.inherit(part, from == 1 and net or nil, is_end and net or nil)
  return part
end

return parts
