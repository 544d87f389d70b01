-- net:predict: answers in the user's own terms.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local labels = require "nnlua.model.labels"

local predict = {}

local NAN = 0 / 0

local finders = setmetatable({}, { __mode = "k" })

---Finds a field among a network's inputs, or among the names that it knows and does not use.
---@param scaling nn.Scaling
---@return fun(name: any): {name: string, place: integer?}?
local function finder_for(scaling)
  if not finders[scaling] then
    local known = {}
    for place, input in ipairs(scaling.inputs) do
      known[place] = { name = input.name, place = place }
    end
    for _, names in ipairs { scaling.targets, scaling.ignored } do
      for _, name in ipairs(names) do
        known[#known + 1] = { name = name }
      end
    end
    finders[scaling] = columns.finder(known)
  end
  return finders[scaling]
end

---@param input nn.ScaledInput
---@param value any
---@param known? table<nn.Label, number> its categories
---@param decimal? string of the training file
---@return nn.Label
local function cell_for(input, value, known, decimal)
  if value == nil then return NAN end
  if known then
    local word = labels.canonical(value)
    return known[value] and value or known[word] and word or columns.parse(value, "number") or word
  end
  local number = columns.parse(value, "number")
  local with_comma = decimal and type(value) == "string" and core.parse_number(value, ",")
  if number and with_comma and number ~= with_comma then
    check.fail(
      'the field "%s" is "%s", which could have a decimal mark or grouped thousands: give it as a number',
      input.name,
      value
    )
  end
  local parsed = (input.kind == "number" or type(value) == "number" or number ~= number) and number
    or columns.parse(value, input.kind)
  return parsed
    or check.fail(
      'the field "%s" must be a %s, not %s',
      input.name,
      input.kind:match("^%a+"),
      core.describe(value)
    )
end

---A field that is left out is a missing value. An unknown one is harmless only if none is left out.
---@param record table
---@param scaling? nn.Scaling
---@return nn.Label[]
local function row_of(record, scaling)
  if not scaling then
    check.fail("this network has no column names: give it a list of numbers, or use nn.network_for")
  end
  ---@cast scaling nn.Scaling
  local find, given, found, unknown = finder_for(scaling), {}, 0, nil
  for name, value in pairs(record) do
    local field = find(name)
    if not field then
      unknown = name
    elseif field.place then
      given[field.place], found = value, found + 1
    end
  end
  if unknown ~= nil and found < #scaling.inputs then
    check.unknown("field", unknown, columns.names(scaling.inputs))
  end
  if found == 0 then
    check.fail(
      "the record has none of the fields: %s",
      table.concat(columns.names(scaling.inputs), ", ")
    )
  end
  local row = {}
  for place, input in ipairs(scaling.inputs) do
    row[place] =
      cell_for(input, given[place], scaling.lookups and scaling.lookups[place], scaling.decimal)
  end
  return row
end

---@param x any
---@param net nn.Network
---@return nn.Rows rows
---@return boolean is_single
local function rows_of(x, net)
  local state = core.state(net)
  if examples.is_dataset(x) then return require("nnlua.data.tensors").inputs(x, state), false end
  if type(x) ~= "table" then return x, core.is_tensor(x) and x:shape() == 1 end
  local first = rawget(x, 1)
  if first == nil then return row_of(x, state.scaling), true end
  if type(first) ~= "table" or rawlen(first) > 0 then return core.inputs(net, x) end
  local rows = {}
  for i, record in ipairs(x) do
    rows[i] = row_of(check.table(record, "record " .. i), state.scaling)
  end
  return rows, false
end

---@param list any[]
---@param steps integer
---@return any[] with a list for each example, if it has several steps
local function by_example(list, steps)
  if steps == 1 then return list end
  local lists = {}
  for first = 1, #list, steps do
    lists[#lists + 1] = table.move(list, first, first + steps - 1, 1, {})
  end
  return lists
end

---@param net nn.Network
---@param x any
---@return any
---@return any
function predict.predict(net, x)
  local state = core.state(net)
  local rows, is_single = rows_of(x, net)
  local outputs = net:forward(core.is_tensor(rows) and rows or core.inputs(net, rows))
  local count, names = outputs:shape(), labels.predicted(state)
  local answers, certainties
  if names then
    local classes, probabilities =
      core.classes_of(state.steps > 1 and outputs:reshape(count * state.steps, #names) or outputs)
    local row = core.find_cell(probabilities, 1, NAN)
    if row then
      check.fail(
        "the outputs for row %d are NaN, so it has no class: look for NaN or infinity in its inputs",
        (row - 1) // state.steps + 1
      )
    end
    answers =
      by_example(core.column_list(classes, { { 1, names } }, 1, count * state.steps), state.steps)
    certainties =
      by_example(core.column_list(probabilities, { { 1 } }, 1, count * state.steps), state.steps)
  else
    answers = state.outputs == 1 and core.column_list(outputs, { { 1 } }, 1, count)
      or outputs:totable()
  end
  if is_single then
    answers, certainties = answers[1], certainties and certainties[1]
  end
  if certainties then return answers, certainties end
  return answers
end

return predict
