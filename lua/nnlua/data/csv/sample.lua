-- The first rows of a file, from which its dialect is worked out.

local core = require "nnlua.core"
local missing = require "nnlua.data.missing"

local sample = {}

---`quoted` has a 1 or a 0 for each field.
---@alias nn.CsvRow {line: integer, quoted: string, place: integer?, [integer]: string}

---@param cell string
---@return number? with either decimal mark
function sample.number(cell) return core.parse_number(cell, ".") or core.parse_number(cell, ",") end

---@param cell string
---@return boolean
function sample.is_date(cell)
  if not cell:find("%d") then return false end
  return (
    core.parse_date(cell, "date_dmy")
    or core.parse_date(cell, "date_mdy")
    or core.parse_date(cell, "time")
  ) ~= nil
end

---@param cell string
---@return boolean
function sample.is_value(cell) return sample.number(cell) ~= nil or sample.is_date(cell) end

---@param row nn.CsvRow
---@param place integer
---@return boolean
function sample.is_quoted(row, place) return row.quoted:sub(place, place) == "1" end

---Whether the row starts with a # that could begin a comment.
---@param row nn.CsvRow
---@return boolean
function sample.has_hash(row)
  return row[1]:find("^#") ~= nil and not sample.is_quoted(row, 1) and not missing.DEFAULT[row[1]]
end

---The rows that cannot be comments, unless those are too few to go by.
---@param rows nn.CsvRow[]
---@return nn.CsvRow[]
function sample.without_hashes(rows)
  local plain, others = {}, {}
  for _, row in ipairs(rows) do
    plain[#plain + 1] = not sample.has_hash(row) and row or nil
    others[#others + 1] = not (sample.has_hash(row) and row[1]:find("^#%f[%s#\0]")) and row or nil
  end
  return plain[2] and plain or others[1] and others or rows
end

---The commonest number of fields, and the share of rows that have it.
---@param rows nn.CsvRow[]
---@return integer
---@return number
function sample.usual_length(rows)
  local counts, best = { [0] = 0 }, 0
  for _, row in ipairs(rows) do
    counts[#row] = (counts[#row] or 0) + 1
    if counts[#row] > counts[best] or (counts[#row] == counts[best] and #row > best) then
      best = #row
    end
  end
  return best, counts[best] / math.max(#rows, 1)
end

---Quotes tell a word from a missing value, unless the file puts them around everything.
---@param rows nn.CsvRow[] of data
---@return boolean
function sample.quotes_count(rows)
  local has_quoted_number = false
  for _, row in ipairs(rows) do
    for place, cell in ipairs(row) do
      if cell ~= "" and not sample.is_quoted(row, place) then return true end
      has_quoted_number = has_quoted_number or (place > 1 and sample.number(cell) ~= nil)
    end
  end
  return not has_quoted_number and not (rows[1][2] and sample.number(rows[1][1]))
end

---A column is read straight into numbers if the sample shows some, and nothing else.
---@param rows nn.CsvRow[] of data
---@param place integer
---@param decimal? string
---@param marks nn.Marks
---@return boolean
function sample.is_numeric(rows, place, decimal, marks)
  local has_number = false
  for _, row in ipairs(rows) do
    local cell = row[place] or ""
    if core.parse_number(cell, decimal or ".") then
      has_number = true
    elseif not marks[cell] then
      return false
    end
  end
  return has_number
end

return sample
