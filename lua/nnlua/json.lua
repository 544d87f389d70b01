-- JSON through dkjson, with sorted keys and with values that come back exactly.

local core = require "nnlua.core"
local dkjson = require "dkjson"

local json = {}

---@param value any
---@param keys table<string, boolean>
local function collect_keys(value, keys)
  for key, part in pairs(type(value) == "table" and value or {}) do
    keys[key] = type(key) == "string" or nil
    collect_keys(part, keys)
  end
end

---@param value table
---@return string
function json.encode(value)
  local keys = {}
  collect_keys(value, keys)
  return dkjson.encode(value, { keyorder = require("nnlua.labels").sorted(keys) }) --[[@as string]]
end

---@param text string
---@return table? nil unless the whole text is one object or list
function json.decode(text)
  local ran, value, after = pcall(dkjson.decode, text, 1, nil, nil, nil)
  return ran and type(value) == "table" and not text:find("%S", after) and value or nil
end

---dkjson keeps 14 digits of a float, and JSON holds only UTF-8. Those go in as tagged text.
---@param value nn.Label
---@return any
function json.pack(value)
  if math.type(value) == "float" then return { number = core.exact(value) } end
  if type(value) ~= "string" or utf8.len(value) then return value end
  return { bytes = (value:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)) }
end

local NOT_FINITE = { inf = math.huge, ["-inf"] = -math.huge, nan = 0 / 0, ["-nan"] = 0 / 0 }

---@param packed any
---@return nn.Label?
function json.unpack(packed)
  if type(packed) ~= "table" then return packed end
  if type(packed.number) == "string" then
    return NOT_FINITE[packed.number] or core.parse_number(packed.number, ".")
  end
  if type(packed.bytes) ~= "string" then return nil end
  return (packed.bytes:gsub("%x%x", function(digits) return string.char(tonumber(digits, 16)) end))
end

return json
