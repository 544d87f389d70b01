-- A confusion matrix as a figure.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local confusion = {}

---@class nn.Matrix: nn.Description
---@field names string[]
---@field count fun(actual: integer, predicted: integer): integer
---@field highest integer of the counts
---@field totals integer[] by actual class
---@field mistakes integer[] by actual class

---The classes to show when there is room for only so many, and a line that says so.
---@param matrix nn.Matrix
---@param most integer
---@return integer[]
---@return string?
function confusion.choose(matrix, most)
  local order = table.move(tables.ranking(matrix.mistakes, #matrix.names), 1, most, 1, {})
  table.sort(order)
  return order,
    #matrix.names > most and ("the %d of %d classes with most mistakes"):format(most, #matrix.names)
      or nil
end

---@param report nn.Report
---@param given? table
---@return nn.Figure
function confusion.confusion(report, given)
  if type(report) == "table" and rawget(report, "rmse") then
    check.fail("this report is of amounts, which have no confusion matrix: see nn.plot.predictions")
  end
  if type(report) ~= "table" or not (report.confusion and report.classes and report.accuracy) then
    check.fail(
      "nn.plot.confusion takes what evaluate returns for classes, not %s",
      core.describe(report)
    )
  end
  local title = ("Confusion, accuracy %s%%"):format(text.format("%.1f", 100 * report.accuracy))
  local matrix = check.options(
    given,
    "nn.plot.confusion",
    { title = check.string },
    { title = title }
  )
  matrix.kind, matrix.names, matrix.totals, matrix.mistakes = "matrix", {}, {}, {}
  local classes, counts = assert(report.classes), assert(report.confusion)
  function matrix.count(actual, predicted) return counts[classes[actual]][classes[predicted]] end
  matrix.highest = 0
  for row, actual in ipairs(classes) do
    for _, count in next, counts[actual] do
      matrix.highest = math.max(matrix.highest, count)
    end
    matrix.names[row], matrix.totals[row] = text.of(actual), report.support[actual]
    matrix.mistakes[row] = report.support[actual] - report.confusion[actual][actual]
  end
  return new_figure(matrix)
end

return confusion
