-- Data sets from binary files.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local infer = require "nnlua.data.infer"
local layout = require "nnlua.data.layout"
local tables = require "nnlua.support.tables"

local arrays = {}

---@param tensor? nn.Tensor
---@param part integer
---@param prefix string
---@return nn.Column[]
local function numbered_columns(tensor, part, prefix)
  local list, count = {}, tensor and select(2, tensor:shape()) or 0
  layout.check_column_count(count)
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
  local all = table.move(targets, 1, #targets, #features + 1, tables.merged(features))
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
function arrays.idx(images, label_path)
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
function arrays.npy(x_path, y_path, given)
  local options = check.options(given, "nn.data.npy", { task = layout.RULES.task })
  local x, y = core.read_npy(x_path), y_path ~= nil and core.read_npy(y_path) or nil
  if y and x:shape() ~= y:shape() then
    check.fail("%s has %d rows, but %s has %d", x_path, x:shape(), y_path, (y:shape()))
  end
  return from_tensors(x, y, options.task)
end

return arrays
