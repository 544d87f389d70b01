-- The `class_weight` option of fit.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local labels = require "nnlua.model.labels"
local text = require "nnlua.support.text"

---@param given table<nn.Label, number>
---@param names nn.Label[]
---@return table<integer, number> by class number
local function given_weights(given, names)
  local numbers, weights = labels.numbers(names), {}
  for label, weight in pairs(given) do
    if not numbers[label] then
      local choices = {}
      for class, name in ipairs(names) do
        choices[class] = text.of(name)
      end
      check.unknown("class in class_weight", label, choices)
    end
    weights[numbers[label]] =
      check.not_negative(weight, "the weight of class " .. core.describe(label))
  end
  return weights
end

---Gives each row's weight. Their mean is 1 over the whole data, rather than over each batch, so
---that they also count in a batch of one class.
---@param net nn.Network
---@param train nn.Examples
---@param given any
---@return nn.Tensor
return function(net, train, given)
  if given ~= "balanced" and type(given) ~= "table" then
    check.fail(
      'class_weight must be "balanced" or a table of weights by class, not %s',
      core.describe(given)
    )
  end
  local names = core.state(net).steps == 1 and train.classes
    or check.fail(
      "class_weight needs a classifier with one class for each row: labels, a softmax, or one output with binary_cross_entropy"
    )
  local classes = examples.classes(net, train)
  local weights = given == "balanced" and {} or given_weights(given, names)
  for class, count in pairs(assert(core.tally(classes, #names))) do
    weights[class] = weights[class] or (given == "balanced" and 1 / count or 1)
  end
  local by_row = core.project(classes, { { 1, weights } })
  if by_row:mean() == 0 then check.fail("class_weight gives every row a weight of 0") end
  return by_row / by_row:mean()
end
