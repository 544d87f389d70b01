-- Which values have the steps of a sequence along their first axis, and which of those steps are
-- padding. Layers that mix steps ask here, so that padding changes no result.

local recordings = require "nnlua.model.recording"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"

local steps = {}

---The way from the input's steps to a value's: a list of resamplings.
---@alias nn.Trail {length: integer, [integer]: table}

---@param trail nn.Trail
---@param length integer
---@param resampling table
---@return nn.Trail
local function resampled(trail, length, resampling)
  local defaults = { op = "resample", shape = { length, 1 }, copies = 1, stride = 1, offset = 0 }
  return tables.merged(trail, { [#trail + 1] = tables.merged(defaults, resampling) })
end

---Each gives a result's trail from that of its input. The rest go step by step.
---@type table<string, fun(trail: nn.Trail, operation: nn.Operation, from: nn.Shape): nn.Trail|false|nil>
local RULES = { last = function() end, gather = function() end }

---A result is no padding if the step at its window's `anchor` is none.
local function through_windows(trail, operation, from)
  local anchor, length = operation.anchor or (operation.size or 1) - 1, operation.shape[1]
  if #from ~= 2 then return nil end
  if length == from[1] and operation.stride == 1 and anchor == 0 then return trail end
  return resampled(trail, length, { stride = operation.stride, offset = anchor })
end
RULES.convolution, RULES.depthwise_convolution = through_windows, through_windows
RULES.max_pool, RULES.mean_pool = through_windows, through_windows

function RULES.transposed_convolution(trail, operation, from)
  local length, stride = operation.shape[1], operation.stride
  return #from == 2
    and resampled(
      trail,
      length,
      { copies = stride, offset = math.min(from[1] - (length + stride - 1) // stride, 0) }
    )
end

function RULES.reshape(trail, operation, from)
  local length = operation.shape[1]
  if length == from[1] then return trail end
  local divides_steps = operation.shape[2] and from[3] and length == from[1] * from[2]
  return divides_steps and resampled(trail, length, { copies = from[2] })
end

function RULES.transpose(trail, operation)
  return math.min(operation.first, operation.second) > 1 and trail
end

for _, op in ipairs { "sum", "mean", "max", "slice", "concat" } do
  RULES[op] = function(trail, operation) return operation.axis > 1 and trail end
end

for _, op in ipairs { "product", "wiring", "softmax", "log_softmax", "standardise", "batch_norm" } do
  RULES[op] = function(trail, _, from) return from[2] and trail end
end

function RULES.broadcast(trail, operation, from) return operation.shape[1] == from[1] and trail end

---@param input nn.Operation
---@return integer?
function steps.length_of(input)
  return #input.shape == (input.tokens and 1 or 2) and input.shape[1] or nil
end

---@param recording nn.Recording
---@param operation nn.Operation
---@param trails table<integer, nn.Trail|false> of those before it
---@return nn.Trail|false|nil
local function trail_of(recording, operation, trails)
  local operations = recording.operations
  if operation.op == "input" or operation.op == "target" then
    local has_steps = (recording.keeps_steps or not recording.is_loss)
      and shapes.equal(operation.shape, operations[1].shape)
    return has_steps and steps.length_of(operation) and { length = operation.shape[1] }
  end
  local is_matrix_product = operation.op == "matmul" and not operation.shape[3]
  for place = 1, is_matrix_product and 1 or #operation do
    local trail, rule = trails[operation[place]], RULES[operation.op]
    if trail and rule then return rule(trail, operation, operations[operation[place]].shape) end
    if trail then return trail end
  end
end

---@param recording nn.Recording
---@param index integer
---@return nn.Trail|false
function steps.trail(recording, index)
  if not steps.length_of(recording.operations[1]) then return false end
  local trails = recording.memo[steps] or {}
  recording.memo[steps] = trails
  for place = #trails + 1, index do
    trails[place] = trail_of(recording, recording.operations[place], trails) or false
  end
  return trails[index]
end

---Records steps x 1, with 0 at padding and otherwise 1. Each layer has its own, so that it can stand alone.
---@param index integer of a value in the current recording
---@return integer?
function steps.presence(index)
  local recording = assert(recordings.current())
  local trail = steps.trail(recording, index)
  if not trail then return nil end
  local present = recording:add { op = "presence", shape = { trail.length, 1 } }
  for _, resampling in ipairs(trail) do
    present = recording:add(tables.merged(resampling, { present }))
  end
  return present
end

---@param length integer
---@return integer a presence without padding
function steps.all_present(length)
  local recording = assert(recordings.current())
  local one = recording:add { op = "constant", shape = { 1, 1 }, value = 1.0 }
  return recording:add { op = "broadcast", one, shape = { length, 1 } }
end

return steps
