-- Works out what separates a file's fields.

local check = require "nnlua.support.check"
local missing = require "nnlua.data.missing"
local sample = require "nnlua.data.csv.sample"

local BLANKS = "" -- as the core takes runs of spaces and tabs

---The first rows, as one separator cuts them.
---@class nn.Cut
---@field separator string
---@field rows nn.CsvRow[]
---@field length integer the usual number of fields
---@field share number of the rows that have it

---@param cut nn.Cut
---@param test fun(cell: string): any
---@return boolean whether a field of the last row of the usual length passes
local function any_field(cut, test)
  for number = #cut.rows, 1, -1 do
    if #cut.rows[number] == cut.length then
      for _, cell in ipairs(cut.rows[number]) do
        if test(cell) then return true end
      end
      break
    end
  end
  return false
end

---@param cell string
---@return boolean
local function holds_several_numbers(cell)
  if not cell:find("%S%s+%S") or sample.is_value(cell) then return false end
  local values, words = 0, 0
  for word in cell:gmatch("%S+") do
    values, words = values + ((sample.number(word) or missing.DEFAULT[word]) and 1 or 0), words + 1
  end
  return values == words or (values >= 2 and cell:find("%s%s") ~= nil)
end

---@param cut nn.Cut
---@return boolean
local function has_empty_field(cut)
  for _, row in ipairs(cut.rows) do
    if ("\0" .. table.concat(row, "\0") .. "\0"):find("\0\0", 1, true) then return true end
  end
  return false
end

---Lines such as "101 147" are one number only if their lengths vary or a group starts with 0.
---@param blanks nn.Cut
---@param path string
---@return boolean
local function are_single_values(blanks, path)
  local is_grouped = blanks.share < 1
  for number, row in ipairs(blanks.rows) do
    local line = table.concat(row, " ")
    if not sample.is_value(line) and not missing.DEFAULT[line] then
      if number > 1 or #row == blanks.length then return false end
    else
      is_grouped = is_grouped or sample.is_date(line) or line:find(" [^1-9]") ~= nil
    end
  end
  if not is_grouped and #blanks.rows < 10 then
    check.fail(
      '%s, line %d: "%s" could be one number or several: say separator = "," or " "',
      path,
      blanks.rows[1].line,
      table.concat(blanks.rows[1], " ")
    )
  end
  return is_grouped
end

---Where nothing else cuts the lines: whether they are a table, rather than one column of text.
---@param blanks nn.Cut
---@param path string
---@return boolean
local function is_table(blanks, path)
  if blanks.share < 0.5 or are_single_values(blanks, path) then return false end
  local first = blanks.rows[1]
  if #first == 1 and not sample.is_quoted(first, 1) then -- a title, or the one column's name
    return not any_field(blanks, function(cell) return not sample.is_value(cell) end)
      or (blanks.length > 2 and blanks.share > 0.8 and any_field(blanks, sample.number))
  end
  return blanks.share > 0.9 or any_field(blanks, sample.is_value)
end

---The one that cuts most rows alike. A tie goes against the comma, which may be a decimal mark.
---@param peek fun(separator: string): nn.CsvRow[]
---@param given? string
---@param path string
---@return string
return function(peek, given, path)
  if given and given ~= " " then return given end
  ---@return nn.Cut
  local function cut_by(separator)
    local rows = sample.without_hashes(peek(separator))
    local length, share = sample.usual_length(rows)
    return { separator = separator, rows = rows, length = length, share = length > 1 and share or 0 }
  end
  local blanks, best = cut_by(BLANKS), nil
  if given then return cut_by(" ").share > blanks.share and " " or BLANKS end
  for _, separator in ipairs { "\t", ";", ",", "|" } do
    local cut = cut_by(separator)
    best = cut.share > (best and best.share or 0) and cut or best
  end
  if not best then return is_table(blanks, path) and BLANKS or "," end
  local is_aligned = blanks.share >= best.share and any_field(best, holds_several_numbers)
    or (blanks.share > best.share and best.separator == "\t" and has_empty_field(best))
  return is_aligned and BLANKS or best.separator
end
