-- net:loss and net:evaluate.

local catalog = require "nnlua.model.catalog"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local tables = require "nnlua.support.tables"

local evaluate = {}

local Report = { __name = "report" }

function Report:__tostring() return require "nnlua.inspect.report"(self) end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return number
function evaluate.loss(net, x, y, name)
  y, name = examples.arguments(x, y, name)
  local loss = name ~= nil and catalog.loss(name) or nil
  local set = examples.read(net, x, y, { strictness = "shapes", loss = loss })
  return core.mean_loss(set.net, set.x, set.y, set.loss)
end

---@param part number
---@param whole number
---@return number
local function share(part, whole) return whole > 0 and part / whole or 0.0 end

---Past this, the rows of a confusion matrix store only the counts that are not zero, and there is no AUC.
local MOST_FILLED_CLASSES = 100

---@param classes nn.Label[]
---@return fun(): table<nn.Label, integer>
local function empty_rows(classes)
  local zeros = {}
  for _, label in ipairs(classes) do
    zeros[label] = 0
  end
  if #classes <= MOST_FILLED_CLASSES then
    return function() return tables.merged(zeros) end
  end
  local Sparse = { __index = zeros }
  function Sparse.__pairs(row)
    return function(_, previous)
      local label = next(zeros, previous)
      return label, row[label]
    end
  end
  return function() return setmetatable({}, Sparse) end
end

---Each row's class, or each step's, with NaN where there is none.
---@param state nn.State
---@param set nn.Examples
---@return nn.Tensor
local function actual_classes(state, set)
  local width = state.outputs // state.steps
  local are_shares = select(2, set.y:shape()) == state.outputs
  if are_shares and state.steps == 1 then return (core.classes_of(set.y)) end
  local classes = core
    .tensor(are_shares and core.classes_of(set.y:reshape(-1, width)) or set.y, "float64")
    :reshape(-1, 1)
  core.blank(classes, 1, { [0] = true })
  if not state.program.keeps_steps then return classes end
  local firsts = core.tensor(set.x:reshape(set.rows * state.steps, -1):columns(1), "float64")
  if state.program.operations[1].tokens then core.blank(firsts, 1, { [0] = true }) end
  return classes + firsts * 0 -- NaN at padding
end

---Goes through the outcomes, each against all the rest. Of two classes, that is only the second.
---@param net nn.Network
---@param set nn.Examples
---@param outputs nn.Tensor
---@return fun(): nn.Label?, nn.Ranking?, nn.Tensor? curve
function evaluate.rankings(net, set, outputs)
  local state = core.state(net)
  local names, classes =
    set.classes or state.scaling.targets, set.classes and actual_classes(state, set)
  local done, width = classes and #names == 2 and 1 or 0, state.outputs // state.steps
  outputs = state.steps > 1 and outputs:reshape(-1, width) or outputs
  return function()
    if done == #names then return end
    done = done + 1
    if classes then
      return names[done], core.rank(outputs, math.min(done, width), classes, 1, done)
    end
    return names[done], core.rank(outputs, done, set.y, done, 1, state.threshold)
  end
end

---@param numbers number[]
---@return number? of those that are not NaN
local function mean_of(numbers)
  local total, count = 0, 0
  for _, number in ipairs(numbers) do
    if number == number then
      total, count = total + number, count + 1
    end
  end
  return count > 0 and total / count or nil
end

---@param part number a share of the rows
---@return number its term of the entropy
local function surprise(part) return part > 0 and -part * math.log(part) or 0 end

