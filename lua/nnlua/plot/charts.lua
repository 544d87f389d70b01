-- Figures with two axes: lines, scatter plots, loss curves and activations.

local axis = require "nnlua.plot.axis"
local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local tables = require "nnlua.support.tables"

local charts = {}

---@class nn.Series
---@field x? nn.Tensor without it, the points are numbered from 1
---@field y nn.Tensor
---@field label? string
---@field color integer a number in the palette, which also chooses the marker
---@field is_line? boolean
---@field is_dashed? boolean
---@field size? number times the usual, of its markers or its line

---@class nn.Chart: nn.Description
---@field series nn.Series[]
---@field across nn.Axis
---@field up nn.Axis
---@field field? nn.Field a background

---@param value any a number, or a date as text
---@param name string
---@return any
local function number_or_date(value, name)
  if type(value) ~= "string" then return value end
  return core.parse_date(value, "date")
    or check.fail(
      '%s must be a number, or a date such as "2024-03-31", not %s',
      name,
      core.describe(value)
    )
end

---@type nn.Rule
local function limits(given, name)
  local pair = check.list_of(check.finite)(
    check.list_of(number_or_date)(check.list(given, name, 2), name),
    name
  )
  return pair[1] < pair[2] and pair or check.fail("%s must go from low to high", name)
end

-- What every figure with two axes takes, and what those of the user's own series add.
charts.AXIS_RULES = {
  title = check.string,
  xlabel = check.string,
  ylabel = check.string,
  xlim = limits,
  ylim = limits,
}
charts.RULES = tables.merged(
  charts.AXIS_RULES,
  { labels = check.list, log = check.boolean, dates = check.boolean }
)

