-- A data set as the tensors that a network takes.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local labels = require "nnlua.model.labels"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local tensors = {}

local NAN = 0 / 0
local MISSING_INPUT =
  "a value is missing (NaN), which only a flat network from nn.network_for can fill"

---The data set's columns for a network's, by name; by position where either has no names.
---@param data nn.Dataset
---@param wanted {name: string}[]
---@param is_named boolean
---@return nn.Column[]
local function matching_columns(data, wanted, is_named)
  if not (is_named and data.is_named) then
    local others = {}
    for _, column in ipairs(data.columns) do
      others[#others + 1] = column ~= data.targets[1] and column.part == 1 and column or nil
    end
    if #others == #wanted then return others end
    if #data.features == #wanted then return data.features end
    if is_named or data.is_named or #others < #wanted then
      check.fail(
        "the network takes %s, but the data has %d",
        text.count(#wanted, "column"),
        #data.features
      )
    end
  end
  local find, found = columns.finder(data.columns), {}
  for i, input in ipairs(wanted) do
    found[i] = find(input.name)
      or check.fail(
        'the network needs a column "%s", but the data has only: %s',
        text.plain(input.name),
        text.list(data.columns, "name", 400)
      )
  end
  return found
end

---@param data nn.Dataset
---@param column nn.Column
---@param kind nn.ColumnKind
---@param takes_truths? boolean
---@return nn.Pick
local function as_numbers(data, column, kind, takes_truths)
  if column.ambiguity and kind ~= "date_dmy" and kind ~= "date_mdy" then
    check.fail("%s", column.ambiguity)
  end
  return columns.as_numbers(data, column, kind, takes_truths)
end

---A few new categories are missing values. Nothing but new ones is another way to write them.
---@param data nn.Dataset
---@param column nn.Column
---@param input nn.ScaledInput
---@param x nn.Tensor
---@param place integer in x
local function check_some_known(data, column, input, x, place)
  for _, count in ipairs(core.count_codes(x, place, #input.categories)) do
    if count > 0 then return end
  end
  local values = assert(columns.distinct(data, column, #data))
  if values[2] ~= nil or dataset.complete_rows(data, { column }) >= 10 then
    check.fail(
      'the network knows none of the values in column "%s". It has %s, but the network learned %s',
      text.plain(column.name),
      text.list(values),
      text.list(input.categories)
    )
  end
end

---@param data nn.Dataset
---@param scaling nn.Scaling
---@return nn.Tensor
function tensors.scaled_inputs(data, scaling)
  if data.decimal_doubt and scaling.decimal then
    check.fail("%s (the network learned from a file with decimal commas)", data.decimal_doubt)
  end
  local takes_marks = scaling.missing and data.marks == require("nnlua.data.missing").DEFAULT
  if takes_marks then -- those of the training file apply too
    data = dataset.new(tables.merged(data, { marks = tables.merged(data.marks, scaling.marks) }))
  end
  local found, picks = matching_columns(data, scaling.inputs, scaling.is_named), {}
  for i, column in ipairs(found) do
    local numbers, input = scaling.lookups and scaling.lookups[i], scaling.inputs[i]
    picks[i] = numbers and columns.as_categories(data, column, numbers)
      or as_numbers(data, column, input.kind, input.is_flag)
  end
  local blanks = takes_marks and scaling.marks_numbers
  local x = blanks and core.project(data.parts[1], picks) or columns.project(data, 1, picks)
  for place, input in ipairs(scaling.inputs) do
    if input.categories and scaling.rules then
      check_some_known(data, found[place], input, x, place)
    end
    if blanks and not input.categories then core.blank(x, place, scaling.marks) end
  end
  return x
end

---@param data nn.Dataset
function tensors.check_features(data)
  dataset.check_inputs(data)
  for _, column in ipairs(data.features) do
    if column.ambiguity then check.fail("%s", column.ambiguity) end
  end
end

---@param data nn.Dataset
---@param tensor nn.Tensor
---@param list nn.Column[] that it was made of
---@param complaint string
local function check_complete(data, tensor, list, complaint)
  local total = tensor:dtype() == "pixel" and 0 or tensor:sum()
  for place, column in ipairs(total ~= total and list or {}) do
    local row = core.find_cell(tensor, place, NAN)
    if row then
      check.fail(
        '%s, column "%s": %s',
        columns.locate(data, row),
        text.plain(column.name),
        complaint
      )
    end
  end
end

---@param data nn.Dataset
---@param state nn.State
---@return nn.Tensor
local function grid_inputs(data, state)
  if data.vocabulary then return (require("nnlua.data.text").for_network(data, state)) end
  local x, wanted = data.parts[1], state.input_shape
  if data.series and state.series then
    require("nnlua.data.windows").check_channels(data.series.channels, state.series)
  end
  if data.series and #wanted == 2 and not shapes.equal(data.shape, wanted) then
    check.fail(
      "the network takes %s, but the windows are %s",
      shapes.text(wanted),
      shapes.text(data.shape)
    )
  end
  if data.shape and #data.shape == 3 and #wanted == 3 and not shapes.equal(data.shape, wanted) then
    check.fail(
      "the network takes %s, but the data has %s%s",
      shapes.text(wanted),
      shapes.text(data.shape),
      data.has_pictures
          and (": read it with {size = {%d, %d}, channels = %d}"):format(table.unpack(wanted))
        or ""
    )
  end
  if state.ports then require("nnlua.model.ports").check_order(state.ports, data.shape) end
  if x:dtype() == "pixel" then return require("nnlua.data.images").in_units(x, state) end
  if #wanted ~= 2 or data.series then check_complete(data, x, data.features, MISSING_INPUT) end -- or NaN may be padding
  return x
end

---@param data nn.Dataset
---@param state nn.State
---@return nn.Tensor
function tensors.inputs(data, state)
  if state.scaling then return tensors.scaled_inputs(data, state.scaling) end
  if data.is_grid then return grid_inputs(data, state) end
  tensors.check_features(data)
  local picks = {}
  for i, column in ipairs(data.features) do
    if column.kind == "category" then
      check.fail(
        'column "%s" holds categories, which only a network from nn.network_for can take',
        text.plain(column.name)
      )
    end
    picks[i] = { column.place, column.values }
  end
  local x = columns.project(data, 1, picks)
  check_complete(data, x, data.features, MISSING_INPUT)
  return x
end

---@param data nn.Dataset
---@param scaling? nn.Scaling
---@return nn.Column[]
local function target_columns(data, scaling)
  local find, found = columns.finder(data.is_named and data.columns or {}), {}
  for _, name in ipairs(scaling and scaling.is_named and scaling.targets or {}) do
    found[#found + 1] = find(name)
  end
  if scaling and found[1] and #found == #scaling.targets then return found end
  return data.targets[1] and data.targets
    or check.fail('the data has no target: name one, as in {target = "species"}')
end

---@param data nn.Dataset
---@param list nn.Column[]
---@param complaint? string where a value is missing
---@return nn.Tensor
function tensors.amounts(data, list, complaint)
  local picks = {}
  for i, column in ipairs(list) do
    picks[i] = as_numbers(data, column, column.kind == "category" and "number" or column.kind, true)
  end
  local y = core.project(data.parts[list[1].part], picks)
  check_complete(data, y, list, complaint or "the target is missing")
  return y
end

---@param data nn.Dataset
---@param column nn.Column
---@param numbers table<nn.Label, number>
---@return nn.Tensor
local function classes(data, column, numbers)
  local cells = data.parts[column.part]
  local y = core.project(cells, { columns.as_categories(data, column, numbers) })
  local row = core.find_cell(y, 1, NAN)
  if row then
    local cell = cells:get(row, column.place)
    local label = column.words and column.words[cell] or math.tointeger(cell) or cell
    check.fail(
      "%s: the label %s is not one of net:classes()",
      columns.locate(data, row),
      core.describe(label)
    )
  end
  return y
end

---@param data nn.Dataset
---@param state nn.State
---@param known? nn.Labels
---@return nn.Tensor x
---@return nn.Tensor y
---@return nn.Labels? labels
function tensors.for_network(data, state, known)
  if data.vocabulary then return require("nnlua.data.text").for_network(data, state) end
  local targets = target_columns(data, state.scaling)
  data = dataset.with_targets(data, targets)
  local x = tensors.inputs(data, state)
  if not known and data.labels and not (state.scaling and state.scaling.centers) then
    known = labels.for_outputs(data.labels, state.outputs)
  end
  return x,
    known and classes(data, targets[1], known.targets) or tensors.amounts(data, targets),
    known
end

---@param data nn.Dataset
---@param for_batches? boolean whether x may be the data's own, perhaps of pixels
---@return nn.Tensor x
---@return nn.Tensor? y
function tensors.tensors(data, for_batches)
  tensors.check_features(data)
  data = dataset.with_targets(data)
  local picks = {}
  for i, column in ipairs(data.features) do
    picks[i] = { column.place, column.values }
    if column.kind == "category" then
      picks[i] = columns.as_categories(data, column, labels.numbers(columns.categories(column)))
    end
  end
  local x = columns.project(data, 1, picks)
  if x == data.parts[1] and not for_batches then
    x = core.tensor(x, x:dtype() == "pixel" and "float32" or x:dtype())
  end
  if not data.labels then return x, data.targets[1] and tensors.amounts(data, data.targets) end

  local y = classes(data, data.targets[1], labels.numbers(data.labels))
  if #data.labels <= 2 then return x, y - 1 end
  local one_hot = core.zeros(#data.labels, #data.labels, "float64")
  for class = 1, #data.labels do
    one_hot:set(class, class, 1)
  end
  return x, core.take(one_hot, y, 1, #data)
end

return tensors
