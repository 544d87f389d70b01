-- A grid of pictures in the terminal. With colour a cell is two pixels, and without it one shade.

local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

local GAP, SMALLEST_SIDE, LARGEST_SIDE = 2, 6, 32

---The pixels that one of fewer or more places covers.
---@param place integer from 0
---@param places integer
---@param pixels integer
---@return integer first
---@return integer last
local function covered(place, places, pixels)
  local first = math.min(place, places - 1) * pixels // places
  return first, math.min(math.max((place + 1) * pixels // places - 1, first), pixels - 1)
end

---@param gallery nn.Gallery
---@param bytes string
---@param line integer
---@param column integer
---@param size integer[] as it is drawn
---@return integer color
---@return number brightness from 0 to 1
local function pixel_at(gallery, bytes, line, column, size)
  local top, bottom = covered(line, size[1], gallery.height)
  local left, right = covered(column, size[2], gallery.width)
  local color, brightness = 0, 0
  for channel = 0, 2 do
    local sum = 0
    for y = top, bottom do
      for x = left, right do
        sum = sum
          + bytes:byte((y * gallery.width + x) * gallery.channels + channel % gallery.channels + 1)
      end
    end
    local mean = sum // ((bottom - top + 1) * (right - left + 1))
    color, brightness = color << 8 | mean, brightness + mean / 765
  end
  return color, brightness
end

---@param screen nn.Screen
---@param gallery nn.Gallery
---@param bytes string
---@param corner integer[] column and row
---@param size integer[]
local function draw(screen, gallery, bytes, corner, size)
  for line = 0, size[1] - 1, 2 do
    for column = 0, size[2] - 1 do
      local upper, upper_brightness = pixel_at(gallery, bytes, line, column, size)
      local lower, lower_brightness = pixel_at(gallery, bytes, line + 1, column, size)
      local cell = screen:cell(corner[1] + column, corner[2] + line // 2)
      cell.glyph = palette.SHADES[math.floor((upper_brightness + lower_brightness) * 2 + 0.5)]
      cell.colored = { glyph = "▀", color = upper, background = lower }
    end
  end
end

---@param gallery nn.Gallery
---@param width integer
---@param height integer
---@return nn.Screen
return function(gallery, width, height)
  local screen, pictures, side =
    new_screen(width), gallery.pictures, math.max(gallery.height, gallery.width)
  local scale =
    math.min(math.ceil(SMALLEST_SIDE / side), math.min(LARGEST_SIDE, width, 2 * height - 6) / side)
  local size = {
    math.max(math.floor(gallery.height * scale + 0.5), 1),
    math.max(math.floor(gallery.width * scale + 0.5), 1),
  }
  local across = math.max(size[2], pictures[1].label and 10 or 0) + GAP
  local down, top = math.ceil(size[1] / 2) + 1, gallery.title and 2 or 1
  local columns = (width + GAP) // across
  local shown = math.min(#pictures, columns * math.max((height + 1 - top) // down, 2))
  if gallery.title then screen:center(math.min(shown, columns) * across / 2, 1, gallery.title) end
  for place = 1, shown do
    local left, row = 1 + (place - 1) % columns * across, top + (place - 1) // columns * down
    local label = pictures[place].label
    draw(screen, gallery, pictures[place].bytes, { left, row }, size)
    if label then
      screen:write(left, row + down - 1, text.shorten(text.plain(label), across - 1))
    end
  end
  if gallery.total > shown then
    screen:write(
      1,
      screen.height + 1,
      ("the first %d of %s"):format(shown, text.count(gallery.total))
    )
  end
  return screen
end
