-- Data sets from binary files, and from Lua rows.

local check = require "nnlua.check"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local infer = require "nnlua.data.infer"
local labels = require "nnlua.labels"
local layout = require "nnlua.data.layout"

local sources = {}

local MOST_COLUMNS = 100000

---@param count integer
local function check_column_count(count)
  if count > MOST_COLUMNS then
    check.fail("the data has %d columns: the limit is %d", count, MOST_COLUMNS)
  end
end

---@param tensor? nn.Tensor
---@param part integer
---@param prefix string
---@return nn.Column[]
local function numbered_columns(tensor, part, prefix)
  local list, count = {}, tensor and select(2, tensor:shape()) or 0
  check_column_count(count)
  for place = 1, count do
    list[place] = {
      name = part == 2 and count == 1 and prefix or prefix .. place,
      kind = "number",
      part = part,
      place = place,
    }
  end
  return list
end

---@param x nn.Tensor
---@param y? nn.Tensor
---@param task? "classify"|"regress"
---@return nn.Dataset
local function from_tensors(x, y, task)
  local features, targets = numbered_columns(x, 1, "column"), numbered_columns(y, 2, "target")
  local all = table.move(targets, 1, #targets, #features + 1, check.merged(features))
  local data = dataset.new {
    parts = { x, y },
    columns = all,
    features = features,
    targets = targets,
    is_named = false,
  }
  infer.task(data, task)
  return data
end

---@param images string
---@param label_path string
---@return nn.Dataset
function sources.idx(images, label_path)
  check.string(label_path, "the path of the labels")
  local x, y = core.read_idx(images, true), core.read_idx(label_path, false)
  local rows, label_rows, label_columns = x:shape(), y:shape()
  if label_columns > 1 then
    check.fail(
      "%s holds %d numbers for each row, not one label: the images go first",
      label_path,
      label_columns
    )
  end
  if rows ~= label_rows then
    check.fail("%s has %d images, but %s has %d labels", images, rows, label_path, label_rows)
  end
  return from_tensors(x, y, "classify")
end

---@param x_path string
---@param y_path? string
---@param given? table
---@return nn.Dataset
function sources.npy(x_path, y_path, given)
  local options = check.options(given, "nn.data.npy", { task = layout.RULES.task })
  local x, y = core.read_npy(x_path), y_path ~= nil and core.read_npy(y_path) or nil
  if y and x:shape() ~= y:shape() then
    check.fail("%s has %d rows, but %s has %d", x_path, x:shape(), y_path, (y:shape()))
  end
  return from_tensors(x, y, options.task)
end

---@param rows table[]
---@param are_numbers table<any, boolean>
---@return (integer|string)[]
local function ordered_keys(rows, are_numbers)
  local keys = {}
  for key in pairs(are_numbers) do
    if type(key) ~= (rawlen(rows[1]) > 0 and "number" or "string") then
      check.fail(
        "rows must all be lists, or all be records with named fields, but one has the key %s",
        core.describe(key)
      )
    end
  end
  if rawlen(rows[1]) == 0 then return labels.sorted(are_numbers) end
  for place = 1, rawlen(rows[1]) do
    keys[place] = place
  end
  for number, row in ipairs(rows) do
    if rawlen(row) ~= #keys then
      check.fail(
        "row %d has length %d, but row 1 has length %d (a missing value is 0/0, not nil)",
        number,
        rawlen(row),
        #keys
      )
    end
  end
  return keys
end

local ROWS_RULES = check.merged(layout.RULES, { header = check.list })

---@param rows table[]
---@param given? table
---@return nn.Dataset
function sources.rows(rows, given)
  local options = check.options(given, "nn.data.rows", ROWS_RULES)
  local are_numbers = core.keys_of(check.table(rows, "the rows"))
  if not next(are_numbers) then check.fail("there are no rows of data") end
  local keys, names = ordered_keys(rows, are_numbers), {}
  check_column_count(#keys)
  local are_lists = keys[1] == 1
  if options.header and not are_lists then
    check.fail("records have names, so they take no header")
  end
  if options.header then check.list(options.header, "header", #keys) end
  for place, key in ipairs(keys) do
    names[place] = not are_lists and key
      or options.header and check.string(options.header[place], "name " .. place .. " in header")
      or "column" .. place
  end
  options.target = options.target or { are_lists and -1 or nil }

  local plan, read_keys = layout.plan(names, options), {}
  for place, column in ipairs(plan.columns) do
    column.has_words = column.has_words or not are_numbers[keys[place]]
    read_keys[#read_keys + 1] = column.is_read and keys[place] or nil
  end
  local cells, dictionaries = core.cells_of(rows, read_keys, (layout.modes(plan):gsub("-", "")))
  return layout.build(
    plan,
    cells,
    dictionaries,
    { is_named = not are_lists or options.header ~= nil }
  )
end

return sources
