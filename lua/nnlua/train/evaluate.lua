-- net:loss and net:evaluate.

local catalog = require "nnlua.model.catalog"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local tables = require "nnlua.support.tables"

local evaluate = {}

local Report = { __name = "report" }

function Report:__tostring() return require("nnlua.inspect.show").report(self) end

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

---Past this, the rows of a confusion matrix store only the counts that are not zero.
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

---@param net nn.Network
---@param set nn.Examples
---@return table
local function classification(net, set)
  local cells, loss = core.classify(net, set.x, set.y)
  local classes = assert(set.classes)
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
  return {
    loss = loss,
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
  local outputs = errors:shape()
  local squared, absolute, r2 = 0, 0, 0
  for _, sums in ipairs(errors:totable()) do
    local squared_error, absolute_error, _, spread = table.unpack(sums)
    squared, absolute = squared + squared_error, absolute + absolute_error
    r2 = r2 + (spread > 0 and 1 - squared_error / spread or squared_error == 0 and 1 or 0)
  end
  local count = set.rows * outputs
  return {
    loss = loss,
    rmse = math.sqrt(squared / count),
    mae = absolute / count,
    r2 = r2 / outputs,
  }
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@return nn.Report
function evaluate.evaluate(net, x, y)
  local set = examples.read(net, x, y, { strictness = "finite" })
  local report = (set.classes and classification or regression)(net, set)
  report.rows, report.without_target = set.rows, set.without_target
  return setmetatable(report, Report)
end

return evaluate
