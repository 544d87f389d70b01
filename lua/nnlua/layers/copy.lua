-- A network as a layer of another: a copy of its layers and weights.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local layers = require "nnlua.layers"
local replay = require "nnlua.model.replay"
local shapes = require "nnlua.model.shapes"
local values = require "nnlua.model.value"

local copy = {}

---Copies some of a network's layers. Each but the last ends as a layer, if `keeps_layers`.
---@param net nn.Network
---@param first integer among all its layers
---@param last integer
---@param x nn.Value
---@param keeps_layers boolean
---@return nn.Value
function copy.layers(net, first, last, x, keeps_layers)
  local recording, program = values.recording("a network"), core.state(net).program
  local input = program.layers[first].input
  local wanted, given = program.operations[input].shape, values.operation(x).shape
  -- Dense layers work along the last axis, whatever stands before it.
  if
    not shapes.equal(wanted, given) and not (core.state(net).chain and wanted[1] == given[#given])
  then
    recording:fail_for_shapes(
      { values.index(x) },
      "this network",
      "it takes "
        .. shapes.text(wanted)
        .. (program.operations[input].tokens and " tokens, so it can only be the first layer" or "")
    )
  end
  local place = values.operation(x).is_shared and recording:add { op = "linear", values.index(x) }
    or values.index(x)
  local replaying = replay(recording, program, { [input] = place }, net)
  replaying.input = place
  for number = first, last do
    place = replaying:layer(number)
    if keeps_layers and number < last then
      recording:end_layer(place, program.layers[number].name, program.layers[number])
    end
  end
  return values.at(place)
end

---Its outputs in the user's units.
---@param net nn.Network
---@param y nn.Value
---@return nn.Value
function copy.unscaled(net, y)
  local scaling = core.state(net).scaling
  if not (scaling and scaling.centers) then return y end
  y = y * scaling.spreads + scaling.centers
  return scaling.floors:max() == 0 and core.max(y, scaling.floors) or y
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record(layer, x)
  if core.state(layer.net).scaling then
    check.fail(
      "a network that encodes its columns can only be the first layer of another: net:part(2) is the rest of it"
    )
  end
  return copy.layers(layer.net, 1, #core.state(layer.net).program.layers, x, false)
end

---@param net nn.Network
---@return nn.Layer
function copy.of(net) return layers.new { record = record, net = net, title = "a network" } end

return copy
