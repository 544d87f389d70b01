-- Works out a file's decimal mark. The first number that reads only one way settles it.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local decimal = {}

---The first rows with a number such as 1,500 or 1.500 at their `place`.
---@class nn.Doubts
---@field comma? nn.CsvRow
---@field point? nn.CsvRow
---@field beside_whole? boolean whether such a column has whole numbers too

---@param rows nn.CsvRow[] of data
---@param places integer[] of the columns that may hold numbers
---@return string? mark
---@return nn.Doubts
function decimal.of_sample(rows, places)
  local votes, doubts = 0, {}
  for _, place in ipairs(places) do
    local has_doubt, has_whole = false, false
    for _, row in ipairs(rows) do
      local cell = row[place] or ""
      local with_point = core.parse_number(cell, ".")
      local with_comma = cell:find("[.,]") and core.parse_number(cell, ",")
      if with_point and with_comma then
        local kind = cell:find(",") and "comma" or "point"
        doubts[kind], has_doubt = doubts[kind] or tables.merged(row, { place = place }), true
      elseif with_comma or (with_point and cell:find("[.,]")) then
        votes = votes + (with_point and 1 or -1)
      else
        has_whole = has_whole or with_point ~= nil
      end
    end
    doubts.beside_whole = doubts.beside_whole or (has_doubt and has_whole)
  end
  return votes ~= 0 and (votes > 0 and "." or ",") or nil, doubts
end

---@param path string
---@param row nn.CsvRow
---@return string
local function complaint(path, row)
  return ('%s, line %d: "%s" could have a decimal mark or grouped thousands: say decimal = "." or ","'):format(
    path,
    row.line,
    row[row.place]
  )
end

---Unsettled, 1.234 is taken as it stands, unless semicolons and whole numbers hint at grouping.
---@param mark? string at the end of the file
---@param early nn.Doubts from the sample
---@param late nn.Doubts from the cells that were read with no mark known
---@param separator string
---@param path string
---@return string? doubt about a file that was taken as it stands
function decimal.settle(mark, early, late, separator, path)
  if mark == "," and late.point then check.fail("%s", complaint(path, late.point)) end
  if mark then return nil end
  local comma, point = early.comma or late.comma, early.point or late.point
  local refused = comma or separator == ";" and (early.beside_whole or not early.point) and point
  if refused then check.fail("%s", complaint(path, refused)) end
  return point and complaint(path, point)
end

return decimal
