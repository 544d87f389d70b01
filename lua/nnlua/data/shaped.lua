-- The ends of a network for data that has a shape. Their scaling is part of the program, since it is
-- the same at every position.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local layers = require "nnlua.layers"
local network = require "nnlua.model.network"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local tensors = require "nnlua.data.tensors"

local shaped = {}

---@param hidden table
---@return boolean whether its first layer with weights is a dense one
function shaped.starts_flat(hidden)
  for place, entry in ipairs(hidden) do
    local layer = layers.of(entry, "hidden layer " .. place)
    if layer.net then return #core.state(layer.net).input_shape == 1 end
    if not layer.rate then return layer.is_dense == true end
  end
  return true
end

---@param rows nn.Tensor
---@return number[] means of the columns
---@return number[] deviations
---@return number? white if the numbers look like pixels
local function moments_of(rows)
  local means, deviations, lowest, highest, fractions = {}, {}, math.huge, -math.huge, 0
  for i, facts in ipairs(columns.facts(rows)) do
    means[i], deviations[i] =
      facts.mean, facts.deviation > math.abs(facts.mean) * 1e-6 and facts.deviation or 1
    lowest, highest, fractions =
      math.min(lowest, facts.lowest), math.max(highest, facts.highest), fractions + facts.fractions
  end
  if lowest < 0 or highest > (fractions > 0 and 1 or 255) then return means, deviations end
  return means, deviations, highest > 1 and 255 or 1
end

---@param data nn.Dataset
---@return number white
---@return function? scale
local function input_scaling(data)
  local shape, x = assert(data.shape), data.parts[1]
  if x:dtype() == "pixel" then return 1 end
  if #shape == 3 and (shape[1] == 1 or shape[1] == 3) and shape[3] > 4 and shape[2] > 4 then
    check.fail(
      "the rows are %s, which looks like channels first, but the channels must come last: save numpy.moveaxis(x, 1, -1). For rows that truly have this shape, use nn.network",
      shapes.text(shape)
    )
  end
  local rows = x:shape()
  local sample =
    core.take(x, core.fair_order(rows, 0), 1, math.min(rows, (1 << 22) // shapes.count(shape) + 1))
  local means, deviations, white = moments_of(sample:reshape(-1, shape[#shape]))
  if white == 1 then return 1 end
  if white and #shape == 3 then
    return white, function(value) return value / white end
  end
  return 0, function(value) return (value - means) / deviations end
end

---@param entry any
---@param before function
---@return nn.Layer that works on what the function makes of its input
local function after(before, entry)
  local layer = layers.of(entry, "a hidden layer")
  local function record(_, x, activation) return layer:record(before(x), activation) end
  return layers.new(tables.merged(layer, { record = record }))
end

local function flat(x) return x:reshape(-1) end

---@param data nn.Dataset
---@param outputs integer
---@return nn.Layer|function
local function last_layer(data, outputs)
  if data.task ~= "regress" then return after(flat, outputs) end
  local means, deviations = moments_of(tensors.amounts(dataset.with_targets(data), data.targets))
  return function(x) return after(flat, outputs)(x) * deviations + means end
end

---A series may drift out of the range that it was trained on. So the network also sees the changes
---from step to step, and forecasts the change from the last value.
---@param data nn.Dataset
---@return function scale
---@return function last_layer
local function series_ends(data)
  local plan, x, y = assert(data.series), table.unpack(data.parts)
  local width, values = #plan.channels, require "nnlua.model.value"
  local means, deviations = moments_of(x:reshape(-1, width))
  local _, change_sizes = moments_of(
    (plan.past > 1 and x:columns(width + 1, plan.past * width) - x:columns(
      1,
      (plan.past - 1) * width
    ) or x):reshape(-1, width)
  )
  local last_values ---@type nn.Value
  local function scale(given)
    last_values = plan.targets > 0
        and require("nnlua.layers.embedding").last()(given):slice(width - plan.targets + 1, width)
      or given
    local changes = values.emit {
      op = "depthwise_convolution",
      given - means,
      values.at(
        values.index(
          (core.zeros(2, width, "float64") + core.tensor { { -1 }, { 1 } })
            / core.tensor(change_sizes)
        )
      ),
      shape = data.shape,
      stride_down = 1,
      stride = 1,
      dilation_down = 1,
      dilation = 1,
      top = 0,
      left = 1,
      anchor = 0,
    }
    return require("nnlua.model.functions").concat {
      ((given - means) / deviations):clamp(-4, 4),
      changes:clamp(-6, 6),
    }
  end
  return scale,
    function(hidden)
      local drifts, sizes = moments_of(y - require("nnlua.data.windows").last_values(x, plan))
      local change = after(flat, #drifts)(hidden) * sizes + drifts
      return (change:reshape(plan.ahead, -1) + last_values):reshape(-1)
    end
end

---@param data nn.Dataset
---@param hidden table
---@param outputs integer
---@return table
function shaped.entries(data, hidden, outputs)
  local white = 0
  local scale, last
  if data.series then
    scale, last = series_ends(data)
  else
    white, scale = input_scaling(data)
  end
  local entries = table.move(hidden, 1, #hidden, 2, { network.pixels(assert(data.shape), white) })
  table.insert(entries, data.task == "regress" and last or last_layer(data, outputs))
  if shaped.starts_flat(hidden) then entries[2] = after(flat, entries[2]) end
  if scale then entries[2] = after(scale, entries[2]) end
  return entries
end

return shaped
