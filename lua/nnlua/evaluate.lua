-- net:loss and net:evaluate.

local catalog = require "nnlua.catalog"
local core = require "nnlua.core"
local examples = require "nnlua.examples"

local evaluate = {}

local Report = { __name = "report" }

function Report:__tostring() return require("nnlua.show").report(self) end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return number
function evaluate.loss(net, x, y, name)
  y, name = examples.arguments(x, y, name)
  local loss = name ~= nil and catalog.loss(name) or nil
  local set = examples.read(net, x, y, { strictness = "shapes", loss = loss })
  return core.mean_loss(net, set.x, set.y, catalog.loss_code(loss))
end

---@param part number
---@param whole number
---@return number
local function share(part, whole) return whole > 0 and part / whole or 0.0 end

---@param net nn.Network
---@param set nn.Examples
---@return nn.Report
local function classification(net, set)
  local counts, loss = core.classify(net, set.x, set.y)
  local classes = assert(set.classes)
  local report = {
    loss = loss,
    rows = set.rows,
    classes = classes,
    confusion = {},
    precision = {},
    recall = {},
    f1 = {},
    support = {},
  }
  local by_prediction, right = counts:transpose(), 0
  for class, label in ipairs(classes) do
    local row, confusion = counts:row(class), {}
    for predicted, count in ipairs(row:totable()[1]) do
      confusion[classes[predicted]] = math.tointeger(count)
    end
    local hits, actual, predicted = confusion[label], row:sum(), by_prediction:row(class):sum()
    report.confusion[label], report.support[label] = confusion, math.tointeger(actual)
    report.precision[label], report.recall[label] = share(hits, predicted), share(hits, actual)
    report.f1[label] = share(2 * hits, predicted + actual)
    right = right + hits
  end
  report.accuracy = right / set.rows
  return report
end

---With several outputs, each score covers them all, and R² is the mean of theirs.
---@param net nn.Network
---@param set nn.Examples
---@return nn.Report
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
    rows = set.rows,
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
  return setmetatable((set.classes and classification or regression)(net, set), Report)
end

return evaluate
