-- A one-line progress bar on stderr, which shows only when work lasts over half a second.

local core = require "nnlua.core"

local progress = { is_muted = false } -- as it is in the workers of a sweep

local PATIENCE, REFRESH = 0.5, 0.1 -- seconds

---@class nn.ProgressBar
---@field started number
---@field due number
---@field is_showing? boolean
local Bar = {}
Bar.__index = Bar

---@param asked? boolean
---@return boolean
function progress.is_wanted(asked)
  return asked or (asked == nil and core.terminal(2) ~= nil and not progress.is_muted)
end

---@return nn.ProgressBar
function progress.bar()
  local now = core.clock()
  return setmetatable({ started = now, due = now + PATIENCE }, Bar)
end

---@return boolean
function Bar:is_due() return core.clock() >= self.due end

---@param seconds number
---@return string
local function duration(seconds)
  if seconds >= 100 * 3600 then return "days" end
  local whole = math.ceil(seconds)
  if whole < 60 then return whole .. "s" end
  if whole < 3600 then return ("%dm%02ds"):format(whole // 60, whole % 60) end
  return ("%dh%02dm"):format(whole // 3600, whole % 3600 // 60)
end

---@param title string
---@param share? number from 0 to 1, if the end is known
---@param facts string[]
function Bar:draw(title, share, facts)
  local now, columns = core.clock(), (core.terminal(2) or 80) - 1
  if share and share > 0 then
    facts[#facts + 1] = duration((now - self.started) * (1 - share) / share) .. " left"
  end
  local rest = table.concat(facts, "  ")
  local width = share and math.min(columns - #title - #rest - 2, 30) or 0
  local filled = math.floor((share or 0) * width)
  local line = width < 5 and (title .. "  " .. rest):sub(1, columns)
    or ("%s %s%s %s"):format(title, ("█"):rep(filled), ("░"):rep(width - filled), rest)
  io.stderr:write("\r", line, "\27[K")
  self.due, self.is_showing = now + REFRESH, true
end

function Bar:erase()
  if self.is_showing then io.stderr:write("\r\27[K") end
  self.is_showing = false
end

Bar.__close = Bar.erase

return progress
