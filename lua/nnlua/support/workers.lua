-- Runs jobs in forked processes. Each job gets a fresh one, so that nothing a job does to its
-- upvalues can reach another, and the results cannot depend on who ran what.

local core = require "nnlua.core"
local json = require "nnlua.support.json"

---@class nn.Outcome
---@field result? any
---@field error? string
---@field params? table
---@field reads? nn.Reads for a journal

---Anything that runs trials by number.
---@class nn.Pool
---@field has_room fun(self): boolean
---@field start fun(self, number: integer)
---@field collect fun(self, seconds: number): integer?, nn.Outcome?

---@class nn.Workers
---@field run fun(number: integer): any, nn.Reads?
---@field noun string for a job, in messages
---@field size integer
---@field timeout? number
---@field offsets? any a resource, from when the first child started
---@field children userdata[]
---@field jobs {number: integer, deadline: number, pieces: string[]}[] one for each child
local Workers = {}
Workers.__index = Workers

function Workers:__close()
  local _ <close> = self.offsets
  for _, child in ipairs(self.children) do
    core.reap(child)
  end
end

---@return boolean
function Workers:has_room() return #self.jobs < self.size end

---@param number integer
---@return string
function Workers:outcome_text(number)
  local ran, result, reads = pcall(self.run, number)
  if ran and result == nil then
    ran, result = false, self.noun .. " returned nothing"
  elseif ran then
    ran, result = pcall(json.pack, result)
  end
  return json.encode(
    ran and { result = result, reads = reads and json.pack(reads) }
      or { error = json.pack(tostring(result)) }
  )
end

---@param number integer
function Workers:start(number)
  self.offsets = self.offsets or core.offsets()
  table.insert(
    self.children,
    core.spawn(function() return self:outcome_text(number) end, self.offsets)
  )
  table.insert(
    self.jobs,
    { number = number, deadline = core.clock() + (self.timeout or math.huge), pieces = {} }
  )
end

---@param place integer
---@param is_late boolean
---@return integer
---@return nn.Outcome
function Workers:finish(place, is_late)
  local ending, job = core.reap(table.remove(self.children, place)), table.remove(self.jobs, place)
  local sent = json.decode(table.concat(job.pieces))
  if sent then return job.number, json.unpack(sent) end
  return job.number,
    {
      error = is_late and ("%s passed its timeout of %g seconds"):format(self.noun, self.timeout)
        or self.noun .. " crashed: " .. ending,
    }
end

---Waits for at most some seconds, and gives a finished trial if there is one.
---@param seconds number
---@return integer?
---@return nn.Outcome?
function Workers:collect(seconds)
  local now = core.clock()
  for _, job in ipairs(self.jobs) do
    seconds = math.min(seconds, job.deadline - now)
  end
  local place, bytes = core.listen(self.children, seconds)
  core.run_hooks()
  if bytes == "" then return self:finish(place, false) end
  if bytes then return table.insert(self.jobs[place].pieces, bytes) end
  for late, job in ipairs(self.jobs) do
    if core.clock() >= job.deadline then return self:finish(late, true) end
  end
end

---@param noun string
---@param run fun(number: integer): any, nn.Reads?
---@param size integer
---@param timeout? number
---@return nn.Workers
return function(noun, run, size, timeout)
  return setmetatable(
    { noun = noun, run = run, size = size, timeout = timeout, children = {}, jobs = {} },
    Workers
  )
end
