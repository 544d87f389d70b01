-- Records the operations of one program again, in another.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local steps = require "nnlua.model.steps"
local tables = require "nnlua.support.tables"

---@class nn.Replaying
---@field recording nn.Recording
---@field program nn.Program
---@field net? nn.Network whose weights to copy
---@field input? integer of the copy, whose padding then counts
---@field places table<integer, integer> what each operation has become
local Replaying = {}
Replaying.__index = Replaying

---To a loss, another network's weights are constants.
---@param index integer
---@param operation table
---@return integer
function Replaying:parameter(index, operation)
  local recording, net = self.recording, assert(self.net)
  local parameter = self.program.parameter_at[index]
  local weights = core.read_parameters(net, parameter.first, 1, parameter.count)
  if recording.is_loss then
    return recording:add { op = "constant", shape = operation.shape, numbers = weights }
  end
  local place = recording:parameter(operation)
  recording.copies[place], recording.frozen[place] =
    weights, core.state(net).frozen[parameter.number]
  return place
end

---@param index integer
---@return integer
function Replaying:copy(index)
  if self.places[index] then return self.places[index] end
  local operation = tables.merged(self.program.operations[index])
  if self.input and (operation.op == "presence" or operation.op == "resample") then
    local length = operation.shape[1]
    self.places[index] = length == self.recording.operations[self.input].shape[1]
        and steps.presence(self.input)
      or operation.op == "presence" and steps.all_present(length)
      or nil
    if self.places[index] then return self.places[index] end
  end
  for i, input in ipairs(operation) do
    if not (self.places[input] or self.program.operations[input].is_shared) then
      check.fail(
        "these layers use a value from before them, other than their input: start the part earlier"
      )
    end
    operation[i] = self:copy(input)
  end
  if operation.pair then
    operation.pair = self.recording:pair(self.program.pairs[operation.pair])
  end
  self.places[index] = operation.op == "parameter" and self:parameter(index, operation)
    or self.recording:add(operation)
  return self.places[index]
end

---@param number integer of a layer
---@return integer output
function Replaying:layer(number)
  local layer = self.program.layers[number]
  for index = layer.first, layer.last do
    self:copy(index)
  end
  for _, penalty in ipairs(layer.penalties or {}) do
    table.insert(self.recording.penalties, self:copy(penalty))
  end
  return self.places[layer.output]
end

---@param recording nn.Recording
---@param program nn.Program
---@param places table<integer, integer> those of its values that are given
---@param net? nn.Network
---@return nn.Replaying
return function(recording, program, places, net)
  return setmetatable(
    { recording = recording, program = program, places = places, net = net },
    Replaying
  )
end
