-- Calls every public function with good arguments of which some are spoilt: nnlua monkey.lua SEED ROUNDS
-- It writes files, so it belongs in a scratch folder. It prints each call that fails badly.
local calls = require "support.calls"
local is_deliberate = require "support.errors"
local nn = require "nnlua"

math.randomseed(tonumber(arg[1]))

local function cyclic()
  local t = { 1, 2 }
  t[3], t.me = t, t
  return t
end

local NAN = 0 / 0

-- stylua: ignore
local ODD = {
  true, false, 0, 1, 2, -1, 0.5, -0.0, NAN, math.huge, -math.huge, 1e300, 1 << 40, math.maxinteger, math.mininteger,
  "", "x", "relu", "1", "\0\xff", "%s$", {}, { {} }, { 1 }, { 1, 2, 3 }, { { 1, 2 }, { 3 } }, { { 1, 2 }, 3 }, { 1, "x" },
  { NAN, NAN }, { { math.huge, 1 } }, { { { 1 } } }, { x = 1 }, { [0] = 1, [2] = 2 }, { true, false, true }, cyclic(), { cyclic() },
  setmetatable({}, { __index = { 1, 2 } }), type, function() end, coroutine.create(type), io.stdin,
  nn.zeros(1, 1), nn.zeros(3, 2), nn.zeros(2, 5) / 0, nn.adam(), nn.dense(1), nn.network { 1, 1 }, nn.data.xor(),
}

-- A copy with one part, at any depth, replaced or removed.
local function spoilt(value, depth)
  local keys, copy = {}, {}
  for key, part in
    next,
    type(value) == "table" and not getmetatable(value) and depth < 4 and value or {}
  do
    keys[#keys + 1], copy[key] = key, part
  end
  if not keys[1] or (depth > 0 and math.random(3) == 1) then return ODD[math.random(#ODD + 2)] end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  local key = keys[math.random(#keys)]
  copy[key] = spoilt(copy[key], depth + 1)
  return copy
end

io.stdout:setvbuf("line")
local say = print
_G.print = function() end -- luacheck: ignore 122 (help prints)
for name, f, good in calls.each() do
  for round = 1, tonumber(arg[2]) do
    local arguments = spoilt({ good() }, 0)
    if round % 4 == 0 then arguments = spoilt(arguments, 0) or {} end
    -- So many epochs are no mistake, and would only take long.
    if
      name == "net:fit"
      and type(arguments[4]) == "table"
      and math.type(rawget(arguments[4], "epochs"))
      and arguments[4].epochs > 9
    then
      arguments[4].epochs = 2
    end
    if
      name == "net:generate"
      and type(arguments[3]) == "table"
      and math.type(rawget(arguments[3], "length"))
    then
      arguments[3].length = math.min(arguments[3].length, 9)
    end
    if name == "nn.learn" and type(arguments[2]) ~= "number" then
      arguments[2] = select(2, good())
    end
    local ran, result = pcall(calls.make, f, type(arguments) == "table" and arguments or {})
    if ran then
      ran, result = pcall(tostring, result)
    end
    if not ran and not is_deliberate(result) then say(name, result) end
  end
end
say("done")
