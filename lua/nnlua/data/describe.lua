-- How a data set prints.

local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local text = require "nnlua.text"

local describe = {}

---@param data nn.Dataset
---@return string
function describe.summary(data)
  local title = ("data set: %s, %s"):format(
    text.count(#data, "row"),
    text.count(#data.features, "input")
  )
  local lines = { data.path and title .. ", from " .. text.plain(data.path) or title }
  local target = text.list(data.targets, "name")
  lines[2] = data.labels
      and ("task: classify %s, %s: %s"):format(
        target,
        text.count(#data.labels, "class"),
        text.list(data.labels, nil, 36)
      )
    or data.task and "task: regress " .. target
    or "task: none, since there is no target"
  if data.is_named then lines[3] = "inputs: " .. text.list(data.features, "name") end
  for _, column in ipairs(data.columns) do
    lines[#lines + 1] = column.left_out
        and ("left out: %s, since %s"):format(text.plain(column.name), column.left_out)
      or column.ambiguity
  end
  return table.concat(lines, "\n")
end

---@param column nn.Column
---@param value number
---@return string
local function show(column, value)
  if column.kind == "number" or math.abs(value) > 3e6 then return text.number(value) end
  return os.date("!%Y-%m-%d", math.floor(value) * 86400) --[[@as string]]
end

---@param data nn.Dataset
---@param column nn.Column
---@return any[]
local function column_cells(data, column)
  local is_category = column.kind == "category"
  local numbers = core.project(
    data.parts[column.part],
    { { column.place, not is_category and column.values or nil } }
  )
  local present, _, _, lowest, highest, mean = table.unpack(core.statistics(numbers):totable()[1])
  local range = ""
  if is_category then
    local values = assert(columns.distinct(data, column, #data))
    range = ("%d: %s"):format(#values, text.list(values, nil, 16))
  elseif present > 0 then
    range = show(column, lowest)
      .. " to "
      .. show(column, highest)
      .. (column.kind == "number" and ", mean " .. text.number(mean) or "")
  end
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
