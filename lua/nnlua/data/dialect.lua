-- Works out a file's separator, header and decimal mark from its first rows.

local check = require "nnlua.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"

local dialect = {}

---@alias nn.CsvRow {line: integer, [integer]: string}

---@param cell? string
---@return boolean
local function is_missing(cell)
  local value = core.parse_number(cell or "", ".")
  return value ~= value
end

---@param cell? string
---@return boolean
local function is_value(cell)
  if not cell or is_missing(cell) then return false end
  return (
    core.parse_number(cell, ".")
    or core.parse_number(cell, ",")
    or core.parse_date(cell, "date_dmy")
    or core.parse_date(cell, "date_mdy")
  ) ~= nil
end

---The commonest number of fields, and the share of rows that have it.
---@param rows nn.CsvRow[]
---@return integer
---@return number
local function usual_length(rows)
  local counts, best = { [0] = 0 }, 0
  for _, row in ipairs(rows) do
    counts[#row] = (counts[#row] or 0) + 1
    if counts[#row] > counts[best] or (counts[#row] == counts[best] and #row > best) then
      best = #row
    end
  end
  return best, counts[best] / math.max(#rows, 1)
end

---The one that cuts most rows alike. A tie goes against the comma, which may be a decimal mark.
---@param peek fun(separator: string): nn.CsvRow[]
---@return string
function dialect.separator(peek)
  local best, best_share = ",", 0
  for _, separator in ipairs { "\t", ";", ",", "|" } do
    local length, share = usual_length(peek(separator))
    if length > 1 and share > best_share then
      best, best_share = separator, share
    end
  end
  return best
end

---@param row nn.CsvRow
---@return integer last the place of its last field that is not empty
---@return integer filled how many are not empty
local function extent(row)
  local last, filled = 0, 0
  for place, cell in ipairs(row) do
    if cell ~= "" then
      last, filled = place, filled + 1
    end
  end
  return last, filled
end

---Names stand over columns of numbers. Where all is text, names are what never occurs again.
---@param rows nn.CsvRow[]
---@param first integer
---@return boolean? nil if it cannot be told
local function looks_like_header(rows, first)
  local row, words, values, recurs, counts_up = rows[first], 0, 0, false, true
  for place, cell in ipairs(row) do
    local below = 0
    for other = first + 1, math.min(#rows, first + 30) do
      local other_cell = rows[other][place]
      below = below + (is_value(other_cell) and 1 or is_missing(other_cell) and 0 or -1)
      recurs = recurs or (cell ~= "" and other_cell == cell)
    end
    counts_up = counts_up and cell == tostring(place - 1)
    if is_value(cell) then
      values = values + 1
    elseif below > 0 and not is_missing(cell) then
      words = words + 1
    end
  end
  if counts_up and #row > 3 then return true end -- pandas numbers columns that have no names
  if words > 0 and values >= words then return nil end
  return words > 0 or (values == 0 and not recurs)
end

---@param row nn.CsvRow
---@param name any
---@return boolean
local function holds_name(row, name)
  local cells = {}
  for place, cell in ipairs(row) do
    cells[place] = { name = cell }
  end
  return type(name) == "string" and select(2, pcall(columns.finder(cells), name)) ~= nil
end

---A title has a single field, or is shorter than both the header under it and the data.
---@param rows nn.CsvRow[]
---@param width integer
---@return integer the first row that is no title
local function skip_titles(rows, width)
  for first = 1, math.min(#rows - 1, 30) do
    local last, filled = extent(rows[first])
    local is_lone = filled == 1 and last == 1 and width > 1 and not is_value(rows[first][1])
    local next_last = extent(rows[first + 1])
    local is_short = last < width
      and not is_value(rows[first][1])
      and (next_last < width or looks_like_header(rows, first + 1))
    if not (is_lone or (is_short and rows[first + 2])) then return first end
  end
  return math.min(#rows, 31)
end

---@class nn.Header
---@field names string[]
---@field is_named boolean
---@field first integer the first row of data
---@field trailing boolean whether every row ends in a separator

---@param rows nn.CsvRow[]
---@param options table
---@param path string
---@return nn.Header
function dialect.header(rows, options, path)
  local length, width = usual_length(rows), 1
  for _, row in ipairs(rows) do
    width = math.max(width, #row == length and (extent(row)) or 1)
  end
  local first, has_header = skip_titles(rows, width), options.header == true
  if options.header == nil then
    local target = options.target and options.target[1]
    local verdict = holds_name(rows[first], target) or looks_like_header(rows, first)
    if verdict == nil then
      check.fail(
        "%s, line %d could be a header or data: say header = true or header = false",
        path,
        rows[first].line
      )
    elseif
      not verdict
      and first > 1
      and (holds_name(rows[first - 1], target) or select(2, extent(rows[first - 1])) > 1)
    then
      first, verdict = first - 1, true -- a header with too few names is ragged, and no title
    end
    has_header = verdict or false
  end

  local names = type(options.header) == "table" and options.header
    or has_header and rows[first]
    or {}
  local count = math.max(extent(names), math.min(width, names[1] and #names or width))
  local header = {
    names = {},
    is_named = names[1] ~= nil,
    first = has_header and first + 1 or first,
    trailing = length > count,
  }
  for place = 1, count do
    header.names[place] = (names[place] or "") ~= "" and names[place]
      or (place == 1 and has_header and "unnamed" or "column" .. place)
  end
  return header
end

---Nil leaves it to the first number that has a mark.
---@param rows nn.CsvRow[]
---@param first integer
---@param places integer[] of the columns that may hold numbers
---@param separator string
---@param path string
---@return string?
function dialect.decimal(rows, first, places, separator, path)
  local votes, doubt = 0, nil
  for _, place in ipairs(places) do
    local unclear, has_whole = nil, false
    for number = first, #rows do
      local cell = rows[number][place] or ""
      local with_point, with_comma = core.parse_number(cell, "."), core.parse_number(cell, ",")
      if not cell:find("[.,]") then
        has_whole = has_whole or is_value(cell)
      elseif with_point and with_comma then
        unclear = unclear or { cell = cell, line = rows[number].line }
      elseif with_point or with_comma then
        votes = votes + (with_point and 1 or -1)
      end
    end
    -- 1.234 is taken as it stands, unless whole numbers beside it hint at grouped thousands.
    if unclear and (unclear.cell:find(",") or (separator == ";" and has_whole)) then
      doubt = doubt or unclear
    end
  end
  if votes ~= 0 then return votes > 0 and "." or "," end
  if doubt then
    check.fail(
      '%s, line %d: "%s" could have a decimal mark or grouped thousands: say decimal = "." or ","',
      path,
      doubt.line,
      doubt.cell
    )
  end
end

return dialect
