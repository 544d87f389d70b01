-- nn.plot.images: a grid of pictures.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local images = {}

local MOST_PICTURES = 64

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

---@param numbers number[]
---@param first integer
---@param step integer
---@param black number
---@param white number
---@return string
local function bytes_of(numbers, first, step, black, white)
  local bytes = {}
  for i = first, #numbers, step do
    bytes[#bytes + 1] =
      string.char(math.floor((numbers[i] / 2 - black / 2) / (white / 2 - black / 2) * 255 + 0.5))
  end
  return table.concat(bytes)
end

---@param data nn.Dataset
---@param options table
---@return nn.Tensor the first rows
local function read_data(data, options)
  local dataset = require "nnlua.data.dataset"
  local first = dataset.take(data, nil, 1, math.min(#data, MOST_PICTURES))
  options.shape = options.shape or data.shape
  if not options.labels and #data.targets == 1 then
    options.labels = dataset.cells(first, data.targets[1], 1, #first)
  end
  return (dataset.new(tables.merged(first, { targets = {}, labels = false })):tensors())
end

---@param given nn.Rows|nn.Dataset
---@param settings? table
---@return nn.Figure
function images.images(given, settings)
  local options, is_data = check.options(settings, "nn.plot.images", RULES), check.is_dataset(given)
  local rows = is_data and given or core.is_tensor(given) and given or core.tensor(given)
  local total = is_data and #given or rows:shape()
  if options.labels then check.list(options.labels, "labels", total) end
  rows = is_data and read_data(given --[[@as nn.Dataset]], options)
    or core.take(rows --[[@as nn.Tensor]], nil, 1, math.min(total, MOST_PICTURES))
  local height, width, channels = table.unpack(shape_for(select(2, rows:shape()), options.shape))
  local black, white = range_of(rows)
  local apart, pictures = channels == 3 and 1 or channels, {} -- other channels are pictures of their own
  for place = 0, math.min(total * apart, MOST_PICTURES) - 1 do
    local row, channel = place // apart + 1, place % apart + 1
    local label = options.labels and options.labels[row]
    pictures[place + 1] = {
      bytes = bytes_of(rows:row(row):totable()[1], channel, apart, black, white),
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