---@param net nn.Network
---@param set nn.Examples
---@return table
local function multi_label(net, set)
  local names, right, guessed, entropy, areas =
    tables.merged(core.state(net).scaling.targets), 0, 0, 0, {}
  local report = { targets = names, precision = {}, recall = {}, f1 = {}, support = {}, aucs = {} }
  for name, ranking in evaluate.rankings(net, set, net:forward(set.x)) do
    local hits, positives, alarms =
      ranking.hits, ranking.positives, ranking.hits + ranking.false_alarms
    report.precision[name], report.recall[name] = share(hits, alarms), share(hits, positives)
    report.f1[name], report.support[name] =
      share(2 * hits, alarms + positives), math.tointeger(positives)
    report.aucs[name], areas[#areas + 1] = mean_of { ranking.auc }, ranking.auc
    right = right + set.rows - positives + hits - ranking.false_alarms
    guessed = guessed + math.max(positives, set.rows - positives)
    entropy = entropy + surprise(positives / set.rows) + surprise(1 - positives / set.rows)
  end
  report.loss, report.auc = core.mean_loss(net, set.x, set.y), mean_of(areas)
  report.accuracy = right / set.rows / #names
  report.baseline = { accuracy = guessed / set.rows / #names, loss = entropy / #names }
  return report
end

---@param net nn.Network
---@param set nn.Examples
---@return table
local function classification(net, set)
  local classes, areas = assert(set.classes), {}
  local cells, loss, outputs = core.classify(
    net,
    set.x,
    set.y,
    nil,
    core.state(net).threshold,
    #classes <= MOST_FILLED_CLASSES and not core.state(net).vocabulary
  )
  if outputs then
    for _, ranking in evaluate.rankings(net, set, outputs) do
      areas[#areas + 1] = ranking.auc
    end
  end
  local confusion, support, guesses, empty_row = {}, {}, {}, empty_rows(classes)
  for _, label in ipairs(classes) do
    confusion[label], support[label], guesses[label] = empty_row(), 0, 0
  end
  for _, cell in ipairs(cells:totable()) do
    local actual, predicted, count = classes[cell[1]], classes[cell[2]], math.tointeger(cell[3])
    if count > 0 then
      confusion[actual][predicted] = count
      support[actual], guesses[predicted] = support[actual] + count, guesses[predicted] + count
    end
  end
  local precision, recall, f1, right, all = {}, {}, {}, 0, 0
  for _, label in ipairs(classes) do
    local hits = confusion[label][label]
    precision[label], recall[label] = share(hits, guesses[label]), share(hits, support[label])
    f1[label], right = share(2 * hits, guesses[label] + support[label]), right + hits
    all = all + support[label]
  end
  local baseline = { accuracy = 0.0, loss = 0.0 }
  for _, label in ipairs(classes) do
    local part = share(support[label], all)
    baseline.accuracy, baseline.loss =
      math.max(baseline.accuracy, part), baseline.loss + surprise(part)
  end
  return {
    loss = loss,
    auc = mean_of(areas),
    baseline = baseline,
    accuracy = share(right, all),
    classes = classes,
    confusion = confusion,
    precision = precision,
    recall = recall,
    f1 = f1,
    support = support,
  }
end

---With several outputs, each score covers them all, and R² is the mean of theirs.
---@param net nn.Network
---@param set nn.Examples
---@return table
local function regression(net, set)
  local errors, loss = core.regress(net, set.x, set.y)
  local squared, absolute, r2, spreads, count, outputs = 0, 0, 0, 0, 0, 0
  for _, sums in ipairs(errors:totable()) do
    local squared_error, absolute_error, _, spread, rows = table.unpack(sums)
    squared, absolute, spreads =
      squared + squared_error, absolute + absolute_error, spreads + spread
    if rows > 0 then -- a step may be padding in every row
      count, outputs = count + rows, outputs + 1
      r2 = r2 + (spread > 0 and 1 - squared_error / spread or squared_error == 0 and 1 or 0)
    end
  end
  local baseline, plan = { rmse = math.sqrt(spreads / count) }, set.data and set.data.series
  if plan then
    local misses = require("nnlua.data.windows").last_values(set.x, plan)
      - core.tensor(set.y, set.x:dtype())
    baseline = { rmse = math.sqrt((misses ^ 2):mean()), mae = misses:abs():mean(), repeats = true }
  end
  return {
    loss = loss,
    rmse = math.sqrt(squared / count),
    mae = absolute / count,
    r2 = r2 / outputs,
    baseline = baseline,
  }
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@return nn.Report
function evaluate.evaluate(net, x, y)
  local set = examples.read(net, x, y, { strictness = "finite" })
  local scaling = core.state(net).scaling
  local report = (
    set.classes and classification
    or scaling and scaling.answers and multi_label
    or regression
  )(net, set)
  report.threshold = core.state(net).threshold
  report.rows, report.without_target = set.rows, set.without_target
  return setmetatable(report, Report)
end

return evaluate
