-- A sweep under mpirun. Every rank runs the script. The first hands out trials by number and takes
-- some itself; at the end every rank gets all outcomes, so that the script goes on alike everywhere.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local json = require "nnlua.support.json"

local cluster = {}

local NAP = 2e-4 -- seconds between looks for a message

---@class nn.Ranks
---@field mpi table
---@field workers nn.Workers this rank's own
---@field idle integer[]
local Ranks = {}
Ranks.__index = Ranks

---@return boolean
function Ranks:has_room() return self.idle[1] ~= nil or self.workers:has_room() end

---@param number integer
function Ranks:start(number)
  if not self.idle[1] then return self.workers:start(number) end
  self.mpi.send(table.remove(self.idle), json.encode { trial = number })
end

---@return integer?
---@return nn.Outcome?
function Ranks:collect()
  local text, rank = self.mpi.receive()
  if not text then return self.workers:collect(NAP) end
  table.insert(self.idle, rank)
  return table.unpack(json.unpack(json.decode(text)))
end

---@param mpi table
---@param workers nn.Workers
---@return table the last message
local function serve(mpi, workers)
  while true do
    local number, outcome = workers:collect(workers:has_room() and NAP or 0.05)
    if number then mpi.send(0, json.encode(json.pack { number, outcome })) end
    local message = json.unpack(json.decode(mpi.receive() or "{}"))
    if message.outcomes or message.failure then return message end
    if message.trial then workers:start(message.trial) end
  end
end

---@param launch nn.Launch
---@return table mpi
---@return integer rank
---@return integer size
local function join(launch)
  local found, mpi = pcall(require, "nnlua.mpi")
  local fault, rank, size = "nnlua's MPI module is missing", 0, 1
  if not launch.offers_mpi then
    fault = "its tasks cannot reach each other"
  elseif found then
    rank, size = mpi.start()
    local agrees = rank == launch.rank and size == (launch.size or size)
    fault = not agrees and "nnlua's MPI module is for another MPI" or ""
  end
  if fault ~= "" then
    check.fail(
      "a launcher started this script %s times, but %s. Build nnlua with Open MPI (libopenmpi-dev), and use its mpirun or srun --mpi=pmix; or set NNLUA_MPI=0 if each process should sweep by itself",
      launch.size or "one or more",
      fault
    )
  end
  return mpi, rank, size
end

---@param launch nn.Launch
---@param workers nn.Workers
---@param lead fun(pool: nn.Pool): nn.Outcome[] runs on the first rank only
---@return nn.Outcome[]
function cluster.run(launch, workers, lead)
  local mpi, rank, size = join(launch)
  if rank > 0 then
    core.mute() -- from here on, it would only repeat what the first rank prints
    local last = serve(mpi, workers)
    return last.outcomes or error(last.failure, 0)
  end
  local ranks = setmetatable({ mpi = mpi, workers = workers, idle = {} }, Ranks)
  for place = 0, (size - 1) * workers.size - 1 do -- once for each of a rank's workers
    ranks.idle[place + 1] = size - 1 - place % (size - 1)
  end
  local led, result = pcall(lead, ranks)
  local last =
    json.encode(json.pack(led and { outcomes = result } or { failure = tostring(result) }))
  for other = 1, size - 1 do
    mpi.send(other, last)
  end
  return led and result or error(result, 0)
end

return cluster
