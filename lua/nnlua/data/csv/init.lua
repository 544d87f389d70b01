-- nn.data.csv

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local decimal = require "nnlua.data.csv.decimal"
local find_header = require "nnlua.data.csv.header"
local find_separator = require "nnlua.data.csv.separator"
local layout = require "nnlua.data.layout"
local missing = require "nnlua.data.missing"
local refuse_other_formats = require "nnlua.data.csv.formats"
local sample = require "nnlua.data.csv.sample"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"
local totals = require "nnlua.data.csv.totals"

local csv = {}

local SAMPLE_CELLS = 4000

local RULES = tables.merged(layout.RULES, {
  separator = check.rule(
    "one character, other than a quote or a line end",
    function(value) return type(value) == "string" and value:find('^[^"\r\n\0\128-\255]$') end
  ),
  decimal = check.one_of { ".", "," },
  encoding = check.string,
  comments = check.boolean,
  footer = check.whole(0),
  header = function(value, name)
    for _, entry in ipairs(type(value) == "table" and check.list(value, name) or {}) do
      check.string(entry, "a name in header")
    end
    return type(value) == "table" and value or check.boolean(value, name)
  end,
})

---What the core found as it read. Of each kind of row, it keeps the first.
---@class nn.CsvNotes: nn.Doubts
---@field rows integer
---@field decimal integer the mark's byte, or 0
---@field comments integer among the data
---@field hash? nn.CsvRow that starts with # and was kept
---@field ragged? nn.CsvRow
---@field rows_after_ragged integer with that one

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
---@param names string[]
---@param row nn.CsvRow
local function fail_as_ragged(path, names, row)
  local fields = #row - (#row == #names and 1 or 0) -- the last is then only a trailing separator
  local fault = fields < #names and ('nothing for column "%s"'):format(names[fields + 1])
    or ("column %d holds %s"):format(#row, core.describe(row[#row]))
  check.fail(
    "%s, line %d has %s, not %d: %s (the row is: %s). For notes under a table, there is the footer option",
    path,
    row.line,
    text.count(fields, "field"),
    #names,
    fault,
    text.list(row)
  )
end

---"# oak" or "#oak" among "oak" may be a row that someone has switched off.
---@param data nn.Dataset
local function check_hashes(data)
  local column, known = data.columns[1], {}
  for _, word in ipairs(column.words or {}) do
    known[word] = true
  end
  for cell, word in ipairs(column.words or {}) do
    local rest = tostring(word):match("^#(.+)")
    if rest and (known[rest] or rest:find("^[%s#]")) then
      check.fail(
        "%s: %s could be a comment or data: say comments = true or comments = false",
        columns.locate_cell(data, column, cell),
        core.describe(word)
      )
    end
  end
end

---@param data nn.Dataset
---@param notes nn.CsvNotes
---@param options table
local function leave_out_rows(data, notes, options)
  if notes.hash and options.comments == nil then check_hashes(data) end
  local footer = options.footer and options.footer - notes.rows_after_ragged
  if notes.rows <= (footer or 0) then check.fail("%s has no rows of data", data.path) end
  if not footer then
    data.left_out[1] = totals.leave_out(data)
  elseif footer > 0 then
    totals.keep_rows(data, 1, notes.rows - footer)
  end
  if notes.comments > 0 then
    table.insert(data.left_out, text.count(notes.comments, "comment") .. " among the rows")
  end
end

---@param source string
---@param given? table
---@return nn.Dataset
function csv.csv(source, given)
  local options = check.options(given, "nn.data.csv", RULES, { missing = missing.DEFAULT })
  local reader <close>, start = core.open_csv(source, options.encoding or "UTF-8")
  local path = layout.name_of(source)
  refuse_other_formats(path, start)
  local separator = find_separator(
    function(candidate) return core.peek_csv(reader, path, candidate, 200, false) end,
    options.separator,
    path
  )
  local header = find_header(
    core.peek_csv(reader, path, separator, SAMPLE_CELLS, true),
    options,
    separator,
    path
  )

  local plan, places = layout.plan(header.names, options), {}
  for place, column in ipairs(plan.columns) do
    places[#places + 1] = column.is_read and not column.has_words and place or nil
  end
  local mark, doubts = decimal.of_sample(header.rows, places)
  mark = options.decimal or mark
  for _, place in ipairs(places) do
    plan.columns[place].has_words = not sample.is_numeric(header.rows, place, mark, options.missing)
  end

  ---@type nn.CsvNotes, table, nn.Tensor
  local notes, dictionaries, cells = core.read_csv(reader, path, separator, {
    modes = layout.modes(plan),
    first_line = header.first_line,
    footer = options.footer,
    trailing = header.trailing,
    decimal = mark and mark:byte(),
    marks = options.missing,
    has_marked_numbers = missing.has_numbers(options.missing),
    quotes_count = options.missing == missing.DEFAULT and sample.quotes_count(header.rows),
    hash_is_comment = options.comments == true,
    hash_is_data = options.comments == false,
    row_bytes = mean_bytes(header.rows),
  })
  if notes.rows_after_ragged > (options.footer or 0) then
    fail_as_ragged(path, columns.names(plan.columns), notes.ragged)
  end
  mark = notes.decimal ~= 0 and string.char(notes.decimal) or nil
  local data = layout.place(plan, cells, dictionaries, {
    path = path,
    is_named = header.is_named,
    decimal = mark,
    decimal_doubt = decimal.settle(mark, doubts, notes, separator, path),
  })
  leave_out_rows(data, notes, options)
  return layout.complete(data, plan)
end

return csv
