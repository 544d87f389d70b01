-- Turns what a user gives, inputs with targets or a data set, into checked tensors.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"

local examples = {}

---@class nn.Examples
---@field net nn.Network to score them with: see states.with_loss
---@field loss any for the core
---@field x nn.Tensor
---@field y nn.Tensor a row for each output, or one class number
---@field rows integer
---@field without_target? integer rows of a data set that were left out
---@field scale number the largest size among the numbers
---@field data? nn.Dataset that they came from
---@field labels? nn.Labels
---@field classes? nn.Label[] if the network is a classifier

---@class nn.Reading
---@field strictness "shapes"|"finite"|"reachable"
---@field loss? nn.CatalogRow other than the network's own
---@field labels? nn.Labels other than the network's own

---@param given any
local function fail_for_targets(given)
  check.fail(
    "a data set has its own targets, so there is no use for %s after it",
    core.describe(given)
  )
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param reading nn.Reading
---@return nn.Examples
function examples.read(net, x, y, reading)
  local state = core.state(net)
  local known = reading.labels or state.labels
  local lookup ---@type table|boolean|nil
  local data = check.is_dataset(x) and x --[[@as nn.Dataset]] or nil
  local all_rows = data and #data
  if data then
    if y ~= nil then fail_for_targets(y) end
    x, y, known = require("nnlua.data.tensors").for_network(data, state, known)
    if data.vocabulary then require("nnlua.data.text").check_causal(net) end
    lookup = known ~= nil
  else
    local first = type(y) ~= "table" and 0 or rawget(y, 1)
    if not known and (type(first) == "string" or type(first) == "boolean") then
      if tonumber(first) then
        check.fail('the target in row 1 is the text "%s": use tonumber', first)
      end
      known = labels.for_outputs(labels.among(y), state.outputs)
    end
    lookup = known and known.targets
  end
  if known and state.steps > 1 then
    check.fail(
      "labels need one class for each row, but the outputs have %d steps: give class numbers",
      state.steps
    )
  end
  local scorer, loss = states.with_loss(net, reading.loss)
  local inputs, targets, scale = core.examples(scorer, x, y, loss, reading.strictness, lookup)
  local _, width = targets:shape()
  return {
    net = scorer,
    loss = loss,
    x = inputs,
    y = targets,
    rows = (inputs:shape()),
    without_target = all_rows and all_rows > inputs:shape() and all_rows - inputs:shape() or nil,
    scale = scale,
    data = data,
    labels = known,
    classes = (width == state.steps or width == state.outputs)
        and labels.predicted(state, known, reading.loss)
      or nil,
  }
end

---@param all nn.Examples
---@param order? nn.Tensor
---@param first integer
---@param count integer
---@return nn.Examples
function examples.take(all, order, first, count)
  local x, y = core.take(all.x, order, first, count), core.take(all.y, order, first, count)
  return tables.merged(all, { x = x, y = y, rows = count })
end

---Each row's class, from 1.
---@param net nn.Network
---@param set nn.Examples
---@return nn.Tensor
function examples.classes(net, set)
  local _, columns = set.y:shape()
  return columns < core.state(net).outputs and set.y or (core.classes_of(set.y))
end

---Sorts the last arguments of a call that takes (x, y, last) or (dataset, last).
---@param x any
---@param y any
---@param last any
---@return any y
---@return any last
function examples.arguments(x, y, last)
  if y == nil or not check.is_dataset(x) then return y, last end
  if last ~= nil then fail_for_targets(y) end
  return nil, y
end

return examples
