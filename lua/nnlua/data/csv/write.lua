-- data:save

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local field = require "nnlua.data.csv.field"

local CELLS_AT_ONCE = 50000

local RULES = { predictions = check.rule("a network", core.is_network) }

---@alias nn.FieldSource fun(first: integer, count: integer): string[]

---@param data nn.Dataset
---@param column nn.Column
---@return nn.FieldSource
local function fields_of_column(data, column)
  local map = column.words and {}
  for cell, word in ipairs(column.words or {}) do
    map[cell] = type(word) == "string" and word:find("^%-?%d+$") and word
      or field(column.kind == "number" and column.values[cell] or word)
  end
  return function(first, count)
    return core.column_list(data.parts[column.part], { { column.place, map } }, first, count, true)
  end
end

---@param list any[]
---@param place? integer in each entry
---@return nn.FieldSource
local function fields_of_list(list, place)
  return function(first, count)
    local fields = table.move(list, first, first + count - 1, 1, {})
    for row, value in ipairs(fields) do
      fields[row] = field(place and value[place] or value)
    end
    return fields
  end
end

---@param data nn.Dataset
---@param path string
---@param given? table
return function(data, path, given)
  local net, names, sources = check.options(given, "save", RULES).predictions, {}, {}
  local function add(name, source)
    names[#names + 1], sources[#sources + 1] = field(name), source
  end
  for _, column in ipairs(data.columns) do
    add(column.name, fields_of_column(data, column))
  end
  if net then
    local predictions, probabilities = net:predict(data)
    local outputs = type(predictions[1]) == "table" and #predictions[1]
    for place = 1, outputs or 1 do
      add(
        "predicted" .. (outputs and place or ""),
        fields_of_list(predictions, outputs and place or nil)
      )
    end
    if probabilities then add("probability", fields_of_list(probabilities)) end
  end

  local done = 0
  core.write_file(path, function()
    local count = math.min(#data - done, CELLS_AT_ONCE // #sources + 1)
    if count == 0 then return nil end
    local lines, by_column, row = { done == 0 and table.concat(names, ",") or nil }, {}, {}
    for i, source in ipairs(sources) do
      by_column[i] = source(done + 1, count)
    end
    for number = 1, count do
      for i, fields in ipairs(by_column) do
        row[i] = fields[number]
      end
      lines[#lines + 1] = #row == 1 and row[1] == "" and "NA" or table.concat(row, ",")
    end
    done = done + count
    return table.concat(lines, "\n") .. "\n"
  end)
end
