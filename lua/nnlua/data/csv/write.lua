-- data:save

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local field = require "nnlua.data.csv.field"
local text = require "nnlua.support.text"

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

---@param add fun(name: string, source: nn.FieldSource)
---@param net nn.Network
---@param data nn.Dataset
local function add_predictions(add, net, data)
  local predict, state, outputs = require "nnlua.model.predict", core.state(net), net:forward(data)
  local predictions, probabilities = predict.answers(state, outputs)
  local outcomes, is_several = predict.outcomes(state), type(predictions[1]) == "table"
  for place = 1, is_several and #predictions[1] or 1 do
    local suffix = not is_several and ""
      or outcomes and state.steps == 1 and "_" .. outcomes[place]
      or place
    add("predicted" .. suffix, fields_of_list(predictions, is_several and place or nil))
  end
  if not outcomes or state.steps > 1 then return end
  if not is_several then add("probability", fields_of_list(assert(probabilities))) end
  local by_outcome = predict.by_outcome(state, outputs)
  for place, name in ipairs(outcomes) do
    add(
      "probability_" .. text.exact(name),
      function(first, count) return core.column_list(by_outcome, { { place } }, first, count, true) end
    )
  end
end

---@param data nn.Dataset
---@param path string
---@param given? table
return function(data, path, given)
  local net, names, sources = check.options(given, "save", RULES).predictions, {}, {}
  local taken = {}
  local function add(name, source)
    while taken[name] do -- as when a file is scored again
      name = name .. "_new"
    end
    taken[name], names[#names + 1], sources[#sources + 1] = true, field(name), source
  end
  for _, column in ipairs(data.columns) do
    add(column.name, fields_of_column(data, column))
  end
  if net then add_predictions(add, net, data) end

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
