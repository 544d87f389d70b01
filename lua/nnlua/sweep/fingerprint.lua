-- Short names for values that stay the same from run to run, as long as the values do.

local core = require "nnlua.core"
local read_bytecode = require "nnlua.sweep.bytecode"

local fingerprint = {}

local LIBRARY = debug.getinfo(1, "S").source:match("^(.*)sweep/fingerprint%.lua$")
local STANDARD_MODULES =
  { "_G", "coroutine", "debug", "io", "math", "os", "string", "table", "utf8", "nnlua" }

---Lua's own libraries and ours are known by name.
---@return table<any, string>
local function known_values()
  local known = { [package] = "package" }
  for _, module in ipairs(STANDARD_MODULES) do
    local fields = package.loaded[module] or {}
    known[fields] = module
    for name, value in next, fields do
      local is_users = module == "_G"
        and type(value) == "function"
        and debug.getinfo(value, "S").what ~= "C"
      if type(value) == "function" and not is_users and (module ~= "_G" or not known[value]) then
        local label = module .. "." .. tostring(name)
        known[value] = known[value] and known[value] < label and known[value] or label
      end
    end
  end
  for _, kind in ipairs { "activation", "loss" } do
    for name, row in pairs(require("nnlua.catalog").rows[kind]) do
      known[row.call] = name
    end
  end
  return known
end

---A function's code, and by name its upvalues and the globals that it reads.
---@param f function
---@return string
---@return table<string, any>
local function anatomy(f)
  local captured, environment, place = {}, {}, nil
  for index = 1, debug.getinfo(f, "u").nups do
    local name, value = debug.getupvalue(f, index)
    if name == "_ENV" then
      environment, place = value, index - 1
    else
      captured[name] = { index, value } -- the index tells `a - b` from `b - a`
    end
  end
  local code, globals = read_bytecode(f, place)
  for name in pairs(globals) do
    captured[name] = captured[name] or { 0, rawget(environment, name) }
  end
  return code, captured
end

local known ---@type table<any, string>

local digest

---Entries go in the order of their keys' hashes, since `next` has another order in every run.
---@param value table
---@param seen table<any, string>
---@return string[]
local function table_parts(value, seen)
  local parts, hashes, keys, metatable = {}, {}, {}, debug.getmetatable(value)
  local type_name = metatable and rawget(metatable, "__name")
  for key in next, value do
    if not (key == "path" and type_name == "data set") then -- a file may move
      local hash = math.type(key) == "integer" and key or core.hash(digest(key, seen))
      hashes[#hashes + 1], keys[hash] = hash, key
    end
  end
  table.sort(hashes)
  for i, hash in ipairs(hashes) do
    parts[i] = string.pack("j", hash) .. digest(rawget(value, keys[hash]), seen)
  end
  -- Our own metatables change from version to version, and their names say enough.
  parts[#parts + 1] =
    digest(type_name and { type_name, rawget(metatable, "kind") } or metatable, seen)
  return parts
end

---@param value any
---@param seen table<any, string> what has been met already, which also ends cycles
---@return string
function digest(value, seen)
  local kind = math.type(value) or type(value)
  if kind == "float" then return string.pack("c1d", "f", value) end
  if kind == "integer" then return string.pack("c1j", "i", value) end
  if kind == "string" then return string.pack("c1s4", "s", value) end
  if not value or value == true or known[value] or seen[value] then
    return known[value] or seen[value] or tostring(value)
  end
  seen[value] = "cycle"

  local parts = { kind }
  if core.is_tensor(value) then
    parts = { value:dtype(), core.hash(value), value:shape() }
  elseif core.is_network(value) then
    parts = {
      value:dump(),
      digest({ core.state(value).functions, table.unpack(core.state(value).loss) }, seen),
    }
  elseif kind == "function" then
    local info = debug.getinfo(value, "S")
    if info.what ~= "C" and info.source:sub(1, #LIBRARY) ~= LIBRARY then
      local code, captured = anatomy(value)
      parts = { code, digest(captured, seen) }
    elseif info.what ~= "C" and info.source:find("schedules%.lua$") then
      parts = { digest(select(2, anatomy(value)), seen) }
    end
  elseif kind == "table" then
    parts = table_parts(value, seen)
  end
  seen[value] = ("%016x"):format(core.hash(table.concat(parts, "|")))
  return seen[value]
end

---@param value any
---@return string
function fingerprint.of(value)
  known = known or known_values()
  return ("%016x"):format(core.hash(digest(value, {})))
end

---@param trial function
---@return string code
---@return table<string, string> data by the name under which the trial knows it
function fingerprint.of_trial(trial)
  if debug.getinfo(trial, "S").what == "C" then return fingerprint.of(trial), {} end
  local code, captured = anatomy(trial)
  for name, value in pairs(captured) do
    captured[name] = fingerprint.of(value)
  end
  return fingerprint.of(code), captured
end

return fingerprint
