-- The dates of a series: whether they are evenly spaced, and which come next. All are in days since 1970.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local text = require "nnlua.support.text"

local calendar = {}

local SECOND = 1 / 86400

---@param days number
---@return osdate
local function fields_of(days)
  return os.date("!*t", math.floor(days * 86400 + 0.5)) --[[@as osdate]]
end

---@param days number
---@return string
function calendar.text(days)
  return tostring(
    os.date(days % 1 == 0 and "!%Y-%m-%d" or "!%Y-%m-%d %H:%M:%S", math.floor(days * 86400 + 0.5))
  )
end

---@param days number
---@return integer months since the year 0
function calendar.month_of(days) return fields_of(days).year * 12 + fields_of(days).month - 1 end

---@param month integer since the year 0
---@return number
function calendar.start_of(month)
  return core.parse_date(("%04d-%02d-01"):format(month // 12, month % 12 + 1), "date") or (0 / 0)
end

---@alias nn.Rhythm fun(days: number): number the date after one

---@param dates number[] in order
---@return nn.Rhythm[] that they may have
local function rhythms_for(dates)
  local least = math.huge
  for i = 2, #dates do
    least = math.min(least, dates[i] - dates[i - 1])
  end
  local step = math.floor(least * 86400e3 + 0.5) / 86400e3
  local rhythms = { function(days) return days + step end }
  if step == 1 then
    rhythms[2] = function(days) return days + (fields_of(days).wday == 6 and 3 or 1) end -- weekdays
  elseif step >= 28 then
    local months, day = math.floor(step / 30.44 + 0.5), 0
    for _, days in ipairs(dates) do
      day = math.max(day, days - calendar.start_of(calendar.month_of(days)))
    end
    table.insert(rhythms, 1, function(days) -- a short month ends early
      local month = calendar.month_of(days) + months
      return math.min(calendar.start_of(month) + day, calendar.start_of(month + 1) - 1 + day % 1)
    end)
  end
  return rhythms
end

---@param data nn.Dataset
---@param row integer
---@param dates number[]
---@param problem string
---@return any never
local function fail_at(data, row, dates, problem)
  return check.fail(
    "%s: %s follows %s, so %s",
    columns.locate(data, row),
    calendar.text(dates[row]),
    calendar.text(dates[row - 1]),
    problem
  )
end

---@param data nn.Dataset
---@param column nn.Column
---@param allows_gaps? boolean
---@return nn.Rhythm
---@return number last date
function calendar.check(data, column, allows_gaps)
  local dates = require("nnlua.data.tensors")
    .amounts(data, { column }, "the date is missing")
    :transpose()
    :totable()[1]
  for row = 2, #dates do
    if dates[row] == dates[row - 1] then
      fail_at(data, row, dates, "a date is repeated: keep one row for each")
    end
    if dates[row] < dates[row - 1] then
      fail_at(data, row, dates, "the dates are out of order: sort the rows, oldest first")
    end
  end
  local best, furthest = nil, 0
  for _, rhythm in ipairs(rhythms_for(dates)) do
    local row = 2
    while dates[row] and math.abs(rhythm(dates[row - 1]) - dates[row]) < SECOND / 100 do
      row = row + 1
    end
    if row > furthest then
      best, furthest = rhythm, row
    end
  end
  if dates[furthest] and not allows_gaps then
    fail_at(
      data,
      furthest,
      dates,
      ('there is a gap in column "%s": fill it in, or say gaps = true'):format(
        text.plain(column.name)
      )
    )
  end
  return assert(best), dates[#dates]
end

return calendar
