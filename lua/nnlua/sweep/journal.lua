-- The journal of a sweep: a heading, and then a line of JSON for each finished trial.

local check = require "nnlua.check"
local core = require "nnlua.core"
local fingerprint = require "nnlua.sweep.fingerprint"
local json = require "nnlua.json"

local journal = {}

local VERSION = 1

---@class nn.Journal
---@field file file*
---@field path string
---@field length integer of its whole lines
---@field results table<string, any> by the fingerprint of their parameters
local Journal = {}
Journal.__index = Journal

function Journal:__close() self.file:close() end

---@param entry table
function Journal:write(entry)
  local line = json.encode(json.pack(entry)) .. "\n"
  core.append(self.file, self.path, self.length, line)
  self.length = self.length + #line
end

---@param params table
---@return any
function Journal:recall(params) return self.results[fingerprint.of(params)] end

---@param params table
---@param outcome nn.Outcome
function Journal:record(params, outcome)
  local shown = {}
  for name, value in pairs(params) do -- for people to read; the key is what counts
    shown[name] = value
    if not pcall(json.pack, value) then shown[name] = core.describe(value) end
  end
  self:write {
    key = fingerprint.of(params),
    params = shown,
    result = outcome.result,
    error = outcome.error,
  }
end

---@param old table
---@param new table
---@return string[]
local function changes(old, new)
  local found = {}
  found[1] = old.seed ~= new.seed and ("the seed (%s, now %s)"):format(old.seed, new.seed) or nil
  local old_names, new_names =
    table.concat(old.parameters, ", "), table.concat(new.parameters, ", ")
  found[#found + 1] = old_names ~= new_names
      and ("the parameter names (%s, now %s)"):format(old_names, new_names)
    or nil
  found[#found + 1] = old.code ~= new.code and "the trial's code" or nil
  for _, name in ipairs(check.sorted_keys(check.merged(old.data, new.data))) do
    local is_news = old.data[name] ~= new.data[name]
      and (old.code == new.code or (old.data[name] and new.data[name]))
    found[#found + 1] = is_news
        and ('the data or code that the trial captures as "%s"'):format(name)
      or nil
  end
  return found
end

---@param line string
---@return table?
local function read_line(line)
  local unpacked, entry = pcall(json.unpack, json.decode(line))
  return unpacked and type(entry) == "table" and entry or nil
end

---@param path string
---@param old? table
---@param heading table
local function check_heading(path, old, heading)
  local version = old and old.nnlua_journal
  if math.type(version) and version > VERSION then
    check.fail(
      "%s comes from a newer nnlua: its format is version %s, and this one reads up to %d",
      path,
      version,
      VERSION
    )
  end
  local compared, changed = pcall(changes, old, heading)
  if version ~= VERSION or not compared then
    check.fail("%s is not the journal of a sweep", path)
  end
  if changed[1] then
    check.fail(
      "the results in %s are stale, since this changed: %s. Name another journal, or delete that one",
      path,
      table.concat(changed, "; ")
    )
  end
end

---Takes in the whole lines. What follows them was torn by a kill, and the next write cuts it off.
---@param text string
---@param heading table
function Journal:read(text, heading)
  local number = 0
  for line in (text:match("^.*\n") or ""):gmatch("([^\n]*)\n") do
    local entry = read_line(number == 0 and line:gsub("^\u{feff}", "") or line)
    number, self.length = number + 1, self.length + #line + 1
    if number == 1 then
      check_heading(self.path, entry, heading)
    elseif entry and type(entry.key) == "string" then
      if entry.result ~= nil then self.results[entry.key] = entry.result end
    elseif line:find("%S") then
      check.fail(
        "%s, line %d is damaged: delete that line, and its trial will run again",
        self.path,
        number
      )
    end
  end
  local opening = '{"code":"'
  if number == 0 and text:sub(1, #opening) ~= opening:sub(1, #text) then
    check.fail("%s is not the journal of a sweep", self.path)
  end
end

---@param path string
---@param trial function
---@param names string[]
---@param seed integer
---@return nn.Journal
function journal.open(path, trial, names, seed)
  local heading = { nnlua_journal = VERSION, seed = seed, parameters = names }
  heading.code, heading.data = fingerprint.of_trial(trial)
  local file, problem = io.open(path, "a+b")
  if not file then return check.fail("cannot open the journal %s", problem) end
  local opened = setmetatable({ file = file, path = path, length = 0, results = {} }, Journal)
  local failing = true
  local _ <close> = setmetatable({}, { __close = function() return failing and file:close() end })
  if not core.lock(file) then check.fail("another sweep is writing to %s", path) end
  local size = file:seek("end") or 0
  file:seek("set")
  opened:read(file:read(size) or "", heading)
  if opened.length == 0 then opened:write(heading) end
  failing = false
  return opened
end

return journal
