-- Figures of how well a network does: ROC curves, predicted against actual, and importance.

local charts = require "nnlua.plot.charts"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local evaluate = require "nnlua.train.evaluate"
local examples = require "nnlua.train.examples"
local new_figure = require("nnlua.plot.figure").new
local text = require "nnlua.support.text"

local scores = {}

local MOST_SERIES, MOST_BARS = 16, 25
local RULES = charts.AXIS_RULES

---@param low number
---@param high number
---@param label string
---@param color integer
---@return nn.Series
local function diagonal(low, high, label, color)
  local ends = core.tensor { low, high }
  return { x = ends, y = ends, label = label, color = color, is_line = true, is_dashed = true }
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param given any
---@return nn.Figure
function scores.roc(net, x, y, given)
  y, given = examples.arguments(x, y, given)
  local defaults =
    { title = "ROC curve", xlabel = "false positive rate", ylabel = "true positive rate" }
  local options, series = check.options(given, "nn.plot.roc", RULES, defaults), {}
  local set = examples.read(net, x, y, { strictness = "finite" })
  local names = require("nnlua.model.predict").outcomes(core.state(net))
    or check.fail("a ROC curve needs classes: for amounts there is nn.plot.predictions")
  if #names > MOST_SERIES then
    check.fail("this plot can tell %d classes apart, not %d", MOST_SERIES, #names)
  end
  for name, ranking, curve in evaluate.rankings(net, set, net:forward(set.x)) do
    series[#series + 1] = ranking.auc == ranking.auc
        and {
          x = curve:columns(1):transpose(),
          y = curve:columns(2):transpose(),
          label = ("%s, AUC %s"):format(text.of(name), text.format("%.3f", ranking.auc)),
          color = #series + 1,
          is_line = true,
        }
      or nil
  end
  if not series[1] then check.fail("a ROC curve needs rows of at least two classes") end
  series[#series + 1] = diagonal(0, 1, "guessing", #series + 1)
  return new_figure(charts.describe(series, options, 0.02))
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param given any
---@return nn.Figure
function scores.predictions(net, x, y, given)
  y, given = examples.arguments(x, y, given)
  local defaults = { title = "Predicted against actual", xlabel = "actual", ylabel = "predicted" }
  local options, series = check.options(given, "nn.plot.predictions", RULES, defaults), {}
  local set, state = examples.read(net, x, y, { strictness = "finite" }), core.state(net)
  if set.classes or require("nnlua.model.predict").outcomes(state) then
    check.fail("this plot needs amounts: for classes there are nn.plot.roc and nn.plot.confusion")
  end
  if select(2, set.y:shape()) ~= state.outputs or state.outputs > MOST_SERIES then
    check.fail("this plot needs a target for each output, and at most %d of them", MOST_SERIES)
  end
  local outputs, names = net:forward(set.x), state.scaling and state.scaling.targets or {}
  for place = 1, state.outputs do
    series[place] = {
      x = set.y:columns(place):transpose(),
      y = outputs:columns(place):transpose(),
      label = names[place] or ("output " .. place),
      color = place,
    }
  end
  local low, high = core.bounds(set.y)
  series[#series + 1] = diagonal(low, high, "exactly right", #series + 1)
  return new_figure(charts.describe(series, options))
end

---@class nn.Bars: nn.Description
---@field names string[]
---@field values number[]
---@field lowest number at most 0
---@field range number from there to the highest, and above 0

---@param importance nn.Importance
---@param given? table
---@return nn.Figure
function scores.importance(importance, given)
  require("nnlua.inspect.importance").check(importance)
  local title = "Rise in loss when a column is shuffled"
    .. (#importance > MOST_BARS and (" (first %d)"):format(MOST_BARS) or "")
  local bars = check.options(
    given,
    "nn.plot.importance",
    { title = check.string },
    { title = title }
  )
  bars.kind, bars.names, bars.values = "bars", {}, {}
  for place = 1, math.min(#importance, MOST_BARS) do
    bars.names[place], bars.values[place] =
      text.shorten(text.plain(importance[place]), 24),
      math.min(importance[importance[place]], 1e300)
  end
  bars.lowest = math.min(0, table.unpack(bars.values))
  bars.range = math.max(math.max(0, table.unpack(bars.values)) - bars.lowest, 1e-300)
  return new_figure(bars)
end

return scores
