-- net:predict and its relatives: answers in the user's own terms.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local tables = require "nnlua.support.tables"

local predict = {}

local NAN = 0 / 0

---@param net nn.Network
---@param x any
---@return nn.Tensor outputs
---@return boolean is_single
local function outputs_for(net, x)
  local state = core.state(net)
  if core.is_tensor(x) then return net:forward(x), x:shape() == 1 end
  if type(x) == "string" and state.vocabulary then
    check.fail("for the text that follows some text, use net:generate")
  end
  local are_paths = #state.input_shape == 3
    and type(x) == "table"
    and type(rawget(x, 1)) == "string"
  if type(x) == "string" or are_paths then
    local paths = are_paths and check.list_of(check.string)(x, "the paths") or { x }
    return net:forward(require("nnlua.data.images").for_network(paths, state)), not are_paths
  end
  local rows, is_single = core.inputs(net, x)
  return net:forward(rows), is_single
end

---@param list any[]
---@param steps integer
---@return any[] with a list for each example, if it has several steps
local function by_example(list, steps)
  if steps == 1 then return list end
  local lists = {}
  for first = 1, #list, steps do
    lists[#lists + 1] = table.move(list, first, first + steps - 1, 1, {})
  end
  return lists
end

---@param column nn.Tensor
---@param map? table
---@return any[]
local function list_of(column, map)
  return core.column_list(column, { { 1, map } }, 1, (column:shape()))
end

---@param state nn.State
---@param outputs nn.Tensor
---@param choices integer that each example makes
---@return nn.Tensor classes
---@return number[] probabilities of those
local function choose(state, outputs, choices)
  local rows = choices > 1 and outputs:reshape(outputs:shape() * choices, -1) or outputs
  local classes, probabilities = core.classes_of(rows, state.threshold)
  local row = core.find_cell(probabilities, 1, NAN)
  if row then
    check.fail(
      "the outputs for row %d are NaN, so it has no class: look for NaN or infinity in its inputs",
      (row - 1) // choices + 1
    )
  end
  return classes, by_example(list_of(probabilities), choices)
end

---@param state nn.State
---@param outputs nn.Tensor
---@return any[] answers
---@return any[]? probabilities
function predict.answers(state, outputs)
  local names, answers = labels.predicted(state), state.scaling and state.scaling.answers
  if names then
    local classes, probabilities = choose(state, outputs, state.steps)
    return by_example(list_of(classes, names), state.steps), probabilities
  elseif answers then
    local classes, probabilities = choose(state, outputs, #answers)
    local list = list_of(classes)
    for i, class in ipairs(list) do
      list[i] = answers[(i - 1) % #answers + 1][class]
    end
    return by_example(list, #answers), probabilities
  end
  return state.outputs == 1 and list_of(outputs) or outputs:totable()
end

---@param net nn.Network
---@param x any
---@return any
---@return any
function predict.predict(net, x)
  local outputs, is_single = outputs_for(net, x)
  local answers, probabilities = predict.answers(core.state(net), outputs)
  if is_single then
    answers, probabilities = answers[1], probabilities and probabilities[1]
  end
  if probabilities then return answers, probabilities end
  return answers
end

---What a network gives probabilities of: its classes, or the targets of a multi-label task.
---@param state nn.State
---@return nn.Label[]?
function predict.outcomes(state)
  return labels.predicted(state)
    or state.scaling and state.scaling.answers and state.scaling.targets
end

---@param state nn.State
---@param outputs nn.Tensor
---@return nn.Tensor with a column for each outcome, and a row for each step
function predict.by_outcome(state, outputs)
  local rows = outputs:reshape(-1, state.outputs // state.steps)
  if state.outputs > 1 then return rows end
  return core.concat({ 1 - rows, rows }, 2)
end

---@param net nn.Network
---@param x any
---@return table
function predict.probabilities(net, x)
  local state = core.state(net)
  local names = predict.outcomes(state)
    or check.fail("this network gives amounts, not classes, so it has no probabilities")
  local outputs, is_single = outputs_for(net, x)
  local list = tables.map(predict.by_outcome(state, outputs):totable(), function(row)
    local by_name = {}
    for place, name in ipairs(names) do
      by_name[name] = row[place]
    end
    return by_name
  end)
  list = by_example(list, state.steps)
  return is_single and list[1] or list
end

---@param net nn.Network
---@param threshold number
---@return nn.Network
function predict.set_threshold(net, threshold)
  local state = core.state(net)
  local names = labels.predicted(state)
  if not predict.outcomes(state) or (names and (#names > 2 or state.steps > 1)) then
    check.fail(
      "a threshold needs two classes or a multi-label task, but this network %s",
      names and "chooses among more" or "gives amounts"
    )
  end
  state.threshold = check.probability(threshold, "the threshold") + 0.0
  return net
end

return predict
