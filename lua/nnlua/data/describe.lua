-- How a data set prints.

local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local describe = {}

---@param data nn.Dataset
---@return string
function describe.summary(data)
  local title = ("data set: %s, %s"):format(
    text.count(#data, "row"),
    data.shape and "inputs of " .. table.concat(data.shape, " x ")
      or text.count(#data.features, "input")
  )
  local lines = { data.path and title .. ", from " .. text.plain(data.path) or title }
  local target = text.list(data.targets, "name")
  lines[2] = data.labels
      and ("task: classify %s, %s: %s"):format(
        target,
        text.count(#data.labels, "class"),
        text.list(data.labels, nil, 36)
      )
    or data.vocabulary and ("task: the next of %s%s"):format(
      text.count(#data.vocabulary.characters, "character"),
      data.vocabulary.by_line and ", in each line" or ""
    )
    or data.series and ("task: forecast %s ahead, from %s"):format(
      text.count(data.series.ahead, "row"),
      text.list(data.series.channels)
    )
    or data.answers and "task: multi-label, yes or no for each of " .. target
    or data.task and "task: regress " .. target
    or "task: none, since there is no target"
  if data.is_named then lines[3] = "inputs: " .. text.list(data.features, "name") end
  for _, column in ipairs(data.is_grid and {} or data.columns) do
    lines[#lines + 1] = column.left_out
        and ("left out: %s, since %s"):format(text.plain(column.name), column.left_out)
      or column.ambiguity
  end
  for _, rows in ipairs(data.left_out or {}) do
    lines[#lines + 1] = "left out: " .. rows
  end
  local lacking = data.targets[1] and #data - dataset.complete_rows(data, data.targets) or 0
  if lacking > 0 then
    lines[#lines + 1] = ("left out of training and scoring: %s with no target"):format(
      text.count(lacking, "row")
    )
  end
  return table.concat(lines, "\n")
end

---@param column nn.Column
---@param value number
---@return string
local function show(column, value)
  if column.kind == "number" or math.abs(value) > 3e6 then return text.number(value) end
  if column.kind == "time" then
    return tostring(os.date("!%H:%M", math.floor(value * 86400 + 0.5)))
  end
  return tostring(os.date("!%Y-%m-%d", math.floor(value) * 86400))
end

---@param data nn.Dataset
---@param column nn.Column
---@return number present
---@return string range
local function of_categories(data, column)
  local present, used, values = 0, {}, assert(column.values)
  for cell, times in ipairs(columns.count_words(data, column)) do
    if times > 0 then
      present, used[#used + 1] = present + times, values[cell]
    end
  end
  used = column.has_twins and columns.distinct(data, column, #data) or used
  return present, ("%d: %s"):format(#used, text.list(tables.lowest(used, 12), nil, 16, #used))
end

---@param data nn.Dataset
---@param column nn.Column
---@return number present
---@return string range
local function of_values(data, column)
  local numbers = core.project(data.parts[column.part], { { column.place, column.values } })
  local found = columns.facts(numbers)[1]
  local present, lowest, highest, mean = found.present, found.lowest, found.highest, found.mean
  if present == 0 then return 0, "" end
  local quartiles = assert(core.quartiles(numbers, 1, #data))
  local facts = {
    show(column, lowest) .. " to " .. show(column, highest),
    "median " .. show(column, quartiles.median),
  }
  facts[#facts + 1] = column.kind == "number" and "mean " .. text.number(mean) or nil
  if quartiles.wild > 0 then
    facts[#facts + 1] = ("%s outside %s to %s"):format(
      text.count(math.floor(quartiles.wild), "wild value"),
      show(column, quartiles.low),
      show(column, quartiles.high)
    )
  end
  return present, table.concat(facts, ", ")
end

---@param data nn.Dataset
---@param column nn.Column
---@return any[]
local function column_cells(data, column)
  local present, range = (column.kind == "category" and of_categories or of_values)(data, column)
  local use = column.left_out and "left out" or "input"
  for _, target in ipairs(data.targets) do
    use = target == column and "target" or use
  end
  return {
    text.shorten(text.plain(column.name), 20),
    column.kind:match("^%a+"),
    use,
    text.count(#data - math.floor(present)),
    range,
  }
end

---@param data nn.Dataset
---@return string
function describe.columns(data)
  local rows = { { "column", "kind", "use", "missing", "range" } }
  for line, place in ipairs(text.abridge(#data.columns, #data.columns > 120 and 21 or 120)) do
    rows[line + 1] = place and column_cells(data, data.columns[place]) or { "..." }
  end
  return table.concat(text.columns(rows, "lllrl"), "\n")
end

return describe
