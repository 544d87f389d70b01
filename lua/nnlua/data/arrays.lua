-- Data sets from binary files.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local grids = require "nnlua.data.grids"
local layout = require "nnlua.data.layout"

local arrays = {}

---@param shape nn.Shape of a row in the file
---@param is_grey boolean whether two axes are an image, and not steps of several numbers
---@return nn.Shape?
local function shape_of(shape, is_grey)
  if #shape == 2 and is_grey then shape[3] = 1 end
  return shape[2] and shape or nil
end

---@param x nn.Tensor
---@param y? nn.Tensor
---@param shape? nn.Shape
---@param task? "classify"|"regress"
---@return nn.Dataset
local function from_tensors(x, y, shape, task)
  local targets = grids.targets(y)
  if not shape then layout.check_column_count((select(2, x:shape()))) end
  return grids.new({ parts = { x, y }, targets = targets, shape = shape }, targets, task)
end

---@param images string
---@param label_path string
---@return nn.Dataset
function arrays.idx(images, label_path)
  check.string(label_path, "the path of the labels")
  local x, shape = core.read_idx(images, true)
  local y = core.read_idx(label_path, false)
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
  return from_tensors(x, y, shape_of(shape, true), "classify")
end

---@param x_path string
---@param y_path? string
---@param given? table
---@return nn.Dataset
function arrays.npy(x_path, y_path, given)
  local options = check.options(given, "nn.data.npy", { task = layout.RULES.task })
  local x, shape, has_bytes = core.read_npy(x_path)
  local y = y_path ~= nil and core.read_npy(y_path) or nil
  if y and x:shape() ~= y:shape() then
    check.fail("%s has %d rows, but %s has %d", x_path, x:shape(), y_path, (y:shape()))
  end
  return from_tensors(x, y, shape_of(shape, has_bytes), options.task)
end

return arrays
