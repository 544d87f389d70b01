-- Leaves out the rows of totals that spreadsheets put under a table, or above it.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"

local totals = {}

local LABELS = { total = "sum", totals = "sum", grandtotal = "sum", sum = "sum" }
LABELS.mean, LABELS.average = "mean", "mean"

local MOST_ROWS = 5 -- of totals and notes together

---@class nn.Candidate
---@field row integer
---@field label? "sum"|"mean" by a word that no other row has
---@field numbers table<integer, number> by place

---@param data nn.Dataset
---@param row integer
---@return nn.Candidate
local function candidate_at(data, row)
  local found, cells =
    { row = row, numbers = {} }, core.take(data.parts[1], nil, row, 1):totable()[1]
  for place, column in ipairs(data.columns) do
    local word = column.words and column.words[cells[place]]
    local label = word and LABELS[tostring(word):lower():gsub("[%s%p]", "")]
    if label and columns.count_words(data, column)[cells[place]] == 1 then found.label = label end
    if not column.words and cells[place] == cells[place] then
      found.numbers[place] = cells[place]
    end
  end
  return found
end

---Without a label, half of the columns must add up, and one beyond doubt: to more than twice its
---largest entry, from five or more.
---@param data nn.Dataset
---@param candidate nn.Candidate
---@param first integer
---@param last integer of the rows that it would sum
---@return boolean
local function adds_up(data, candidate, first, last)
  if last <= first or not next(candidate.numbers) then return false end
  local sums, balance, is_sure = core.column_sums(data.parts[1], first, last):totable(), 0, false
  for place, value in pairs(candidate.numbers) do
    local sum, largest, present, nonzero = table.unpack(sums[place])
    local rounding = candidate.label and 0.01 or (sum % 1 == 0 and 0 or 1e-3)
    local expected = candidate.label == "mean" and sum / present or sum
    local agrees = math.abs(value - expected) <= rounding * math.abs(expected)
    local is_telling = candidate.label or (nonzero >= 5 and math.abs(sum) > 2 * largest)
    balance, is_sure =
      balance + (agrees and 1 or -1), is_sure or (agrees and is_telling and sum ~= 0)
  end
  return is_sure and (candidate.label ~= nil or balance >= 0)
end

---@param data nn.Dataset
---@param first integer
---@param last integer
function totals.keep_rows(data, first, last)
  data.parts[1] = core.take(data.parts[1], nil, first, last - first + 1)
  for _, column in ipairs(data.columns) do
    local counts = column.words and columns.count_words(data, column)
    if counts then columns.keep_words(data, column, function(cell) return counts[cell] > 0 end) end
  end
end

---@param data nn.Dataset whose kinds are not yet known
---@return string? note for the printout
function totals.leave_out(data)
  local rows, found, doubtful = #data, nil, nil
  for row = rows, math.max(rows - MOST_ROWS + 1, 2), -1 do
    local candidate = candidate_at(data, row)
    if adds_up(data, candidate, 1, row - 1) then found = row end
    if not candidate.label and next(candidate.numbers) then break end
    doubtful = candidate.label and next(candidate.numbers) and row or doubtful
  end
  if doubtful and not (found and found <= doubtful) then
    check.fail(
      "%s is labelled like a row of totals, but does not add up: say footer = %d to leave it out, or footer = 0 to keep it",
      columns.locate(data, doubtful),
      rows - doubtful + 1
    )
  end
  local top = not found and candidate_at(data, 1)
  if top and top.label and adds_up(data, top, 2, rows) then found = 1 end
  if not found then return nil end
  local line = data.parts[1]:get(found, data.line_place)
  totals.keep_rows(data, found == 1 and 2 or 1, found == 1 and rows or found - 1)
  local more = found > 1 and found < rows and " and those after it" or ""
  return ("line %d%s, since it holds totals"):format(line, more)
end

return totals
