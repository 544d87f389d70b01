-- Short names for values that stay the same from run to run, as long as the values do.
--
-- A shallow fingerprint knows libraries and classes by name, and is fixed by the journal's format.
-- A deep one covers all that can be reached from the value.

local core = require "nnlua.core"
local read_bytecode = require "nnlua.sweep.bytecode"

local fingerprint = {}

local LIBRARY = debug.getinfo(1, "S").source:match("^(.*)sweep/fingerprint%.lua$")
local STANDARD_MODULES =
  { "_G", "coroutine", "debug", "io", "math", "os", "string", "table", "utf8", "nnlua" }
local BASE_FUNCTIONS = [[assert collectgarbage dofile error getmetatable ipairs load loadfile next
  pairs pcall print rawequal rawget rawlen rawset require select setmetatable tonumber tostring type
  warn xpcall]]

---@param value any
---@return boolean
local function is_c_function(value)
  return type(value) == "function" and debug.getinfo(value, "S").what == "C"
end

---@return table<any, string>
local function shallow_names()
  local names = { [package] = "package" }
  for _, module in ipairs(STANDARD_MODULES) do
    local fields = package.loaded[module] or {}
    names[fields] = module
    for name, value in next, fields do
      if type(value) == "function" and (module ~= "_G" or is_c_function(value)) then
        local label = module .. "." .. tostring(name)
        if not names[value] or label < names[value] then names[value] = label end
      end
    end
  end
  for _, kind in ipairs { "activation", "loss" } do
    for name, row in pairs(require("nnlua.model.catalog").rows[kind]) do
      names[row.call] = name
    end
  end
  return names
end

---Only what no script can have changed: the C functions of Lua's libraries and ours.
---@param shallow table<any, string>
---@return table<any, string>
local function deep_names(shallow)
  local names = { [io.stdin] = "stdin", [io.stdout] = "stdout", [io.stderr] = "stderr" }
  for _, fields in ipairs {
    core,
    core.network_metatable.__index,
    core.tensor_metatable.__index,
    debug.getmetatable(""),
    getmetatable(io.stdin).__index,
  } do
    for name, value in next, fields do
      names[value] = is_c_function(value) and name or nil
    end
  end
  for value, name in pairs(shallow) do
    if is_c_function(value) and not name:find("^_G%.") then names[value] = name end
  end
  for name in BASE_FUNCTIONS:gmatch("%S+") do
    if is_c_function(rawget(_G, name)) then names[_G[name]] = name end
  end
  return names
end

---@class nn.Walk
---@field is_deep boolean
---@field names table<any, string> of what is not looked into
---@field seen table<any, string> what has been met already, which also ends cycles
---@field is_opaque? boolean whether it met something that it could not look into
---@field holds_ours? boolean whether it met something that another version may build otherwise
local Walk = {}
Walk.__index = Walk

local names_by_depth ---@type table<boolean, table<any, string>>

---@param is_deep boolean
---@return nn.Walk
local function new_walk(is_deep)
  if not names_by_depth then
    local shallow = shallow_names()
    names_by_depth = { [false] = shallow, [true] = deep_names(shallow) }
  end
  return setmetatable({ is_deep = is_deep, names = names_by_depth[is_deep], seen = {} }, Walk)
end

---A global as `__index` would find it. A function there stands for whatever it gives.
---@param environment any
---@param name string
---@return any
local function look_up(environment, name)
  for _ = 1, 100 do
    if type(environment) ~= "table" then break end
    if rawget(environment, name) ~= nil then return rawget(environment, name) end
    environment = rawget(debug.getmetatable(environment) or {}, "__index")
  end
  return environment
end

---A function's code, and by name its upvalues and the globals that it reads.
---@param f function
---@param is_deep? boolean
---@return string
---@return table<any, any>
local function anatomy(f, is_deep)
  local captured, environment, place = {}, {}, nil
  for index = 1, debug.getinfo(f, "u").nups do
    local name, value = debug.getupvalue(f, index)
    if name == "_ENV" then
      environment, place = value, index - 1
    else
      captured[is_deep and index or name] = { index, value } -- the index tells a - b from b - a
    end
  end
  local code, globals, reads_any = read_bytecode(f, place)
  for name in pairs(globals) do
    captured[name] = captured[name] or { 0, (is_deep and look_up or rawget)(environment, name) }
  end
  if is_deep and reads_any then captured._ENV = environment end
  return code, captured
end

