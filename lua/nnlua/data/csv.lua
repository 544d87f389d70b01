-- nn.data.csv

local check = require "nnlua.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local dialect = require "nnlua.data.dialect"
local layout = require "nnlua.data.layout"
local text = require "nnlua.text"

local csv = {}

local SAMPLE_CELLS = 4000

local RULES = check.merged(layout.RULES, {
  separator = check.rule(
    "one character, other than a quote or a line end",
    function(value) return type(value) == "string" and value:find('^[^"\r\n\0\128-\255]$') end
  ),
  decimal = check.one_of { ".", "," },
  encoding = check.string,
  header = function(value, name)
    for _, entry in ipairs(type(value) == "table" and check.list(value, name) or {}) do
      check.string(entry, "a name in header")
    end
    return type(value) == "table" and value or check.boolean(value, name)
  end,
})

---A column is read straight into numbers if the sample shows some, and nothing else. Leading zeros
---may be part of a code, so their spelling is kept.
---@param rows nn.CsvRow[]
---@param first integer
---@param place integer
---@param decimal? string
---@return boolean
local function is_plainly_numeric(rows, first, place, decimal)
  local has_number = false
  for number = first, #rows do
    local cell = rows[number][place] or ""
    local value = core.parse_number(cell, decimal or ".")
    if not value or cell:find("^0%d") then return false end
    has_number = has_number or value == value
  end
  return has_number
end

---@param rows nn.CsvRow[]
---@return number
local function mean_bytes(rows)
  local bytes = 0
  for _, row in ipairs(rows) do
    bytes = bytes + #table.concat(row, ",") + 1
  end
  return bytes / #rows
end

---@param path string
---@param plan nn.Plan
---@param line integer
---@param place integer 0 for a ragged row
---@param row string[]
local function fail_for_row(path, plan, line, place, row)
  local names, where = columns.names(plan.columns), ("%s, line %d"):format(path, line)
  if place > 0 then
    columns.fail_for_stray(('%s, column "%s"'):format(where, names[place]), row[place], "number")
  end
  local fields = #row - (#row == #names and 1 or 0) -- the last is then only a trailing separator
  local fault = fields < #names and ('nothing for column "%s"'):format(names[fields + 1])
    or ("column %d holds %s"):format(#row, core.describe(row[#row]))
  check.fail(
    "%s has %s, not %d: %s (the row is: %s)",
    where,
    text.count(fields, "field"),
    #names,
    fault,
    text.list(row)
  )
end

---@param path string
---@param given? table
---@return nn.Dataset
function csv.csv(path, given)
  local options = check.options(given, "nn.data.csv", RULES)
  local reader <close> = core.open_csv(path, options.encoding or "UTF-8")
  local separator = options.separator
    or dialect.separator(
      function(candidate) return core.peek_csv(reader, path, candidate, 200, false) end
    )
  local rows = core.peek_csv(reader, path, separator, SAMPLE_CELLS, true)
  if not rows[1] then check.fail("%s has no rows of data", path) end
  local header = dialect.header(rows, options, path)
  if not rows[header.first] then check.fail("%s has a header, but no rows of data", path) end

  local plan, numeric_places = layout.plan(header.names, options), {}
  for place, column in ipairs(plan.columns) do
    numeric_places[#numeric_places + 1] = column.is_read and not column.has_words and place or nil
  end
  local decimal = options.decimal
    or dialect.decimal(rows, header.first, numeric_places, separator, path)
  for _, place in ipairs(numeric_places) do
    plan.columns[place].has_words = not is_plainly_numeric(rows, header.first, place, decimal)
  end

  local cells, found, place, row = core.read_csv(reader, path, separator, {
    modes = layout.modes(plan),
    first_line = rows[header.first].line,
    decimal = decimal and decimal:byte(),
    trailing = header.trailing,
    row_bytes = mean_bytes(rows),
  })
  if not cells then fail_for_row(path, plan, found, place, row) end
  return layout.build(
    plan,
    cells,
    found,
    { path = path, decimal = decimal, is_named = header.is_named }
  )
end

return csv
