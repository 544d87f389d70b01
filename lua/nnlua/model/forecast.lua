-- net:forecast

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local text = require "nnlua.support.text"
local windows = require "nnlua.data.windows"

local forecast = {}

---Past the rows that it learned to look ahead, its own forecasts are its inputs.
---@param net nn.Network
---@param data nn.Dataset
---@param steps? integer
---@return number[]|number[][] values
---@return number[]? dates
function forecast.forecast(net, data, steps)
  local plan = core.state(net).series
  if not plan or plan.targets == 0 then
    return check.fail("forecast needs a network that has learned amounts from data:windows")
  end
  steps = check.whole(1, 1 << 24)(steps or plan.ahead, "the number of steps")
  if dataset.check(data).source then
    data = dataset.take(data.source, nil, 1, data.parts[3]:max())
  end
  local series = windows.series(data, plan.gaps)
  windows.check_channels(series.channels, plan)
  if #data < plan.past then
    check.fail("the network looks back %d rows, but the data has %d", plan.past, #data)
  end
  if steps > plan.ahead and #plan.channels > plan.targets then
    check.fail(
      "past %s, a forecast would need the future of %s too: train with ahead = %d, or without those columns",
      text.count(plan.ahead, "step"),
      text.list(table.move(plan.channels, 1, #plan.channels - plan.targets, 1, {})),
      steps
    )
  end
  local window, values, dates = series.rows:rows(#data - plan.past + 1, #data), {}, {}
  while #values < steps do
    local rows = core.tensor(net:forward(window:reshape(1, -1)), "float64"):reshape(plan.ahead, -1)
    for _, row in ipairs(rows:rows(1, math.min(plan.ahead, steps - #values)):totable()) do
      values[#values + 1] = plan.targets == 1 and row[1] or row
      dates[#values] = series.rhythm
        and series.rhythm(dates[#values - 1] or assert(series.last_date))
    end
    if #values < steps then
      window = core.concat({ window, rows }, 1):rows(plan.ahead + 1, plan.ahead + plan.past)
    end
  end
  return values, series.rhythm and dates
end

return forecast