---Entries go in the order of their keys' hashes, since `next` has another order in every run.
---@param value table
---@return string[]
function Walk:table_parts(value)
  value = rawget(debug.getmetatable(value) or {}, "sealed") or value -- see optimizers.lua
  local parts, hashes, keys, metatable = {}, {}, {}, debug.getmetatable(value)
  local type_name = metatable and rawget(metatable, "__name")
  for key in next, value do
    if not (key == "path" and type_name == "data set") then -- a file may move
      local hash = math.type(key) == "integer" and key or core.hash(self:digest(key))
      hashes[#hashes + 1], keys[hash] = hash, key
    end
  end
  table.sort(hashes)
  for i, hash in ipairs(hashes) do
    parts[i] = string.pack("j", hash) .. self:digest(rawget(value, keys[hash]))
  end
  local by_name = type_name and not self.is_deep and { type_name, rawget(metatable, "kind") }
  self.holds_ours = self.holds_ours or type_name == "data set" or type_name == "layer"
  parts[#parts + 1] = self:digest(by_name or metatable)
  return parts
end

---@param value any
---@return boolean
local function is_module(value)
  for name, module in next, package.loaded do
    if rawequal(module, value) then return tostring(name):find("^nnlua") ~= nil end
  end
  return false
end

---The state of a closure, such as an iterator, whose code is ours or C.
---@param f function
---@return any[]
local function state_of(f)
  local state = {}
  for index = 1, debug.getinfo(f, "u").nups do
    local name, value = debug.getupvalue(f, index)
    local is_code = name ~= "" and (name == "_ENV" or type(value) == "function" or is_module(value))
    if not is_code then state[index] = value end
  end
  return state
end

---@param f function
---@return string[]
function Walk:function_parts(f)
  local info = debug.getinfo(f, "S")
  if info.what ~= "C" and info.source:sub(1, #LIBRARY) ~= LIBRARY then
    local code, captured = anatomy(f, self.is_deep)
    return { code, self:digest(captured) }
  end
  self.is_opaque = self.is_opaque or info.what == "C"
  self.holds_ours = self.holds_ours or info.what ~= "C"
  if self.is_deep then return { info.short_src:match("[^/]*$"), self:digest(state_of(f)) } end
  return { info.source:find("schedules%.lua$") and self:digest(select(2, anatomy(f))) or "function" }
end

---Each frame's function and locals, or the function that it has yet to start.
---@param thread thread
---@return any[]
local function frames_of(thread)
  local frames = { core.first_function(thread) }
  while coroutine.status(thread) == "suspended" and debug.getinfo(thread, #frames, "f") do
    local level = #frames
    local frame = { [0] = debug.getinfo(thread, level, "f").func }
    for index = 1, math.maxinteger do
      local name, value = debug.getlocal(thread, level, index)
      if not name then break end
      frame[index] = value
    end
    frames[level + 1] = frame
  end
  return frames
end

---What only a deep walk can say of a value.
---@param value any
---@return string[]?
function Walk:deep_parts(value)
  if rawequal(value, package) then
    local modules = {}
    for name, module in next, package.loaded do
      local is_ours = tostring(name):find("^nnlua")
      modules[name] = not (is_ours or names_by_depth[false][module]) and module or nil
    end
    return { self:digest(modules) }
  elseif rawequal(value, io) then
    return { self:digest(io.input()), table.unpack(self:table_parts(io)) }
  elseif io.type(value) == "file" and core.file_stamp(value) then
    return { core.file_stamp(value) }
  elseif type(value) == "thread" or type(value) == "userdata" then
    self.is_opaque = true
    return { self:digest(type(value) == "thread" and frames_of(value) or debug.getmetatable(value)) }
  end
end

---@param value any
---@return string[]
function Walk:parts(value)
  if core.is_tensor(value) then return { value:dtype(), core.hash(value), value:shape() } end
  if core.is_network(value) then
    local state = core.state(value)
    self.holds_ours = true
    return {
      value:dump(),
      self:digest { state.program.pairs, state.loss.f or state.loss[1], state.loss[2] },
    }
  end
  local parts = self.is_deep and self:deep_parts(value)
  if parts then return parts end
  if type(value) == "function" then return self:function_parts(value) end
  return type(value) == "table" and self:table_parts(value) or { type(value) }
end

---@param value any
---@return string
function Walk:digest(value)
  local kind = math.type(value) or type(value)
  if kind == "float" then return string.pack("c1d", "f", value) end
  if kind == "integer" then return string.pack("c1j", "i", value) end
  if kind == "string" then return string.pack("c1s4", "s", value) end
  if kind == "nil" or kind == "boolean" then return tostring(value) end
  local known = self.names[value] or self.seen[value]
  if known then return known end
  self.seen[value] = "cycle"
  self.seen[value] = ("%016x"):format(core.hash(table.concat(self:parts(value), "|")))
  return self.seen[value]
end

---@param value any
---@return string
---@return boolean holds_ours whether another version of nnlua may give another
function fingerprint.shallow(value)
  local walk = new_walk(false)
  return ("%016x"):format(core.hash(walk:digest(value))), walk.holds_ours == true
end

---@param value any
---@return string
---@return boolean is_opaque whether something could differ without changing it
function fingerprint.deep(value)
  local walk = new_walk(true)
  return ("%016x"):format(core.hash(walk:digest(value))), walk.is_opaque == true
end

---Shallow ones, as a journal's heading has them.
---@param trial function
---@return string code
---@return table<string, string> data by the name under which the trial knows it
---@return table<string, boolean> holds_ours by the same names
function fingerprint.of_trial(trial)
  if is_c_function(trial) then return fingerprint.shallow(trial), {}, {} end
  local code, captured = anatomy(trial)
  local holds_ours = {}
  for name, value in pairs(captured) do
    captured[name], holds_ours[name] = fingerprint.shallow(value)
  end
  return fingerprint.shallow(code), captured, holds_ours
end

return fingerprint
