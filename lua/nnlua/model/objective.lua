-- What follows a program's outputs in training: its penalties, and a loss that is a function.

local check = require "nnlua.support.check"
local functions = require "nnlua.model.functions"
local programs = require "nnlua.model.program"
local recordings = require "nnlua.model.recording"
local replay = require "nnlua.model.replay"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local objective = {}

local TARGET = 2 -- the operation after a loss's input

---@param recording nn.Recording
---@param terms integer[] each one number
---@return integer a new operation with their sum for each example
local function add_up(recording, terms)
  local total = terms[1]
  for i = 2, #terms do
    total = recording:add { op = "add", total, terms[i] }
  end
  return recording:add { op = "linear", total }
end

---@param recording nn.Recording
---@param loss nn.CatalogRow
---@param state nn.State
---@param width integer of the targets
---@return nn.CatalogRow
local function record(recording, loss, state, width)
  local _ <close> = recordings.enter(recording)
  local outputs = state.output_shape
  recording.is_loss, recording.keeps_steps = true, state.program.keeps_steps
  local p = values.emit { op = "input", shape = outputs }
  local y =
    values.emit { op = "target", shape = width == shapes.count(outputs) and outputs or { width } }
  local result = functions.single_number(functions.call(loss.f, "your loss", p, y), "a loss")
  local total =
    add_up(recording, table.move(recording.penalties, 1, #recording.penalties, 2, { result }))
  recording.penalties = {}
  recording:end_layer(total)
  return tables.merged(loss, { program = programs.of(recording) })
end

---@param loss nn.CatalogRow
---@return integer? width of the targets that it is recorded for
function objective.width_of(loss)
  return loss.program and shapes.count(loss.program.operations[TARGET].shape)
end

---@param loss nn.CatalogRow
---@param state nn.State
---@param width integer
---@return nn.CatalogRow
function objective.for_width(loss, state, width)
  if not loss.f then
    check.fail(
      "the loss was saved as recorded for %d targets in a row, not %d: give fit or nn.load the function again",
      objective.width_of(loss),
      width
    )
  end
  return record(recordings.new(), loss, state, width)
end

---@param recording nn.Recording
---@return boolean
local function misfit_has_target(recording)
  local from_target = { [TARGET] = true }
  for index, operation in ipairs(recording.operations) do
    for _, input in ipairs(operation) do
      from_target[index] = from_target[index] or from_target[input]
    end
  end
  for _, input in ipairs(recording.misfit or {}) do
    if from_target[input] then return true end
  end
  return false
end

---Targets are usually as wide as the outputs. A loss that those do not fit waits for the real ones.
---@param loss nn.CatalogRow
---@param state nn.State
---@return nn.CatalogRow
function objective.for_outputs(loss, state)
  local recording = recordings.new()
  local fits, result = pcall(record, recording, loss, state, state.outputs)
  if not fits and not misfit_has_target(recording) then error(result, 0) end
  return fits and result or loss
end

---The program as the core runs it, with its objective.
---@param program nn.Program
---@param loss nn.CatalogRow
---@return table
function objective.link(program, loss)
  local recording, penalties = recordings.new(), {}
  recording.operations, recording.layers = tables.merged(program.operations), program.layers
  recording.has_drawn = true
  local linked = tables.merged(program, { operations = recording.operations })
  for _, layer in ipairs(program.layers) do
    table.move(layer.penalties or {}, 1, #(layer.penalties or {}), #penalties + 1, penalties)
  end
  linked.penalty = penalties[1] and add_up(recording, penalties)
  linked.loss = loss.program and replay(recording, loss.program, { program.output }):layer(1)
  return linked
end

return objective
