-- Copies and orders of tables.

local core = require "nnlua.core"

local tables = {}

---A new table with the entries of both, the second winning.
---@param first table
---@param second? table
---@return table
function tables.merged(first, second)
  local result = {}
  for key, value in pairs(first) do
    result[key] = value
  end
  if not second then return result end
  for key, value in pairs(second) do
    result[key] = value
  end
  return result
end

---@param list any[]
---@param f function of an entry
---@return any[]
function tables.map(list, f)
  local mapped = {}
  for i, value in ipairs(list) do
    mapped[i] = f(value)
  end
  return mapped
end

---@param words string with spaces between them
---@return table<string, true>
function tables.set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

---@param scores number[]
---@param count? integer of the first that take part
---@return integer[] their places, from the highest score down; of equals, the earliest first
function tables.ranking(scores, count)
  local order = {}
  for i = 1, count or #scores do
    order[i] = i
  end
  table.sort(
    order,
    function(a, b) return scores[a] > scores[b] or (scores[a] == scores[b] and a < b) end
  )
  return order
end

---@param list any[]
---@param score fun(entry: any): number
---@return any[] its entries in that order
function tables.ranked(list, score)
  return tables.map(tables.ranking(tables.map(list, score)), function(place) return list[place] end)
end

---Orders values of one type. Text goes by its bytes, whatever the locale says.
---@param a nn.Label
---@param b nn.Label
---@return boolean
local function precedes(a, b)
  if type(a) == "boolean" then return b == true and not a end
  if type(a) == "number" then return a < b end
  return core.precedes(a, b)
end

---A table's keys, which must be of one type, in order.
---@param set table<nn.Label, any>
---@return any[]
function tables.sorted_keys(set)
  local list = {}
  for key in pairs(set) do
    list[#list + 1] = key
    if type(key) ~= type(list[1]) then
      core.fail(
        ("labels must be of one type, but there are both %s and %s"):format(
          core.describe(list[1]),
          core.describe(key)
        )
      )
    end
  end
  table.sort(list, precedes)
  return list
end

---Its keys that are text, in order.
---@param set table
---@return string[]
function tables.names(set)
  local names = {}
  for key in pairs(set) do
    if type(key) == "string" then names[#names + 1] = key end
  end
  table.sort(names, core.precedes)
  return names
end

---The first few values of a list in that order, without sorting the rest.
---@param all nn.Label[]
---@param count integer
---@return nn.Label[]
function tables.lowest(all, count)
  local list = {}
  for _, value in ipairs(all) do
    local place = #list + 1
    while place > 1 and precedes(value, list[place - 1]) do
      list[place], place = list[place - 1], place - 1
    end
    list[place] = value
    list[count + 1] = nil
  end
  return list
end

return tables
