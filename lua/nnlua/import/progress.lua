-- How far an import has come: what it may still allocate, and where its layers end.

local check = require "nnlua.support.check"
local recordings = require "nnlua.model.recording"

local progress = {}

-- Numbers that may be worked out at import, besides a few copies of those that the file holds.
local ALLOWANCE, COPIES = 1 << 25, 8

---@class nn.ImportProgress
---@field allowance number
---@field dtype nn.Dtype
---@field coarse_type? string one of under 32 bits that the file has
---@field node? table that is being imported
---@field heading? string|false the name of a node that is about to start a layer
---@field layer_name? string of the layer so far
---@field lengths table<integer, integer> for each input that is an index, how many it chooses among

---@return nn.ImportProgress
function progress.current()
  local memo = assert(recordings.current()).memo
  memo[progress] = memo[progress] or { allowance = ALLOWANCE, dtype = "float32", lengths = {} }
  return memo[progress]
end

---Comes before any allocation whose size the file chooses.
---@param count number
function progress.spend(count)
  local current = progress.current()
  current.allowance = current.allowance - count
  if current.allowance < 0 then
    check.fail("its constants would pass the limit of 2^25 numbers beyond its weights")
  end
end

---@param count integer of numbers that the file holds
function progress.earn(count) progress.spend(-COPIES * count) end

---Ends the layer so far with a value, unless that belongs to an earlier layer.
---@param value nn.Value
---@param is_last? boolean
function progress.end_layer(value, is_last)
  local recording, current = value.recording, progress.current() ---@cast recording -?
  local before = recording.layers[#recording.layers]
  local is_new = value.index > (before and before.last or 1)
  if is_last or (is_new and not recording.operations[value.index].is_shared) then
    recording:end_layer(value.index, current.layer_name, true)
    current.layer_name = nil
  end
end

---The input of a product, a convolution or the like. If its node heads a layer, the layer before
---ends here, and moving the numbers into place is a layer of its own.
---@param x nn.Array
---@param shape nn.Shape
---@return nn.Value that differs between examples
function progress.layer_input(x, shape)
  local current = progress.current()
  if current.heading and x.base.value then progress.end_layer(x.base.value) end
  local value = x:value(shape)
  if current.heading then
    progress.end_layer(value)
    current.layer_name = current.layer_name or current.heading ~= "" and current.heading or nil
    current.heading = nil
  end
  local is_shared = value.recording.operations[value.index].is_shared
  return is_shared and require("nnlua.model.value").emit { op = "linear", value } or value
end

return progress
