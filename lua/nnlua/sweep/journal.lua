-- The journal of a sweep: a heading, and then a line of JSON for each finished trial.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local json = require "nnlua.support.json"
local tables = require "nnlua.support.tables"

local journal = {}

local VERSION = 1

---@class nn.JournalHeading
---@field seed integer
---@field parameters string[]
---@field code string
---@field data table<string, string>
---@field nnlua? string the version that wrote it

---@class nn.JournalEntry: nn.Outcome
---@field key string
---@field setting? string
---@field nnlua? string
---@field line? integer once it has been read

---@class nn.Journal
---@field file file*
---@field path string
---@field length integer of its whole lines
---@field heading nn.JournalHeading
---@field entries nn.JournalEntry[] the last one for each setting
---@field places table<string, integer> of those, by setting
local Journal = {}
Journal.__index = Journal

function Journal:close() self.file:close() end

Journal.__close = Journal.close

---@param entry table
function Journal:write(entry)
  local line = json.encode(json.pack(entry)) .. "\n"
  core.append(self.file, self.path, self.length, line)
  self.length = self.length + #line
end

---@param entry nn.JournalEntry
function Journal:add(entry)
  local shown = {}
  for name, value in pairs(entry.params) do -- for people to read; the key is what counts
    shown[name] = value
    if type(value) == "table" and rawget(debug.getmetatable(value) or {}, "__tostring") then
      shown[name] = tostring(value)
    elseif not pcall(json.pack, value) then
      shown[name] = core.describe(value)
    end
  end
  self:write(tables.merged(entry, { params = shown }))
end

---@param key string
---@param setting string
---@return nn.JournalEntry?
function Journal:find(key, setting) return self.entries[self.places[setting] or self.places[key]] end

---@param line string
---@return table?
local function read_line(line)
  local unpacked, entry = pcall(json.unpack, json.decode(line))
  return unpacked and type(entry) == "table" and entry or nil
end

---@param list any
---@return boolean
local function holds_text(list)
  for _, value in pairs(type(list) == "table" and list or { false }) do
    if type(value) ~= "string" then return false end
  end
  return true
end

---@param path string
---@param heading? table
---@return nn.JournalHeading
local function checked_heading(path, heading)
  local version = heading and heading.nnlua_journal
  if math.type(version) and version > VERSION then
    check.fail(
      "%s comes from a newer nnlua: its format is version %s, and this one reads up to %d",
      path,
      version,
      VERSION
    )
  end
  if
    heading
    and version == VERSION
    and holds_text(heading.parameters)
    and holds_text(heading.data)
  then
    return heading
  end
  return check.fail("%s is not the journal of a sweep", path)
end

---@param entry table
---@return boolean
local function is_entry(entry)
  for name in pairs(type(entry.params) == "table" and entry.params or { false }) do
    if type(name) ~= "string" then return false end
  end
  return holds_text { entry.key or false, entry.setting, entry.error }
    and holds_text(entry.reads or {})
end

---Takes in the whole lines. What follows them was torn by a kill, and the next write cuts it off.
function Journal:read()
  local size, number = self.file:seek("end") or 0, 0
  self.file:seek("set")
  local _, problem = self.file:read(0)
  if problem then check.fail("cannot read the journal %s: %s", self.path, problem) end
  local text = self.file:read(size) or ""
  for line in (text:match("^.*\n") or ""):gmatch("([^\n]*)\n") do
    local entry = read_line(number == 0 and line:gsub("^\u{feff}", "") or line)
    number, self.length = number + 1, self.length + #line + 1
    if number == 1 then
      self.heading = checked_heading(self.path, entry)
    elseif entry and is_entry(entry) then
      local setting = entry.setting or entry.key
      local place = self.places[setting] or self.places[entry.key] or #self.entries + 1
      self.places[entry.key] = nil
      self.places[setting], self.entries[place], entry.line = place, entry, number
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
---@param mode string
---@return nn.Journal
local function new(path, mode)
  if path == "-" then check.fail('a journal must be a file, not "-"') end
  local file, problem = io.open(check.string(path, "the journal's path"), mode)
  if not file then return check.fail("cannot open the journal %s", problem) end
  return setmetatable({ file = file, path = path, length = 0, entries = {}, places = {} }, Journal)
end

---Opens a journal to add to. A new one gets the heading.
---@param path string
---@param heading nn.JournalHeading
---@return nn.Journal
function journal.open(path, heading)
  local opened, failing = new(path, "a+b"), true
  local _ <close> = setmetatable({}, { __close = function() return failing and opened:close() end })
  if not core.lock(opened.file) then check.fail("another sweep is writing to %s", path) end
  opened:read()
  if opened.length == 0 then
    opened.heading = heading
    opened:write(tables.merged(heading, { nnlua_journal = VERSION }))
  end
  failing = false
  return opened
end

---nn.journal
---@param path string
---@return nn.Results
function journal.journal(path)
  local opened <close> = new(path, "rb")
  local trials = {}
  opened:read()
  for i, entry in ipairs(opened.entries) do
    trials[i] = { params = entry.params, result = entry.result, error = entry.error }
  end
  if not trials[1] then check.fail("%s has no finished trials", path) end
  return require("nnlua.sweep.results").new(trials)
end

return journal
