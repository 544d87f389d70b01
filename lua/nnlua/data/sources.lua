-- The ways to get a data set.

local check = require "nnlua.check"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"

local sources = {}

---@param images string
---@param labels string
---@return nn.Dataset
function sources.idx(images, labels)
  check.string(labels, "the path of the labels")
  local x, y = core.read_idx(images, true), core.read_idx(labels, false)
  local rows, label_rows, label_columns = x:shape(), y:shape()
  if label_columns > 1 then
    check.fail(
      "%s holds %d numbers for each row, not one label: the images go first",
      labels,
      label_columns
    )
  end
  if rows ~= label_rows then
    check.fail("%s has %d images, but %s has %d labels", images, rows, labels, label_rows)
  end
  return dataset.labelled(x, y)
end

return sources
