-- The notation of the plain loops, and its translation. Each line is one of:
--
--   for i < n do        for i = m < n do        if test then        end
--   name = value        TYPE name = value
--
-- A type is real (the network's), wide (float64) or whole, and is also a function that converts. A
-- value is Lua's arithmetic, or as a whole `test ? value : value`.

local notation = {}

---@param loop string
---@param indent string of each level
---@param translate fun(line: string): string
---@return string
local function by_line(loop, indent, translate)
  local lines, depth = {}, 1
  for line in loop:gmatch("%S[^\n]*") do
    depth = depth - (line == "end" and 1 or 0)
    lines[#lines + 1] = indent:rep(depth) .. translate((line:gsub("^for (%w+) <", "for %1 = 0 <")))
    depth = depth + ((line:find(" do$") or line:find(" then$")) and 1 or 0)
  end
  return table.concat(lines, "\n")
end

local LUA_CALLS = { real = "", wide = "", whole = "floor" }
local LUA_TYPES = { real = "local", wide = "local", whole = "local" }

---@param loop string
---@return string
function notation.to_lua(loop)
  return by_line(loop, "  ", function(line)
    line = line:gsub("(%a+)%f[(]", LUA_CALLS):gsub("^(%a+)%f[ ]", LUA_TYPES)
    line = line:gsub(
      "^for (.-) < (.*) do$",
      function(start, limit)
        return ("for %s, %s do"):format(
          start,
          math.tointeger(tonumber(limit)) and tonumber(limit) - 1 or limit .. " - 1"
        )
      end
    )
    return (line:gsub("= (.*) %? (.*) : ", "= (%1) and %2 or "))
  end)
end

local C_TYPES = { real = "real", wide = "double", whole = "size_t" }
local C_WORDS = { ["and"] = "&&", ["or"] = "||" }
local C_FUNCTIONS = { abs = "fabs", max = "fmax" }

---@param loop string
---@param suffix string of libm's functions for the network's type
---@return string
function notation.to_c(loop, suffix)
  local function call(name)
    if C_TYPES[name] then return "(" .. C_TYPES[name] .. ")" end
    return (C_FUNCTIONS[name] or name) .. (name == "floor" and "" or suffix)
  end
  return by_line(loop, "    ", function(line)
    if line == "end" then return "}" end
    line = line
      :gsub("(%w+)%f[(]", call)
      :gsub("^(%a+)%f[ ]", C_TYPES)
      :gsub("%a+", C_WORDS)
      :gsub("~=", "!=")
    line = line:gsub("^for (%w+) = (.-) < (.*) do$", "for (size_t %1 = %2; %1 < %3; %1++) {")
    line = line:gsub("^if (.*) then$", "if (%1) {")
    return line:find("{$") and line or line .. ";"
  end)
end

return notation
