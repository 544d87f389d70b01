-- Finds a file's names and its first row of data, under any comments and titles.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local is_header = require "nnlua.data.csv.names"
local sample = require "nnlua.data.csv.sample"

---@param row string[]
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

---@param row string[]
---@param name any
---@return boolean
local function holds_name(row, name)
  if type(name) ~= "string" then return false end
  local cells = {}
  for place, cell in ipairs(row) do
    cells[place] = { name = cell }
  end
  return select(2, pcall(columns.finder(cells), name)) ~= nil
end

---R gives no heading to its row names, which are all different: words, quoted, or a count.
---@param rows nn.CsvRow[]
---@param first integer
---@param width integer
---@return boolean
local function lacks_first_name(rows, first, width)
  local row, seen = rows[first], {}
  if #row ~= width - 1 or extent(row) ~= #row or not rows[first + 1] then return false end
  if sample.is_value(row[1]) or (#row == 1 and not sample.is_quoted(row, 1)) then return false end
  for number = first + 1, #rows do
    local name, before = rows[number][1], tonumber(rows[number - 1][1]) or 0
    local is_name = sample.is_quoted(rows[number], 1) or not sample.number(name)
    if seen[name] or not (is_name or tonumber(name) == before + 1) then return false end
    seen[name] = true
  end
  return #rows[first + 1] == width and not select(2, is_header(rows, first + 1))
end

---A title has a single field, or is shorter than both the header under it and the data.
---@param rows nn.CsvRow[]
---@param first integer
---@param width integer
---@param splits_words boolean whether the separator cuts a title into its words
---@return boolean?
local function is_title(rows, first, width, splits_words)
  local row, last, filled = rows[first], extent(rows[first])
  if sample.is_value(row[1]) or lacks_first_name(rows, first, width) then return false end
  if splits_words and last >= width then
    local is_prose = last > width
      and not (sample.is_value(row[last]) or sample.is_value(row[last - 1]))
    return is_prose or select(2, is_header(rows, first + 1))
  end
  if last >= width then return false end
  local is_short = extent(rows[first + 1]) < width or is_header(rows, first + 1)
  return (filled == 1 and last == 1) or (is_short and rows[first + 2] ~= nil)
end

---The names in a comment, as np.savetxt writes them, if it has one for each column.
---@param comment? nn.CsvRow
---@param width integer
---@return string[]?
local function names_in(comment, width)
  if not comment then return nil end
  local names, words = table.move(comment, 1, #comment, 1, {}), {}
  names[1] = names[1]:match("^#+%s*(.*)")
  if names[1] == "" and #names == width then names[1] = "#" end -- a row counter's name
  if names[1]:find("^of ") then names[1] = comment[1] end -- "# of rooms"
  for word in table.concat(names, " "):gmatch("[^%s,;]+") do
    words[#words + 1] = word
  end
  names = #words == width and words or extent(names) == width and names[1] ~= "" and names or {}
  return names[1] and not sample.number(names[1]) and names or nil
end

---Also drops the lines that hold just "", which are rows only in a table of one column.
---@param all nn.CsvRow[]
---@param comments? boolean the option
---@return nn.CsvRow[] rows
---@return integer length that most of them have
local function without_comments(all, comments)
  local plain, rows = comments == false and all or sample.without_hashes(all), {}
  local length, is_plain = sample.usual_length(plain), {}
  for _, row in ipairs(plain) do
    is_plain[row] = not (comments and sample.has_hash(row))
      and (row[1] ~= "" or #row > 1 or length == 1)
  end
  for _, row in ipairs(all) do
    rows[#rows + 1] = is_plain[row] and row or nil
  end
  return rows, length
end

---A row such as "#ff0000,1,2" is data, and "#x,y,z" is not.
---@param row nn.CsvRow
---@param length integer
---@return boolean
local function may_be_data(row, length)
  for place = 2, #row == length and row[1]:find("^#%w") and #row or 0 do
    if sample.number(row[place]) then return true end
  end
  return false
end

---@param all nn.CsvRow[]
---@param row nn.CsvRow the first that is no comment or title
---@return integer line at which a table with no header starts
---@return nn.CsvRow? comment just above that
local function start_of_data(all, row)
  local line = row.line
  for number = #all, 1, -1 do
    local other = all[number]
    if other.line < line then
      if not sample.has_hash(other) then break end
      if not may_be_data(other, #row) then return line, other end
      line = other.line
    end
  end
  return line
end

---@param rows nn.CsvRow[]
---@param first integer
---@param target any the name of a column, if the user gave one
---@param commented? string[] names in a comment above
---@param path string
---@return integer? the row of names
local function find_names(rows, first, target, commented, path)
  if holds_name(rows[first], target) then return first end
  if commented and holds_name(commented, target) then return nil end
  local verdict, is_plain = is_header(rows, first)
  if verdict == nil or (verdict and is_plain == false and commented) then
    check.fail(
      "%s, line %d could be a header or data: say header = true or header = false",
      path,
      rows[first].line
    )
  end
  if verdict then return first end
  local above = rows[first - 1] -- a header with too few names is ragged, and no title
  local filled = above and select(2, extent(above)) or 0
  local is_short = above and filled < #rows[first] and (filled > 1 or holds_name(above, target))
  return is_short and first - 1 or nil
end

---@class nn.Header
---@field names string[]
---@field is_named boolean
---@field rows nn.CsvRow[] of data, from the sample
---@field first_line integer of the data
---@field trailing boolean whether every row ends in a separator

---@param all nn.CsvRow[]
---@param options table
---@param separator string
---@param path string
---@return nn.Header
return function(all, options, separator, path)
  local rows, length = without_comments(all, options.comments)
  if not rows[1] then check.fail("%s has no rows of data", path) end
  local width = 1
  for _, row in ipairs(rows) do
    width = math.max(width, #row == length and (extent(row)) or 1)
  end
  local first = 1
  while first <= 30 and rows[first + 1] and is_title(rows, first, width, separator == "") do
    first = first + 1
  end
  local first_line, comment = start_of_data(all, rows[first])
  local commented, heading = names_in(comment, width), nil
  if options.header == true then
    heading = not (commented and is_header(rows, first) == false) and first or nil
  elseif options.header == nil then
    heading = find_names(rows, first, options.target and options.target[1], commented, path)
  end

  local names = options.header ~= false and commented or {}
  if heading then
    names, first, first_line = rows[heading], heading + 1, rows[heading].line + 1
    if lacks_first_name(rows, heading, width) then
      names = table.move(names, 1, #names, 2, { "" })
    end
  elseif type(options.header) == "table" then
    names = options.header
  end
  if not rows[first] then check.fail("%s has a header, but no rows of data", path) end

  local count = math.max(extent(names), math.min(width, names[1] and #names or width))
  local header = {
    names = {},
    is_named = names[1] ~= nil,
    rows = table.move(rows, first, #rows, 1, {}),
    first_line = first_line,
    trailing = length > count,
  }
  for place = 1, count do
    header.names[place] = (names[place] or "") ~= "" and names[place]
      or (place == 1 and heading and "unnamed" or "column" .. place)
  end
  return header
end
