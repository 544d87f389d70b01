-- One window of a convolution or of a pooling.

local arithmetic = require "nnlua.inspect.explain.arithmetic"
local extents = require "nnlua.layers.extents"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

---@type table<string, fun(working: nn.Working)>
local rules = {}

local MOST_SIDE = 5 -- of a window that is drawn

---@class nn.Tap
---@field line integer in the kernel, from 1
---@field column integer
---@field number integer in the kernel, from 0
---@field pixel? integer the input's position that it meets, from 0; none in the padding

---@param working nn.Working
---@param size_down integer
---@param size integer
---@return nn.Tap[]
local function taps_of(working, size_down, size)
  local operation, axes, taps = working.operation, #working.operation.shape - 1, {}
  local height, width = extents.leading(working:shape(1), axes)
  local position, columns = working:position(), operation.shape[axes]
  local function meets(place, tap, stride, dilation, before, length)
    local at = place * stride + tap * (dilation or 1) - (before or 0)
    if operation.op == "transposed_convolution" then
      at = math.tointeger((place + before - tap * dilation) / stride) or -1
    end
    return at >= 0 and at < length and at
  end
  for number = 0, size_down * size - 1 do
    local down = meets(
      position // columns,
      number // size,
      operation.stride_down,
      operation.dilation_down,
      operation.top,
      height
    )
    local across = meets(
      position % columns,
      number % size,
      operation.stride,
      operation.dilation,
      operation.left,
      width
    )
    taps[number + 1] = {
      line = number // size + 1,
      column = number % size + 1,
      number = number,
      pixel = down and across and down * width + across or nil,
    }
  end
  return taps
end

---Draws grids side by side, or if they are too wide, one under the other.
---@param working nn.Working
---@param taps nn.Tap[]
---@param grids {title: string, at: fun(tap: nn.Tap): number?}[]
local function draw(working, taps, grids)
  local last, blocks, rows = taps[#taps], {}, {}
  if last.line > MOST_SIDE or last.column > MOST_SIDE then return end
  for i, grid in ipairs(grids) do
    local cells = {}
    for _, tap in ipairs(taps) do
      local value = grid.at(tap)
      cells[tap.line] = cells[tap.line] or {}
      cells[tap.line][tap.column] = value and working.page:number(value) or "·"
    end
    blocks[i] = { grid.title, table.unpack(text.columns(cells, nil, " ")) }
  end
  for line = 1, last.line + 1 do
    rows[line] = { "", blocks[1][line], blocks[2] and blocks[2][line] }
  end
  local lines = text.columns(rows, "lll", "    ")
  if math.max(table.unpack(tables.map(lines, text.width))) > working.page.WIDTH then
    lines = {}
    for _, block in ipairs(blocks) do
      for _, line in ipairs(block) do
        lines[#lines + 1] = "    " .. line
      end
    end
  end
  table.move(lines, 1, #lines, #working.page.lines + 1, working.page.lines)
end

---@param working nn.Working
local function convolve(working)
  local op, from = working.operation.op, working:shape(1)
  local _, channel, channels = working:position()
  local inputs, taps = from[#from], taps_of(working, extents.leading(working:shape(2), #from - 1))
  local function pixel(tap, i) return tap.pixel and working:input(1, tap.pixel * inputs + i) end
  local function weight(tap, i)
    if op == "depthwise_convolution" then return working:input(2, tap.number * channels + i) end
    if op == "convolution" then
      return working:input(2, (tap.number * inputs + i) * channels + channel)
    end
    return working:input(2, (tap.number * channels + channel) * inputs + i)
  end
  local terms, strongest, most = {}, channel % inputs, -1
  local is_depthwise = op == "depthwise_convolution"
  for i = is_depthwise and channel or 0, is_depthwise and channel or inputs - 1 do
    local share = 0
    for _, tap in ipairs(taps) do
      terms[#terms + 1] = tap.pixel and working:product(pixel(tap, i), weight(tap, i))
      share = share + (tap.pixel and terms[#terms].value or 0)
    end
    if math.abs(share) > most then
      strongest, most = i, math.abs(share)
    end
  end
  draw(working, taps, {
    {
      title = inputs > 1 and ("window, channel %d of %d"):format(strongest + 1, inputs) or "window",
      at = function(tap) return pixel(tap, strongest) end,
    },
    { title = "kernel", at = function(tap) return weight(tap, strongest) end },
  })
  working:conclude(
    (working:sum(terms, "product", working.operation[3] and working:input(3, channel)))
  )
end
rules.convolution, rules.transposed_convolution, rules.depthwise_convolution =
  convolve, convolve, convolve

for op, reduction in pairs { max_pool = "max", mean_pool = "mean" } do
  rules[op] = function(working)
    local _, channel, channels = working:position()
    local taps, numbers = taps_of(working, working.operation.size_down, working.operation.size), {}
    for i, tap in ipairs(taps) do
      numbers[i] = working:input(1, tap.pixel * channels + channel)
    end
    draw(
      working,
      taps,
      { { title = "window", at = function(tap) return numbers[tap.number + 1] end } }
    )
    arithmetic.reduce(working, reduction, numbers)
  end
end

return rules
