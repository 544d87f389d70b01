-- The numbers of every operation in the pass of one row. The engine fuses operations, so they come from
-- a copy of the network in which each one is watched.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local recordings = require "nnlua.model.recording"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"
local trace = require "nnlua.inspect.trace"

---@class nn.Probe
---@field net nn.Network
---@field program nn.Program
---@field found table<integer, {value: nn.Tensor, delta: nn.Tensor?}> by operation
---@field set? nn.Examples with a target
---@field loss? number
local Probe = {}
Probe.__index = Probe

---@param index integer of an operation
---@return nn.Tensor one row
function Probe:value(index)
  local parameter = not self.found[index] and self.program.parameter_at[index]
  if parameter then
    self.found[index] =
      { value = core.read_parameters(self.net, parameter.first, 1, parameter.count) }
  end
  return self.found[index].value
end

---@param index integer
---@param place integer from 0
---@return number
function Probe:at(index, place) return self:value(index):get(1, place + 1) end

---@param index integer
---@return nn.Shape
function Probe:shape(index) return self.program.operations[index].shape end

---A shared value can be watched only through a copy for each example.
---@param program nn.Program
---@return nn.Program
---@return integer[] what each watched operation stands for
local function with_all_watched(program)
  local recording, watched, meant, is_copied = recordings.new(), {}, {}, {}
  recording.operations = tables.merged(program.operations)
  for index, operation in ipairs(program.operations) do
    if not operation.is_shared then
      watched[#watched + 1], meant[#meant + 1] = index, index
      for _, input in ipairs(operation) do
        if
          program.operations[input].is_shared
          and not (is_copied[input] or program.parameter_at[input])
        then
          watched[#watched + 1], meant[#meant + 1] =
            recording:append { op = "linear", input }, input
          is_copied[input] = true
        end
      end
    end
  end
  return tables.merged(program, { operations = recording.operations, watched = watched }), meant
end

---@param net nn.Network
---@param x any
---@param y? nn.Targets
---@return nn.Probe
return function(net, x, y)
  x, y = trace.as_rows(net, x, y)
  local set = y ~= nil and examples.read(net, x, y, { strictness = "shapes" }) or nil
  local inputs, state = set and set.x or core.inputs(net, x), core.state(net)
  if inputs:shape() > 1 then check.fail("this takes one row, not %d", (inputs:shape())) end
  local program, meant = with_all_watched(state.program)
  local copy = states.twin(net, { program = program, loss = state.loss })
  if state.count > 0 then copy:set_parameters(net:parameters()) end
  local results, loss = core.trace(copy, inputs, set and set.y, program.watched)
  local found = {}
  for place, index in ipairs(meant) do
    found[index] = results[place]
  end
  return setmetatable(
    { net = net, program = state.program, found = found, set = set, loss = loss },
    Probe
  )
end
