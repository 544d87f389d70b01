-- Rows in tables that have fewer steps than a network's shape.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

local padding = {}

local NAN = 0 / 0

---@param list any
---@return integer how deep its first entries are nested
local function depth_of(list)
  local depth = 0
  while type(list) == "table" and depth < 4 do
    depth, list = depth + 1, rawget(list, 1)
  end
  return depth
end

---@param list table
---@param length integer
---@return boolean
local function all_have(list, length)
  for place = 1, rawlen(list) do
    local entry = rawget(list, place)
    if type(entry) ~= "table" or rawlen(entry) ~= length then return false end
  end
  return true
end

---@class nn.PaddedRows
---@field name string
---@field steps integer
---@field width integer of a step
---@field fill number

---Adds a row, flat or nested, and its padding to the numbers.
---@param numbers number[]
---@param row any
---@param number integer of the row
---@param rows nn.PaddedRows
---@return integer steps that it has
local function add_row(numbers, row, number, rows)
  local start, is_nested = #numbers, depth_of(row) > 1
  if type(row) ~= "table" or (is_nested and not all_have(row, rows.width)) then
    check.fail(
      "row %d of %s is ragged: it must be a list of numbers, or of steps that each have %d",
      number,
      rows.name,
      rows.width
    )
  end
  local count, most = rawlen(row) * (is_nested and rows.width or 1), rows.steps * rows.width
  if count == 0 or count > most or count % rows.width ~= 0 then
    check.fail(
      "row %d of %s has %d number(s), but the network takes from 1 to %d steps of %d",
      number,
      rows.name,
      count,
      rows.steps,
      rows.width
    )
  end
  for place = 0, count - 1 do
    local value = is_nested and rawget(rawget(row, place // rows.width + 1), place % rows.width + 1)
      or rawget(row, place + 1)
    if type(value) ~= "number" then
      check.fail(
        "row %d, column %d of %s is %s, not a number",
        number,
        place + 1,
        rows.name,
        core.describe(value)
      )
    end
    numbers[start + place + 1] = value
  end
  for place = count + 1, most do
    numbers[start + place] = rows.fill
  end
  return count // rows.width
end

---A list of steps is one row, though it could be several rows of one step.
---@param state nn.State
---@param x table
---@return nn.Tensor
---@return "flat"|"nested" form
function padding.inputs(state, x)
  local input, numbers = state.program.operations[1], {}
  local rows = {
    name = "the inputs",
    steps = input.shape[1],
    width = input.shape[2] or 1,
    fill = input.tokens and 0 or NAN,
  }
  local is_single = depth_of(x) == 1
    or (depth_of(x) == 2 and not input.tokens and rows.steps > 1 and all_have(x, rows.width))
  for number = 1, is_single and 1 or rawlen(x) do
    add_row(numbers, is_single and x or rawget(x, number), number, rows)
  end
  return core.tensor(numbers):reshape(-1, state.inputs), is_single and "flat" or "nested"
end

---@param state nn.State
---@param x nn.Tensor
---@param row integer
---@return integer steps up to the last that is no padding
local function length_of(state, x, row)
  local input = state.program.operations[1]
  for step = input.shape[1], 2, -1 do
    local first = x:get(row, (step - 1) * (input.shape[2] or 1) + 1)
    if first == first and not (input.tokens and first == 0) then return step end
  end
  return 1
end

---Targets for each step may end where their inputs do. Full ones stay as they are.
---@param state nn.State
---@param y table
---@param x nn.Tensor
---@return nn.Rows
---@return "flat" form
function padding.targets(state, y, x)
  local count, channels, numbers, is_short = x:shape(), state.outputs // state.steps, {}, false
  local is_single = count == 1
    and not (depth_of(y) > 1 and rawlen(y) == 1 and rawlen(y[1]) ~= channels or depth_of(y) == 3)
  local list = is_single and { y } or y
  if depth_of(list) < 2 or rawlen(list) ~= count then return y, "flat" end
  local first = rawget(list, 1)
  local are_classes = require("nnlua.model.labels").predicted(state)
    and depth_of(first) == 1
    and (rawlen(first) == state.steps or rawlen(first) == length_of(state, x, 1))
  local rows =
    { name = "the targets", steps = state.steps, width = are_classes and 1 or channels, fill = 0 }
  for row = 1, count do
    is_short = is_short or length_of(state, x, row) < state.steps
  end
  if not is_short then return y, "flat" end
  for row = 1, count do
    local length = add_row(numbers, rawget(list, row), row, rows)
    if length < state.steps and length ~= length_of(state, x, row) then
      check.fail(
        "row %d has %d steps of inputs, but %d of targets",
        row,
        length_of(state, x, row),
        length
      )
    end
  end
  return core.tensor(numbers):reshape(count, -1), "flat"
end

return padding
