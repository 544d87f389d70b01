-- A network for sequences, recorded again as one that takes a single step and carries a state.

local core = require "nnlua.core"
local recordings = require "nnlua.model.recording"
local shapes = require "nnlua.model.shapes"
local states = require "nnlua.model.state"
local steps = require "nnlua.model.steps"
local tables = require "nnlua.support.tables"

---@class nn.Stepping
---@field whole nn.Recording
---@field recording nn.Recording
---@field length integer
---@field places integer[] what each operation has become
---@field has_limit? boolean whether it knows only `length` positions
local Stepping = {}
Stepping.__index = Stepping

---@param shape nn.Shape
---@return nn.Shape
local function single(shape) return tables.merged(shape, { 1 }) end

---This step's part of a value that is the same for all examples.
---@param index integer in the whole program
---@return integer
function Stepping:row_of(index)
  local recording, operation = self.recording, self.whole.operations[index]
  local shape = single(operation.shape)
  if operation.op == "broadcast" and self.whole.operations[operation[1]].shape[1] == 1 then
    return recording:add { op = "broadcast", self.places[operation[1]], shape = shape }
  end
  self.has_limit = true
  local count = recording:add {
    op = "count_steps",
    recording:add { op = "presence", shape = { 1, 1 } },
    streams = 1,
  }
  local rows = recording:add {
    op = "reshape",
    self.places[index],
    shape = { self.length, shapes.count(shape) },
  }
  return recording:add {
    op = "reshape",
    recording:add { op = "embedding", count, rows },
    shape = shape,
  }
end

---Each changes the copy of an operation for a stream, or says why it cannot be done.
---@type table<string, fun(stepping: nn.Stepping, copy: table, operation: nn.Operation): string?>
local CHANGES = {}

local function recur(_, copy)
  copy.streams = 1
  return copy.reverse and "is bidirectional, so it sees ahead"
end
CHANGES.rnn, CHANGES.gru, CHANGES.lstm = recur, recur, recur

function CHANGES.attention(stepping, copy)
  copy.streams, stepping.has_limit = stepping.length, true
  return copy.causal ~= 1 and "has attention that is not causal, so it sees ahead" or nil
end

function CHANGES.count_steps(stepping, copy)
  copy.streams, stepping.has_limit = 1, true
end

local function convolve(self, copy, operation)
  local size = self.whole.operations[operation[2]].shape[1]
  if copy.left ~= (size - 1) * copy.dilation then
    return 'has a convolution that sees ahead, since its padding is not "causal"'
  end
  copy[1] = self.recording:add { op = "history", copy[1], size = size, dilation = copy.dilation }
  copy.left, copy.dilation = 0, 1
end
CHANGES.convolution, CHANGES.depthwise_convolution = convolve, convolve

function CHANGES.transposed_convolution() return "has a transposed convolution" end

local HAS_OWN_WEIGHTS = { product = true, embedding = true, batch_norm = true, wiring = true }

---@param copy table
---@param operation nn.Operation
---@return string? problem
function Stepping:change(copy, operation)
  if CHANGES[copy.op] then return CHANGES[copy.op](self, copy, operation) end
  for place = 1, HAS_OWN_WEIGHTS[copy.op] and 0 or #operation do
    local input = operation[place]
    local is_matrix = copy.op == "matmul" and place == 2 and not operation.shape[3]
    if self.recording.operations[copy[place]].is_shared then
      copy[place] = is_matrix and copy[place] or self:row_of(input)
    elseif is_matrix or not self:has_steps(input) then
      return "mixes the steps in a way that may see ahead"
    end
  end
end

---@param index integer
---@return boolean
function Stepping:has_steps(index)
  local operation, trail = self.whole.operations[index], steps.trail(self.whole, index)
  if operation.op == "presence" or operation.op == "count_steps" then return true end
  return trail and not trail[1] or operation.op == "embedding" and self:has_steps(operation[1])
end

---@param index integer
---@return string? problem
function Stepping:copy(index)
  local operation, recording = self.whole.operations[index], self.recording
  local copy =
    tables.merged(operation, tables.map(operation, function(input) return self.places[input] end))
  if self:has_steps(index) then
    copy.shape = single(copy.shape)
    local problem = self:change(copy, operation)
    if problem then return problem end
  elseif copy.op == "noise" then -- which is zero outside training
    local zero =
      recording:add { op = "constant", shape = shapes.with_rank({ 1 }, #copy.shape), value = 0.0 }
    copy = { op = "broadcast", zero, shape = copy.shape }
  elseif copy.op ~= "last" then
    for _, input in ipairs(operation) do
      if self:has_steps(input) then
        return (copy.stride and "changes the number of steps" or "takes all the steps at once")
          .. ", in "
          .. copy.op
      end
    end
  end
  self.places[index] = recording:append(copy)
end

---@param net nn.Network
---@return nn.Network? with weights of zero
---@return integer|string|nil most steps that it can take, if there is a limit; or why there is none
return function(net)
  local state, whole, recording = core.state(net), recordings.new(), recordings.new()
  local program, length = state.program, steps.length_of(state.program.operations[1])
  if not length then return nil, "its inputs are no sequence, such as {48, 8} or tokens" end
  whole.operations, recording.pairs = program.operations, program.pairs
  local stepping =
    setmetatable({ whole = whole, recording = recording, length = length, places = {} }, Stepping)
  for _, layer in ipairs(program.layers) do
    for index = layer == program.layers[1] and 1 or layer.first, layer.last do
      local problem = stepping:copy(index)
      if problem then return nil, ("layer %d %s"):format(layer.number, problem) end
    end
  end
  recording:end_layer(stepping.places[program.output])
  return states.build(recording, { dtype = state.dtype }), stepping.has_limit and length or nil
end
