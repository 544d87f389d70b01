-- nn.plot.images: a grid of pictures.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local images = {}

local MOST_PICTURES, MOST_NUMBERS = 64, 1 << 24

---@class nn.Gallery: nn.Description
---@field height integer
---@field width integer
---@field channels integer 1 or 3
---@field pictures {bytes: string, label: string?}[]
---@field total integer pictures, of which those are the first

local RULES = { title = check.string, shape = shapes.check, labels = check.list }

---@param count integer of numbers in a row
---@param shape? nn.Shape
---@return nn.Shape with three axes
local function shape_for(count, shape)
  for _, channels in ipairs(shape and {} or { 1, 3 }) do
    local side = math.tointeger(math.sqrt(count / channels))
    shape = shape or side and { side, side, channels }
  end
  if not shape or #shape < 2 or #shape > 3 or shapes.count(shape) ~= count then
    check.fail(
      "a row has %d numbers, so it needs a shape {height, width [, channels]} that holds as many",
      count
    )
  end
  return { shape[1], shape[2], shape[3] or 1 }
end

---The numbers that are drawn black and white. Where there are signs, zero is grey.
---@param rows nn.Tensor
---@return number black
---@return number white
local function range_of(rows)
  local lowest, highest = -(-rows):max(), rows:max()
  if lowest - lowest ~= 0 or highest - highest ~= 0 then
    check.fail("a picture cannot hold NaN or infinity")
  end
  if lowest >= 0 then return 0, math.max(highest, 1) end
  local reach = math.max(-lowest, highest)
  return -reach, reach
end

---@param numbers nn.Tensor a column
---@param black number
---@param white number
---@return string
local function bytes_of(numbers, black, white)
  local pieces, count, at_once = {}, numbers:shape(), 1024
  for first = 1, count, at_once do
    local piece = core.slice(numbers, first, 1, math.min(at_once, count + 1 - first)):totable()[1]
    for i = 1, #piece do
      piece[i] = ((piece[i] / 2 - black / 2) / (white / 2 - black / 2) * 255 + 0.5) // 1
    end
    pieces[#pieces + 1] = string.char(table.unpack(piece))
  end
  return table.concat(pieces)
end

---@param source nn.Tensor|nn.Dataset
---@param count integer
---@return nn.Tensor
---@return any[]? labels
local function first_rows(source, count)
  if core.is_tensor(source) then
    return core.take(source --[[@as nn.Tensor]], nil, 1, count)
  end
  local dataset = require "nnlua.data.dataset"
  local first = dataset.take(source --[[@as nn.Dataset]], nil, 1, count)
  return dataset.new(tables.merged(first, { targets = {}, labels = false })):tensors(),
    #first.targets == 1 and dataset.cells(first, first.targets[1], 1, count) or nil
end

---@param given nn.Rows|nn.Dataset
---@param settings? table
---@return nn.Figure
function images.images(given, settings)
  local options, is_data = check.options(settings, "nn.plot.images", RULES), check.is_dataset(given)
  local source = (is_data or core.is_tensor(given)) and given or core.tensor(given)
  local total = is_data and #source or source:shape()
  if options.labels then check.list(options.labels, "labels", total) end
  local _, count = first_rows(source, 1):shape()
  if count > MOST_NUMBERS then
    check.fail("a picture of %d numbers is too large: the limit is %d", count, MOST_NUMBERS)
  end
  local rows, targets = first_rows(source, math.min(total, MOST_PICTURES, MOST_NUMBERS // count))
  local labels = options.labels or targets
  local shape = options.shape or is_data and (source --[[@as nn.Dataset]]).shape or nil
  local height, width, channels = table.unpack(shape_for(count, shape))
  local black, white = range_of(rows)
  local apart, pictures = channels == 3 and 1 or channels, {} -- other channels are pictures of their own
  for place = 0, math.min(rows:shape() * apart, MOST_PICTURES) - 1 do
    local row, channel = place // apart + 1, place % apart + 1
    local label = labels and labels[row]
    local pixels = core.slice(rows, (row - 1) * count + 1, count // apart, apart)
    pictures[place + 1] = {
      bytes = bytes_of(pixels:columns(channel, channel), black, white),
      label = label ~= nil and channel == 1 and text.of(label) or nil,
    }
  end
  return new_figure {
    kind = "gallery",
    title = options.title,
    height = height,
    width = width,
    channels = channels // apart,
    pictures = pictures,
    total = total * apart,
  }
end

return images
