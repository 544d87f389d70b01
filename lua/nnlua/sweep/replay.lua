-- Decides which of a journal's results still hold, and has the doubtful ones run again.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local fingerprint = require "nnlua.sweep.fingerprint"
local journal = require "nnlua.sweep.journal"
local metrics = require "nnlua.sweep.metrics"
local reads = require "nnlua.sweep.reads"
local tables = require "nnlua.support.tables"

local replay = {}

local VERSION = require("nnlua").info().version

---A recorded trial that must run again and agree.
---@class nn.Doubt
---@field result any as recorded
---@field reason string
---@field first? nn.Outcome that did not agree

---@class nn.Replay
---@field journal nn.Journal
---@field trials table[]
---@field stamps table<string, {[1]: string, [2]: boolean?}> of reads, as they are now
---@field doubts table<integer, nn.Doubt> by the trial's number
local Replay = {}
Replay.__index = Replay

function Replay:__close() self.journal:close() end

---@param path string
---@param changes string
local function fail_as_stale(path, changes)
  check.fail(
    "the results in %s are stale, since this changed: %s. Name another journal, or delete that one",
    path,
    changes
  )
end

---@param old nn.JournalHeading
---@param new nn.JournalHeading
---@param holds_ours table<string, boolean>
---@return string[]
local function heading_changes(old, new, holds_ours)
  local found = {}
  if old.seed ~= new.seed then found[1] = ("the seed (%s, now %s)"):format(old.seed, new.seed) end
  local old_names, new_names =
    table.concat(old.parameters, ", "), table.concat(new.parameters, ", ")
  if old_names ~= new_names then
    table.insert(found, ("the parameter names (%s, now %s)"):format(old_names, new_names))
  end
  if old.code ~= new.code then table.insert(found, "the trial's code") end
  for _, name in ipairs(tables.names(tables.merged(old.data, new.data))) do
    local compares = old.nnlua == new.nnlua or not holds_ours[name]
    local follows_from_code = old.code ~= new.code and not (old.data[name] and new.data[name])
    if compares and old.data[name] ~= new.data[name] and not follows_from_code then
      table.insert(found, ('the data or code that the trial captures as "%s"'):format(name))
    end
  end
  return found
end

---@param read string
---@return string stamp
---@return boolean? is_opaque
function Replay:stamp(read)
  self.stamps[read] = self.stamps[read] or { reads.stamp(read) }
  return self.stamps[read][1], self.stamps[read][2]
end

---@param entry nn.JournalEntry
---@return string? the first thing that it read which is different now
function Replay:change_in(entry)
  for _, read in ipairs(tables.names(entry.reads or {})) do
    if entry.reads[read] ~= self:stamp(read) then
      return read == "reach" and "data or code that the trial reaches through what it captures"
        or ('the %s "%s"'):format(read:match("^(%S*) ?(.*)$"))
    end
  end
end

---Settings that look alike but cannot be told apart are known by their number.
---@param number integer
---@return string key
---@return string setting
---@return boolean is_opaque
function Replay:identify(number)
  local setting, is_opaque = fingerprint.deep(self.trials[number])
  return fingerprint.shallow(self.trials[number]),
    is_opaque and setting .. "-" .. number or setting,
    is_opaque
end

---Sorts the trials. Of those that cannot be checked by their reads, the oldest runs again for all.
---@return table<integer, nn.Outcome> outcomes that hold, if the doubtful ones agree
---@return integer[] doubtful
function Replay:recall()
  local outcomes, doubtful, oldest, witness = {}, {}, nil, nil
  for number in ipairs(self.trials) do
    local entry = self.journal:find(self:identify(number))
    local change = entry and entry.result ~= nil and self:change_in(entry)
    if entry and change then
      doubtful[#doubtful + 1] = number
      self.doubts[number] = { result = entry.result, reason = change }
    elseif entry and entry.result ~= nil then
      outcomes[number] = { result = entry.result }
      local is_unsure = entry.nnlua ~= VERSION or not entry.reads or entry.reads[reads.UNKNOWN]
      if is_unsure and not (oldest and oldest.line < entry.line) then
        oldest, witness = entry, number
      end
    end
  end
  if oldest and witness then
    outcomes[witness], doubtful[#doubtful + 1] = nil, witness
    self.doubts[witness] = {
      result = oldest.result,
      reason = "a program, a library or something else that the trial uses",
    }
  end
  return outcomes, doubtful
end

---Whether two fresh results have a part in common that the recorded one lacks. A part that differs
---from run to run, as a timing does, says nothing.
---@param recorded any
---@param first any
---@param second any
---@return boolean
local function contradicts(recorded, first, second)
  if type(first) ~= "table" or type(second) ~= "table" then
    local both_nan = first ~= first and second ~= second
    return both_nan and recorded == recorded or first == second and first ~= recorded
  end
  if type(recorded) ~= "table" then return true end
  for key in pairs(tables.merged(recorded, first)) do
    local is_timing = type(key) == "string" and metrics.is_timing(key)
    if not is_timing and contradicts(recorded[key], first[key], second[key]) then return true end
  end
  return false
end

---Records an outcome, unless its trial must run once more to tell a change from noise.
---@param number integer
---@param outcome nn.Outcome
---@return boolean is_settled
function Replay:settle(number, outcome)
  local doubt, stamps = self.doubts[number], {}
  if doubt and contradicts(doubt.result, (doubt.first or outcome).result, outcome.result) then
    if doubt.first then
      local now = outcome.error and "now fails with: " .. outcome.error or "gives another result"
      fail_as_stale(self.journal.path, ("%s (trial %d %s)"):format(doubt.reason, number, now))
    end
    doubt.first = outcome
    return false
  end
  local key, setting, is_opaque = self:identify(number)
  for read, stamp in pairs(tables.merged(outcome.reads or {}, { reach = true })) do
    if stamp == true then
      stamp = self:stamp(read)
      is_opaque = is_opaque or self.stamps[read][2] == true
    end
    stamps[read] = stamp
  end
  if is_opaque then stamps[reads.UNKNOWN] = "" end
  self.journal:add {
    key = key,
    setting = setting ~= key and setting or nil,
    params = self.trials[number],
    result = outcome.result,
    error = outcome.error,
    reads = outcome.result ~= nil and stamps or nil,
    nnlua = VERSION,
  }
  return true
end

---@param path string
---@param trial function
---@param trials table[]
---@param heading {seed: integer, parameters: string[]}
---@return nn.Replay
function replay.open(path, trial, trials, heading)
  local code, data, holds_ours = fingerprint.of_trial(trial)
  local new = tables.merged(heading, { code = code, data = data, nnlua = VERSION })
  -- Methods of strings and of our own objects can be reached without being named.
  local reach = {
    fingerprint.deep {
      trial,
      debug.getmetatable(""),
      core.network_metatable.__index,
      core.tensor_metatable.__index,
    },
  }
  local opened = journal.open(path, new)
  local changes = heading_changes(opened.heading, new, holds_ours)
  if changes[1] then
    opened:close()
    fail_as_stale(path, table.concat(changes, "; "))
  end
  return setmetatable(
    { journal = opened, trials = trials, stamps = { reach = reach }, doubts = {} },
    Replay
  )
end

return replay
