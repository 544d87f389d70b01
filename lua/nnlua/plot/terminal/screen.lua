-- A grid of character cells, on which Braille dots give lines 2 x 4 pixels to a cell.
-- Columns and rows count from 1 at the top left.

local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

---@class nn.Screen
---@field width integer
---@field rows table<integer, table<integer, {glyph: string?, dots: integer?, color: integer?, background: integer?, colored: table?}>>
---@field height integer the last row that is used
local Screen = {}
Screen.__index = Screen

local BRIGHTER_BLUE = 0x0087ff -- fine dots must show on dark and on light terminals
local DOT_BITS = { [0] = { [0] = 1, 2, 4, 64 }, { [0] = 8, 16, 32, 128 } }

---@param column integer
---@param row integer
---@return table
function Screen:cell(column, row)
  if column < 1 or column > self.width or row < 1 then return {} end
  self.height, self.rows[row] = math.max(self.height, row), self.rows[row] or {}
  self.rows[row][column] = self.rows[row][column] or {}
  return self.rows[row][column]
end

---Writes any text, made safe for a terminal, and returns the column after it.
---@param column integer
---@param row integer
---@param words any
---@param color? integer
---@param background? integer
---@return integer
function Screen:write(column, row, words, color, background)
  local last
  for glyph in
    text.shorten(text.plain(words), math.max(self.width - column + 1, 1)):gmatch(utf8.charpattern)
  do
    local width = text.width(glyph)
    if width == 0 then
      if last then last.glyph = last.glyph .. glyph end
    else
      last = self:cell(column, row)
      last.glyph, last.background, last.colored = glyph, background or last.background, nil
      last.color = color and last.background and palette.tint(color, 0, 0.7) or color -- dark on a tint
      if width == 2 then self:cell(column + 1, row).glyph = "" end
    end
    column = column + width
  end
  return column
end

---@param middle number
---@param row integer
---@param words any
---@param color? integer
function Screen:center(middle, row, words, color)
  local width = text.width(text.plain(words))
  self:write(
    math.max(math.min(math.floor(middle - (width - 1) / 2 + 0.5), self.width - width + 1), 1),
    row,
    words,
    color
  )
end

---@param x number in dots, from 0
---@param y number
---@param color? integer
function Screen:dot(x, y, color)
  x, y = math.floor(x), math.floor(y)
  local cell = self:cell(x // 2 + 1, y // 4 + 1)
  if cell.glyph then return end
  cell.dots, cell.color =
    (cell.dots or 0) | DOT_BITS[x % 2][y % 4], color == palette.BLUE and BRIGHTER_BLUE or color
end

---Sets every `spacing`-th dot of a line. `count` carries the rhythm from one line to the next.
---@param from number[]
---@param to number[]
---@param color integer
---@param spacing integer
---@param count? integer
---@return integer count
function Screen:line(from, to, color, spacing, count)
  local x, y = math.floor(from[1]), math.floor(from[2])
  local across, down = math.floor(to[1]) - x, math.floor(to[2]) - y
  local steps = math.max(math.abs(across), math.abs(down))
  count = count or 0
  for step = 0, steps do
    local share = step / math.max(steps, 1)
    if (count + step) % spacing == 0 then
      self:dot(x + 0.5 + across * share, y + 0.5 + down * share, color)
    end
  end
  return count + steps
end

---The nearest of the 256 colours that nearly every terminal has.
---@param color? integer
---@param layer integer 38 for the glyph, 48 for the background
---@return string
local function code_for(color, layer)
  if not color then return "" end
  local number, blue = 0, color & 255
  if color == blue * 0x010101 and blue > 3 and blue < 243 then -- the greys have finer steps
    return (";%d;5;%d"):format(layer, 232 + (blue - 3) // 10)
  end
  for shift = 16, 0, -8 do
    local channel = color >> shift & 255
    number = number * 6 + (channel < 48 and 0 or channel < 115 and 1 or (channel - 35) // 40)
  end
  return (";%d;5;%d"):format(layer, 16 + number)
end

---@param has_color boolean
---@return string
function Screen:text(has_color)
  local lines = {}
  for row = 1, self.height do
    local pieces, style = {}, ""
    for column = 1, self.width do
      local cell = self.rows[row] and self.rows[row][column] or {}
      cell = has_color and cell.colored or cell
      local wanted = has_color and code_for(cell.color, 38) .. code_for(cell.background, 48) or ""
      local glyph = cell.glyph or cell.dots and utf8.char(0x2800 + cell.dots) or " "
      pieces[column] = glyph ~= "" and wanted ~= style and "\27[0" .. wanted .. "m" .. glyph
        or glyph
      style = glyph ~= "" and wanted or style
    end
    lines[row] = (table.concat(pieces) .. (style ~= "" and "\27[0m" or "")):gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

---@param width integer
---@return nn.Screen
return function(width) return setmetatable({ width = width, height = 0, rows = {} }, Screen) end
