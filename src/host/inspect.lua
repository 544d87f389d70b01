-- Any value as text for the prompt: tables are opened up and abridged, and objects speak for themselves.

local scope = require "nnlua.host.scope"
local text = require "nnlua.support.text"

local WIDTH, MOST_DEPTH, LONGEST_STRING = 78, 4, 200
local MOST_ENTRIES = { 40, 16, 8, 6 } -- by depth
local COLORS = { number = 36, string = 32, boolean = 33, ["nil"] = 33 }
local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ['"'] = '\\"', ["\\"] = "\\\\" }

---@param words string
---@return integer
local function width_of(words) return text.width(text.plain((words:gsub("\27%[%d+m", "")))) end

---@param value string
---@return string
local function quoted(value)
  local is_text = utf8.len(value) and not value:find("\194[\128-\159]")
  local shown =
    value:sub(1, is_text and (utf8.offset(value, LONGEST_STRING + 1) or 0) - 1 or LONGEST_STRING)
  local escaped = shown:gsub(
    is_text and '[\0-\31\127"\\]' or '[\0-\31\127-\255"\\]',
    function(byte) return ESCAPES[byte] or ("\\x%02x"):format(byte:byte()) end
  )
  return '"'
    .. escaped
    .. (#shown < #value and ('"... (%s)'):format(text.count(#value, "byte")) or '"')
end

---Keys in order: the list part, and then the rest by type and value.
---@param value table
---@return any[]
---@return integer how many make up the list part
local function keys_of(value)
  local keys, others = {}, {}
  while rawget(value, #keys + 1) ~= nil do
    keys[#keys + 1] = #keys + 1
  end
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > #keys then others[#others + 1] = key end
  end
  table.sort(others, function(a, b)
    if type(a) ~= type(b) then return type(a) < type(b) end
    return (type(a) == "string" or type(a) == "number") and a < b
  end)
  local listed = #keys
  return table.move(others, 1, #others, listed + 1, keys), listed
end

---Entries go on one line if they fit. Short ones fill lines, and long ones get a line each.
---@param entries string[]
---@param indent string
---@param is_list boolean
---@return string
local function enclosed(entries, indent, is_list)
  local line = table.concat(entries, ", ")
  if not line:find("\n") and #indent + width_of(line) + 12 <= WIDTH then
    return "{" .. line .. "}"
  end
  local lines = {}
  for _, entry in ipairs(entries) do
    local joined = is_list and lines[1] and lines[#lines] .. " " .. entry .. ","
    if joined and not joined:find("\n") and width_of(joined) <= WIDTH then
      lines[#lines] = joined
    else
      lines[#lines + 1] = indent .. "  " .. entry .. ","
    end
  end
  return "{\n" .. table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@param value any
---@param has_color boolean
---@param open table<table, boolean> the tables that enclose it
---@param depth integer
---@return string
local function render(value, has_color, open, depth)
  local metatable, indent = debug.getmetatable(value), ("  "):rep(depth)
  if type(value) ~= "table" or (metatable and rawget(metatable, "__tostring")) then
    local words = type(value) == "string" and quoted(value)
      or type(value) == "function" and "function"
      or tostring(value):gsub("\n", "\n" .. indent)
    if depth > 0 and words:find("\n") then words = "\n" .. indent .. words end
    return has_color
        and COLORS[type(value)]
        and ("\27[%dm%s\27[0m"):format(COLORS[type(value)], words)
      or words
  end
  if open[value] then return "<cycle>" end
  if depth == MOST_DEPTH then return next(value) == nil and "{}" or "{...}" end

  open[value] = true
  local entries, keys, listed = {}, keys_of(value)
  for i, place in ipairs(text.abridge(#keys, MOST_ENTRIES[depth + 1])) do
    local key, label = keys[place], ""
    if place and place > listed then
      local is_name = type(key) == "string"
        and key:find("^[%a_][%w_]*$")
        and not scope.KEYWORDS[key]
      label = (is_name and key or "[" .. render(key, has_color, open, MOST_DEPTH) .. "]") .. " = "
    end
    entries[i] = place and label .. render(rawget(value, key), has_color, open, depth + 1)
      or ("... %s more"):format(text.count(#keys - MOST_ENTRIES[depth + 1] + 1))
  end
  open[value] = nil
  return enclosed(entries, indent, listed == #keys)
end

---@param value any
---@param has_color boolean
---@return string
return function(value, has_color)
  -- Text of several lines, such as what `explain` gives, is there to be read.
  if
    type(value) == "string"
    and value:find("\n")
    and utf8.len(value)
    and not value:find("[\0-\8\11-\31\127]")
  then
    return value
  end
  return render(value, has_color, {}, 0)
end