---Takes a last argument off the list if it is a table of options.
---@param arguments any[]
---@param owner string
---@param defaults? table
---@return table
local function pop_options(arguments, owner, defaults)
  local last = arguments[#arguments]
  local is_options = #arguments > 1
    and type(last) == "table"
    and rawlen(last) == 0
    and not (last.y or last.loss or last.forward)
  return check.options(is_options and table.remove(arguments) or nil, owner, charts.RULES, defaults)
end

---@param options table
---@param count integer of the things to label
local function check_labels(options, count)
  if options.labels and #options.labels > count then
    check.fail("there are %d labels, but only %d to label", #options.labels, count)
  end
end

---@param xs nn.Tensor[]
---@param ys nn.Tensor[]
---@param options table
local function check_axes(xs, ys, options)
  local highest = -math.huge
  for i, y in ipairs((options.log or options.dates) and ys or {}) do
    local first, last = core.bounds(xs[i])
    if options.dates and math.max(-first, last) >= axis.MOST_DAYS then
      check.fail(
        "dates are days since 1970, and %g is too many: divide seconds by 86400",
        math.max(-first, last)
      )
    end
    highest = math.max(highest, (select(2, core.bounds(y))))
  end
  if options.log and highest < 0 and highest > -math.huge then
    check.fail("a log axis needs numbers above 0, and these are all below")
  end
end

---@param series nn.Series[]
---@param options table
---@param margin? number
---@return table
function charts.describe(series, options, margin)
  local xs, ys, has_points, is_whole = {}, {}, false, true
  for i, each in ipairs(series) do
    local _, count = each.y:shape()
    xs[i], ys[i] = each.x or core.tensor { 1, count }, each.y
    has_points, is_whole = has_points or not each.is_line, is_whole and not each.x
  end
  check_axes(xs, ys, options)
  return {
    kind = "chart",
    title = options.title,
    series = series,
    across = axis.around(xs, {
      label = options.xlabel,
      is_whole = is_whole,
      has_dates = options.dates,
      limits = options.xlim,
    }, margin or has_points and 0.04 or 0),
    up = axis.around(
      ys,
      { label = options.ylabel, is_log = options.log, limits = options.ylim },
      margin or 0.04
    ),
  }
end

---@param values any a list, or a tensor of one row or one column
---@return nn.Tensor one row of its own
local function as_row(values)
  if type(values) == "table" and next(values) == nil then return core.tensor { 0 / 0 } end
  if type(values) == "table" and (#values < 1000 or next(values, #values)) then
    check.list(values, "a series")
  end
  local tensor = core.tensor(values)
  local rows, columns = tensor:shape()
  if rows > 1 and columns > 1 then
    check.fail("a series is one list of numbers, not %d x %d", rows, columns)
  end
  return rows == 1 and tensor or core.slice(tensor, 1, 1, rows)
end

local SERIES_RULES = {
  x = function(given, name)
    return as_row(
      type(given) == "table"
          and type(given[1]) == "string"
          and check.list_of(number_or_date)(given, name)
        or given
    )
  end,
  y = as_row,
  label = check.string,
  style = check.one_of { "line", "dashed", "points" },
  size = check.number("from 0.1 to 10", function(size) return size >= 0.1 and size <= 10 end),
}

---@param owner string
---@param is_line boolean
---@param ... any
---@return nn.Figure
local function plot_series(owner, is_line, ...)
  local arguments, series = { ... }, {}
  local options = pop_options(arguments, owner)
  if type(arguments[1]) ~= "table" or arguments[1].y == nil then
    if #arguments < 1 or #arguments > 2 then
      check.fail("%s takes y, or x and y, or tables such as {x = , y = , label = }", owner)
    end
    arguments = { { x = arguments[2] and arguments[1], y = arguments[#arguments] } }
  end
  check_labels(options, #arguments)
  for i, given in ipairs(check.list(arguments, "the series")) do
    local each = check.options(
      given,
      "series " .. i,
      SERIES_RULES,
      { color = i, is_line = is_line, label = options.labels and options.labels[i] }
    )
    if not each.y then check.fail("series %d has no y", i) end
    if each.style then
      each.is_line, each.is_dashed = each.style ~= "points", each.style == "dashed"
    end
    if options.dates == nil and type(given.x) == "table" and type(given.x[1]) == "string" then
      options.dates = true
    end
    local count, x_count = select(2, each.y:shape()), each.x and select(2, each.x:shape())
    if x_count and x_count ~= count then
      check.fail("series %d has %d values of x, but %d of y", i, x_count, count)
    end
    each.label, series[i] = each.label or arguments[2] and "series " .. i, each
  end
  return new_figure(charts.describe(series, options))
end

---@param ... any
---@return nn.Figure
function charts.line(...) return plot_series("nn.plot.line", true, ...) end

---@param ... any
---@return nn.Figure
function charts.scatter(...)
  if check.is_dataset((...)) then
    core.check_arguments("nn.plot.scatter of a data set", 2, ...)
    return require("nnlua.plot.boundary").scatter(...)
  end
  return plot_series("nn.plot.scatter", false, ...)
end

---@param ... any
---@return nn.Figure
function charts.loss(...)
  local histories, series = { ... }, {}
  if type(histories[1]) == "table" and rawget(histories[1], "evaluations") then
    return charts.evolution(...)
  end
  local options = pop_options(histories, "nn.plot.loss", { title = "Loss", xlabel = "epoch" })
  local named = histories[1]
  if #histories == 1 and type(named) == "table" and not named.loss then
    local names = tables.names(named)
    histories = not names[1] and check.list(named, "the histories") or {}
    for i, name in ipairs(names) do
      histories[i] = named[name]
    end
    if names[1] and (named[1] or options.labels) then
      check.fail("give the histories either all by name, or as a list with labels")
    end
    options.labels = options.labels or names
  end
  check_labels(options, #histories)
  for i = 1, math.max(#histories, 1) do
    local history = histories[i]
    if type(history) ~= "table" or type(history.loss) ~= "table" then
      check.fail("nn.plot.loss takes what fit returns, not %s", core.describe(history))
    end
    local name = options.labels and options.labels[i] or histories[2] and "run " .. i or nil
    table.insert(series, {
      y = as_row(history.loss),
      label = name or history.val_loss and "training",
      color = i,
      is_line = true,
    })
    if history.val_loss then
      local label = name and tostring(name) .. ", validation" or "validation"
      table.insert(series, {
        y = as_row(history.val_loss),
        label = label,
        color = histories[2] and i or 2,
        is_line = true,
        is_dashed = true,
      })
    end
  end
  if options.log == nil then
    local plain = charts.describe(series, {}, 0).up
    options.log = plain.low > 0 and plain.high > 30 * plain.low
  end
  return new_figure(charts.describe(series, options))
end

---@param histories nn.SearchHistory|table<string, nn.SearchHistory>
---@param given? table
---@return nn.Figure
function charts.evolution(histories, given)
  local rules, series = tables.merged(charts.AXIS_RULES, { log = check.boolean }), {}
  local options =
    check.options(given, "nn.plot.evolution", rules, { title = "Score", xlabel = "generation" })
  local function add(history, field, label)
    if type(history) ~= "table" or type(history[field]) ~= "table" then
      check.fail(
        "nn.plot.evolution takes a search's history, or several by name, not %s",
        core.describe(history)
      )
    end
    series[#series + 1] =
      { y = as_row(history[field]), label = label, color = #series + 1, is_line = true }
  end
  local names = type(histories) == "table" and not histories.best and tables.names(histories) or {}
  for _, name in ipairs(names) do
    add(histories[name], "best", name)
  end
  for _, field in ipairs(names[1] and {} or { "best", "mean" }) do
    add(histories, field, field)
  end
  return new_figure(charts.describe(series, options))
end

---@param activation nn.CatalogRow
---@param sums nn.Tensor
---@return nn.Tensor outputs
---@return nn.Tensor slopes
local function curves_of(activation, sums)
  if activation[1] then return sums:map(activation[1]), sums:map(activation[2]) end
  local net = require("nnlua.model.network").network {
    1,
    activation.f or activation.call,
    dtype = "float64",
    seed = 0,
  }
  local column = sums:transpose()
  return net:forward(column):transpose(), net:input_gradient(column, column * 0 + 1):transpose()
end

---@param ... any
---@return nn.Figure
function charts.activation(...)
  local given, series = { ... }, {}
  local options =
    pop_options(given, "nn.plot.activation", { title = "Activation and slope", xlabel = "sum" })
  check_labels(options, #given)
  local low, high = table.unpack(options.xlim or { -4, 4 })
  local sums = core.grid({ low = low, high = high }, {}, 640, 1):transpose():row(1)
  for i = 1, math.max(#given, 1) do
    local activation = catalog.activation(given[i])
    local name = activation.name
    if activation == catalog.rows.activation.softmax then
      activation, name = catalog.rows.activation.sigmoid, "softmax (against a sum of 0)"
    end
    local outputs, slopes = curves_of(activation, sums)
    table.insert(series, {
      x = sums,
      y = outputs,
      label = options.labels and options.labels[i] or name,
      color = i,
      is_line = true,
    })
    table.insert(series, {
      x = sums,
      y = slopes,
      label = "its slope",
      color = given[2] and i or 2,
      is_line = true,
      is_dashed = true,
    })
  end
  return new_figure(charts.describe(series, options, 0.02))
end

return charts
