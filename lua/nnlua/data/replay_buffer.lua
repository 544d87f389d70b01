-- nn.replay_buffer: an agent's latest experiences, from which it learns in random batches.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local text = require "nnlua.support.text"

local MOST_EXPERIENCES, MOST_PARTS = 1 << 30, 32

---@class nn.Experiences
---@field capacity integer
---@field dtype nn.Dtype
---@field added integer
---@field parts nn.Tensor[] each with one row more than the capacity
local methods = {}
local Buffer = { __name = "replay buffer", __index = check.guard(methods, "a replay buffer") }
local checked = check.instance(Buffer, "a buffer from nn.replay_buffer")

---@param self nn.Experiences
---@return integer
function Buffer.__len(self) return math.min(self.added, self.capacity) end

---@param self nn.Experiences
---@return string
function Buffer.__tostring(self)
  return ("replay buffer: %s of %s"):format(
    text.count(#self),
    text.count(self.capacity, "experience")
  )
end

---@param buffer nn.Experiences
---@param ... any the first experience
---@return nn.Tensor[]
local function parts_for(buffer, ...)
  local parts = {}
  for number = 1, check.whole(1, MOST_PARTS)(select("#", ...), "the number of an experience's parts") do
    local part = select(number, ...)
    local _ <close> = check.within(("part %d of the experience: "):format(number))
    local rows, columns = core.tensor(type(part) == "boolean" and 0 or part):shape()
    parts[number] = core.zeros(buffer.capacity + 1, rows * columns, buffer.dtype)
  end
  return parts
end

---@param ... any
function methods:add(...)
  local parts = checked(self).added > 0 and self.parts or parts_for(self, ...)
  if select("#", ...) ~= #parts then
    check.fail(
      "this experience has %s, but the first had %d",
      text.count(select("#", ...), "part"),
      #parts
    )
  end
  core.remember(parts, self.added % (self.capacity + 1) + 1, ...)
  self.parts, self.added = parts, self.added + 1
end

---@param count integer
---@return nn.Tensor ...
function methods:sample(count)
  local stored = #checked(self)
  if stored == 0 then check.fail("the buffer is empty: add experiences first") end
  return core.recall(self.parts, (self.added - stored) % (self.capacity + 1) + 1, stored, count)
end

check.strict_methods("buffer:", methods)

---@param capacity integer
---@param dtype? nn.Dtype
---@return nn.Experiences
local function replay_buffer(capacity, dtype)
  return setmetatable({
    capacity = check.whole(1, MOST_EXPERIENCES)(capacity, "the capacity"),
    dtype = core.zeros(1, 1, dtype):dtype(),
    added = 0,
  }, Buffer)
end

return { replay_buffer = replay_buffer, methods = methods }
