-- JSON with sorted keys and with values that come back exactly.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

local json = {}

json.encode = core.write_json

---@param text string
---@return table? nil unless the whole text is one object or list
function json.decode(text)
  local value = type(text) == "string" and core.parse_json(text)
  return type(value) == "table" and value or nil
end

local TAGS = { number = true, bytes = true, pairs = true }
local MOST_DEPTH = 50

---@param value table
---@param depth integer
---@return table
local function pack_table(value, depth)
  local packed, count, is_record = {}, 0, true
  for key, part in next, value do
    packed[key], count = json.pack(part, depth), count + 1
    is_record = is_record and type(key) == "string" and utf8.len(key) ~= nil and not key:find("\0")
  end
  local length = 0
  while packed[length + 1] ~= nil do
    length = length + 1
  end
  if count == length or (is_record and not (count == 1 and TAGS[next(value)])) then
    return packed
  end
  local entries = {}
  for key, part in pairs(packed) do
    entries[#entries + 1] = { json.pack(key, depth), part }
  end
  return { pairs = entries }
end

---Plain data in a form that survives: JSON has no infinity, no raw bytes and no keys but text.
---@param value any
---@param depth? integer
---@return any
function json.pack(value, depth)
  if type(value) == "number" then
    return value - value == 0 and value or { number = core.exact(value) }
  elseif type(value) == "string" and not utf8.len(value) then
    return { bytes = (value:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)) }
  elseif type(value) == "table" and depth ~= MOST_DEPTH then
    return pack_table(value, (depth or 0) + 1)
  elseif type(value) ~= "string" and type(value) ~= "boolean" then
    local what = type(value) == "table" and "a table that holds itself" or core.describe(value)
    error(what .. " is not plain data: use numbers, text, booleans and tables of those", 0)
  end
  return value
end

local NOT_FINITE = { inf = math.huge, ["-inf"] = -math.huge, nan = 0 / 0, ["-nan"] = 0 / 0 }

---@param packed any
---@return any
function json.unpack(packed)
  if type(packed) ~= "table" then return packed end
  local value, tag = {}, next(packed, (next(packed))) == nil and next(packed)
  if tag == "number" then return NOT_FINITE[packed.number] end
  if tag == "bytes" then
    return (
      tostring(packed.bytes):gsub(
        "%x%x",
        function(digits) return string.char(tonumber(digits, 16)) end
      )
    )
  end
  if tag == "pairs" then
    for _, pair in ipairs(check.list(packed.pairs, "a list of pairs")) do
      local key = json.unpack(check.list(pair, "a pair", 2)[1])
      if key == nil or key ~= key then check.fail("a pair has no key") end
      value[key] = json.unpack(pair[2])
    end
    return value
  end
  for key, part in pairs(packed) do
    value[key] = json.unpack(part)
  end
  return value
end

return json
