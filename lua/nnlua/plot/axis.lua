-- An axis: its range, and round values to mark on it.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

---@class nn.Axis
---@field low number these two are logarithms on a log axis
---@field high number
---@field is_log? boolean
---@field is_whole? boolean whether only whole numbers are marked
---@field has_dates? boolean in days since 1970
---@field label? string
local Axis = {}
Axis.__index = Axis

local axis = { MOST_DAYS = 7e5 }

---An axis with room for all that it can show of these numbers.
---@param tensors nn.Tensor[]
---@param fields table its other fields, and any `limits` that the user has set
---@param margin number at each end, as a share of the range
---@return nn.Axis
function axis.around(tensors, fields, margin)
  local low, high = math.huge, -math.huge
  if fields.limits then
    if fields.is_log and fields.limits[1] <= 0 then core.fail("a log axis needs limits above 0") end
    tensors, margin = { core.tensor(fields.limits) }, 0
  end
  for _, tensor in ipairs(tensors) do
    local lowest, highest = core.bounds(tensor, fields.is_log)
    low, high = math.min(low, lowest), math.max(high, highest)
  end
  if low > high then
    low, high = 0, 1
  elseif fields.is_log then
    low, high = math.log(low, 10), math.log(high, 10)
  end
  local size = math.max(math.abs(low), math.abs(high))
  local room = (high / 2 - low / 2) * 2 * margin
  if high - low <= size * 1e-14 or size < 1e-300 then
    room = (size < 1e-300 or fields.is_log or fields.is_whole) and 1 or size / 10
  end
  fields.low, fields.high = math.max(low - room, -1.79e308), math.min(high + room, 1.79e308)
  return setmetatable(fields, Axis)
end

---@param low number
---@param high number
---@param most integer
---@param smallest_step number
---@return number[]
local function round_values(low, high, most, smallest_step)
  local rough = math.max((high / 2 - low / 2) / most * 2, smallest_step)
  local step, values = 10 ^ math.floor(math.log(rough, 10)), {}
  step = step * (rough <= step and 1 or rough <= 2 * step and 2 or rough <= 5 * step and 5 or 10)
  for multiple = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) do
    values[#values + 1] = multiple * step
  end
  return values
end

---@return string?
function Axis:caption()
  if not self.is_log then return self.label end
  return self.label and self.label .. ", log scale" or "log scale"
end

---@param most integer
---@return number[]
function Axis:values(most)
  if not self.is_log then
    return round_values(self.low, self.high, most, self.is_whole and 1 or 0)
  end
  if self.high - self.low < 1 then return round_values(10 ^ self.low, 10 ^ self.high, most, 0) end
  local values, is_roomy = {}, 3 * (self.high - self.low) <= most
  for _, power in ipairs(round_values(self.low - (is_roomy and 1 or 0), self.high, most, 1)) do
    for _, factor in ipairs(is_roomy and { 1, 2, 5 } or { 1 }) do
      local place = power + math.log(factor, 10)
      values[#values + 1] = place >= self.low and place <= self.high and factor * 10 ^ power or nil
    end
  end
  return values
end

local DAY_STEPS = { 1 / 1440, 1 / 96, 1 / 24, 1 / 8, 1 / 4, 1 / 2, 1, 2, 7, 14 }

---@param most integer
---@return number[] dates
---@return string their format
function Axis:dates(most)
  local calendar, rough, dates = require "nnlua.data.calendar", (self.high - self.low) / most, {}
  for _, step in ipairs(DAY_STEPS) do
    if rough <= step then
      for multiple = math.ceil(self.low / step), math.floor(self.high / step) do
        dates[#dates + 1] = multiple * step
      end
      return dates, step < 1 and "!%m-%d %H:%M" or "!%Y-%m-%d"
    end
  end
  local years = round_values(0, 2 * rough / 365, 2, 1)[2] or 1
  local months = rough <= 31 and 1
    or rough <= 61 and 2
    or rough <= 92 and 3
    or rough <= 122 and 4
    or rough <= 183 and 6
    or 12 * math.floor(years)
  for month = calendar.month_of(self.low) // months * months, calendar.month_of(self.high), months do
    dates[#dates + 1] = calendar.start_of(month) >= self.low and calendar.start_of(month) or nil
  end
  return dates, months < 12 and "!%Y-%m" or "!%Y"
end

---@param most integer
---@return {share: number, text: string}[] each with its place along the axis, from 0 to 1
function Axis:ticks(most)
  if self.has_dates and math.max(-self.low, self.high) < axis.MOST_DAYS then
    local dates, format = self:dates(math.max(most * 2 // 3, 3))
    return tables.map(
      dates,
      function(days)
        return {
          share = (days - self.low) / (self.high - self.low),
          text = os.date(format, math.floor(days * 86400 + 0.5)),
        }
      end
    )
  end
  local ticks, values, are_round = {}, self:values(math.max(most, 3)), true
  for _, value in ipairs(values) do
    are_round = are_round
      and (value == 0 or self.is_log or text.format("%.15g", value):find("00000$") ~= nil)
  end
  for i, value in ipairs(values) do
    local place = self.is_log and math.log(value, 10) or value
    local words = text.format(are_round and math.abs(value) >= 1e6 and "%.10e" or "%.15g", value)
    words = words:gsub("%.?0*e%+?(%-?)0*", "e%1")
    ticks[i] = {
      share = math.min(math.max((place / 2 - self.low / 2) / (self.high / 2 - self.low / 2), 0), 1),
      text = words,
    }
  end
  return ticks
end

return axis
