-- Tab completion. It reads tables raw, so none of the user's code runs.

local core = require "nnlua.core"
local scope = require "nnlua.host.scope"

local MOST_LISTED, LONGEST_CHAIN = 200, 20

---A value's own fields, and those that it inherits through tables.
---@param value any
---@return table<string, any>
local function fields_of(value)
  local fields = {}
  for _ = 1, LONGEST_CHAIN do
    for name, field in next, type(value) == "table" and value or {} do
      if type(name) == "string" and name:find("^[%a_][%w_]*$") and fields[name] == nil then
        fields[name] = field
      end
    end
    local metatable = debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
    if type(value) ~= "table" then break end
  end
  return fields
end

---@param chain string such as "nn.data." or "net:"
---@return table<string, any>
local function candidates_after(chain)
  local fields = fields_of(_G)
  for _, more in ipairs { scope.locals(), chain == "" and scope.KEYWORDS or {} } do
    for name, value in pairs(more) do
      fields[name] = value
    end
  end
  for name in chain:gmatch("[^.:]+") do
    fields = fields_of(fields[name])
  end
  return fields
end

---@param names string[]
---@return string
local function listing(names)
  local width, lines = 0, {}
  for _, name in ipairs(names) do
    width = math.max(width, #name + 2)
  end
  local across = math.max((core.terminal(1) or 80) // width, 1)
  for i = 1, math.min(#names, MOST_LISTED) do
    local line = (i - 1) // across + 1
    lines[line] = (lines[line] or "")
      .. names[i]
      .. (" "):rep(i % across == 0 and 0 or width - #names[i])
  end
  return table.concat(lines, "\n") .. (#names > MOST_LISTED and "\n..." or "")
end

---@param before string the line up to the cursor
---@return string? addition
---@return string? choices to show, when there is nothing to add
return function(before)
  local chain, start = before:match("[%w_.:]*$"):gsub("^.*%.%.", ""):match("^(.-)([%w_]*)$")
  local names = {}
  for name, value in pairs(chain:find("^[.:]") and {} or candidates_after(chain)) do
    local is_offered = name:sub(1, #start) == start and (start ~= "" or not name:find("^__"))
    names[#names + 1] = is_offered and (not chain:find(":$") or type(value) == "function") and name
      or nil
  end
  table.sort(names)
  local common = names[1] or start
  for _, name in ipairs(names) do
    while name:sub(1, #common) ~= common do
      common = common:sub(1, -2)
    end
  end
  if #common > #start then return common:sub(#start + 1) end
  return nil, names[2] and listing(names)
end
