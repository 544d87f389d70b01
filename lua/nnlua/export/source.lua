-- What the writers of Lua and of C share.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local source = {}

---@param template string
---@param values table for each `$name`
---@return string
function source.fill(template, values) return (template:gsub("%$([%a_]+)", values)) end

---Collects pieces of text, filling in each `$name` from a table.
---@param values table
---@return string[] pieces
---@return fun(template: string, more?: table)
function source.writer(values)
  local pieces = {}
  return pieces,
    function(template, more)
      pieces[#pieces + 1] = source.fill(template, tables.merged(values, more))
    end
end

---A string constant in which nothing but letters, digits and harmless marks stands for itself.
---@param words string
---@param escape string the format of one byte's code
---@return string
function source.quote(words, escape)
  return '"'
    .. words:gsub("[^0-9A-Za-z _.,:;=()+<>-]", function(byte) return escape:format(byte:byte()) end)
    .. '"'
end

---@param list (string|integer)[]
---@return string the entries, each followed by a comma, in lines of about 80 columns
function source.list(list)
  local pieces, width = {}, 80
  for i, entry in ipairs(list) do
    local word = tostring(entry)
    local breaks = width + #word > 76
    pieces[i], width =
      (breaks and "\n    " or " ") .. word .. ",", (breaks and 0 or width) + #word + 2
  end
  return table.concat(pieces)
end

---Plain data as Lua.
---@param value any
---@return string
function source.lua(value)
  if type(value) == "string" then return source.quote(value, "\\%03d") end
  if type(value) ~= "table" then return require("nnlua.support.text").exact(value) end
  local entries, keyed = tables.map(value, source.lua), {}
  for key, part in pairs(value) do
    keyed[#keyed + 1] = not entries[key] and ("[%s] = %s"):format(source.lua(key), source.lua(part))
      or nil
  end
  table.sort(keyed, core.precedes)
  table.move(keyed, 1, #keyed, #entries + 1, entries)
  return entries[4] and "{" .. source.list(entries) .. "\n}"
    or "{" .. table.concat(entries, ", ") .. "}"
end

return source
