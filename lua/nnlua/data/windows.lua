-- data:windows: each row's targets, with the rows before it as inputs.

local calendar = require "nnlua.data.calendar"
local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local grids = require "nnlua.data.grids"
local tables = require "nnlua.support.tables"
local tensors = require "nnlua.data.tensors"
local text = require "nnlua.support.text"

local windows = {}

---@class nn.WindowPlan
---@field past integer
---@field ahead integer
---@field gaps? boolean whether the dates may have them
---@field channels string[] their names. The targets come last
---@field targets integer how many of those are amounts to forecast

local RULES =
  { past = check.whole(1, 1 << 24), ahead = check.whole(1, 1 << 16), gaps = check.boolean }

---@param column nn.Column
---@return boolean
local function is_date(column) return column.kind:find("^date") ~= nil end

---@param data nn.Dataset
---@return nn.Column[] inputs other than dates and targets
---@return nn.Column[] targets
---@return nn.Column? dates
local function roles_of(data)
  local inputs, dates = {}, nil
  for _, column in ipairs(data.features) do
    inputs[#inputs + 1] = not is_date(column) and column or nil
  end
  for _, column in ipairs(data.columns) do
    dates = dates or is_date(column) and column or nil
  end
  if data.targets[1] then return inputs, data.targets, dates end
  if #inputs ~= 1 then
    check.fail('windows needs a target: name one when you read the data, as in {target = "sales"}')
  end
  return {}, inputs, dates
end

---A column of numbers is one channel, and one of categories has a channel for each.
---@param data nn.Dataset
---@param column nn.Column
---@param parts nn.Tensor[]
---@param names string[]
local function add_channels(data, column, parts, names)
  if column.kind ~= "category" then
    local amounts =
      tensors.amounts(data, { column }, "a value is missing, and a window cannot have gaps")
    parts[#parts + 1], names[#names + 1] = core.tensor(amounts, "float64"), column.name
    return
  end
  local categories = columns.categories(column)
  for _, category in ipairs(categories) do
    local marks = {}
    for _, other in ipairs(categories) do
      marks[other] = other == category and 1 or 0
    end
    parts[#parts + 1] = core.tensor(
      core.project(data.parts[column.part], { columns.as_categories(data, column, marks) }),
      "float64"
    )
    names[#names + 1] = column.name .. "=" .. text.of(category)
  end
end

---@class nn.TimeSeries
---@field rows nn.Tensor with a column for each channel
---@field channels string[]
---@field targets nn.Column[]
---@field rhythm? nn.Rhythm
---@field last_date? number

---@param data nn.Dataset
---@param allows_gaps? boolean
---@return nn.TimeSeries
function windows.series(data, allows_gaps)
  if data.gap or data.shape then
    check.fail("windows are made from a table, with a row for each time")
  end
  if data.is_shuffled then
    check.fail(
      "split has shuffled these rows: make the windows first and then split them, or split with shuffle = false"
    )
  end
  local inputs, targets, dates = roles_of(data)
  local series, parts = { channels = {}, targets = targets }, {}
  if dates then
    series.rhythm, series.last_date = calendar.check(data, dates, allows_gaps)
  end
  for _, column in ipairs(table.move(targets, 1, #targets, #inputs + 1, inputs)) do
    add_channels(data, column, parts, series.channels)
  end
  series.rows = core.concat(parts, 2)
  return series
end

---@param first integer
---@param count integer
---@return nn.Tensor one row
local function numbers_from(first, count)
  local list = {}
  for place = 1, count do
    list[place] = first + place - 1
  end
  return core.tensor(list)
end

---For each window, so many rows from an offset on, end to end.
---@param rows nn.Tensor
---@param count integer of windows
---@param offset integer
---@param length integer
---@return nn.Tensor
local function runs_of(rows, count, offset, length)
  local order = core.zeros(count, length, "float64")
    + numbers_from(offset, length)
    + numbers_from(1, count):transpose()
  return core.take(rows, order:reshape(-1, 1), 1, count * length):reshape(count, -1)
end

---@param data nn.Dataset
---@param given? table
---@return nn.Dataset
function windows.windows(data, given)
  local options = check.options(given, "windows", RULES, { ahead = 1 })
  local past, ahead =
    options.past or check.fail("windows needs the number of rows to look back, as in {past = 24}"),
    options.ahead
  local series, count = windows.series(data, options.gaps), #data - past - ahead + 1
  if count < 1 then
    check.fail("a window needs %d rows, but the data has %d", past + ahead, #data)
  end
  local target, width = series.targets[1], #series.channels
  local is_category = target.kind == "category"
  if is_category and (ahead > 1 or series.targets[2]) then
    check.fail("windows can look only one row ahead for one target of categories")
  end
  local future = is_category and core.project(data.parts[target.part], { { target.place } })
    or series.rows:columns(width - #series.targets + 1, width)
  local y = runs_of(future, count, past, ahead)
  local targets = is_category and { tables.merged(target, { part = 2, place = 1 }) }
    or grids.targets(y)
  if not targets[2] then targets[1].name = target.name end
  return grids.new({
    parts = {
      runs_of(series.rows, count, 0, past),
      y,
      numbers_from(past + ahead, count):transpose(),
    },
    targets = targets,
    shape = { past, width },
    series = tables.merged(
      options,
      { channels = series.channels, targets = is_category and 0 or #series.targets }
    ),
    source = data,
    gap = past + ahead - 1,
    path = data.path,
  }, targets, is_category and "classify" or "regress")
end

---@param channels string[]
---@param plan nn.WindowPlan of a network
function windows.check_channels(channels, plan)
  if table.concat(channels, "\0") ~= table.concat(plan.channels, "\0") then
    check.fail(
      "the network learned from %s, but the data has %s",
      text.list(plan.channels),
      text.list(channels)
    )
  end
end

---What repeating each window's last values would give.
---@param x nn.Tensor
---@param plan nn.WindowPlan
---@return nn.Tensor
function windows.last_values(x, plan)
  local places, last = {}, select(2, x:shape())
  for place = 0, plan.ahead * plan.targets - 1 do
    places[place + 1] = last - plan.targets + place % plan.targets + 1
  end
  return x:columns(places)
end

return windows
