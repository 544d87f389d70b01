-- The plain loops of convolution and pooling: see loops.lua.

local extents = require "nnlua.layers.extents"
local source = require "nnlua.export.source"
local tables = require "nnlua.support.tables"

---@type table<string, nn.Loop>
local loops = {}

-- Each tap of the kernel joins a patch with a pixel, unless that lies in the padding.
local EACH_TAP = [[
  for p < $positions do
    for j < $channels do
      y[p * $channels + j] = $start
    end
  end
  for line < $lines do
    for column < $columns do
      whole patch = (line * $columns + column) * $outputs
      for u < $size_down do
        for v < $size do
          whole down = line * $stride_down + u * $dilation_down + 1
          whole across = column * $stride + v * $dilation + 1
          if down > $top and down <= $top + $height and across > $left and across <= $left + $width then
            whole pixel = ((down - 1 - $top) * $width + across - 1 - $left) * $inputs
            whole tap = (u * $size + v) * $inputs
            for i < $inputs do
              $step
            end
          end
        end
      end
    end
  end]]

for op, step in pairs {
  convolution = [[
    real x = a[pixel + i]
    whole row = (tap + i) * $outputs
    for j < $outputs do
      y[patch + j] = y[patch + j] + x * b[row + j]
    end]],
  transposed_convolution = [[
    real sum = y[pixel + i]
    whole row = (tap + i) * $outputs
    for j < $outputs do
      sum = sum + a[patch + j] * b[row + j]
    end
    y[pixel + i] = sum]],
  depthwise_convolution = "y[patch + i] = y[patch + i] + a[pixel + i] * b[tap + i]",
} do
  loops[op] = function(operation, a, weights, bias)
    local image, patches, axes = a, operation.shape, #a - 1
    if op == "transposed_convolution" then
      image, patches = patches, image
    end
    local sizes = { inputs = image[#a], outputs = patches[#a], start = bias and "c[j]" or 0 }
    sizes.height, sizes.width = extents.leading(image, axes)
    sizes.lines, sizes.columns = extents.leading(patches, axes)
    sizes.size_down, sizes.size = extents.leading(weights, axes)
    return source.fill(EACH_TAP, { step = step }), tables.merged(operation, sizes)
  end
end

for op, step in pairs { max_pool = "x > total or x ~= x ? x : total", mean_pool = "total + x" } do
  loops[op] = function(operation, a)
    local is_mean = op == "mean_pool"
    local sizes = {
      step = step,
      start = is_mean and 0 or "a[corner]",
      share = is_mean and " / " .. operation.size_down * operation.size or "",
      width = a[#a - 1],
    }
    sizes.lines, sizes.columns = extents.leading(operation.shape, #a - 1)
    return [[
      for line < $lines do
        for column < $columns do
          for j < $channels do
            whole corner = (line * $stride_down * $width + column * $stride) * $channels + j
            real total = $start
            for u < $size_down do
              for v < $size do
                real x = a[corner + (u * $width + v) * $channels]
                total = $step
              end
            end
            y[(line * $columns + column) * $channels + j] = total$share
          end
        end
      end]],
      tables.merged(operation, sizes)
  end
end

return loops
