-- Panels of numbers as colours or shades, in the terminal.

local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

local GAP = 2

---The strongest of the numbers that a cell covers.
---@param figure nn.Heat
---@param values number[]
---@param cell integer[] its line and column, from 0
---@param size integer[] in cells
---@return number
local function value_at(figure, values, cell, size)
  local function span(axis, length)
    local first = cell[axis] * length // size[axis]
    return first, math.max((cell[axis] + 1) * length // size[axis] - 1, first)
  end
  local strongest, top, bottom = 0, span(1, figure.rows)
  local left, right = span(2, figure.columns)
  for row = top, bottom do
    for place = row * figure.columns + left + 1, row * figure.columns + right + 1 do
      if math.abs(values[place]) > math.abs(strongest) then strongest = values[place] end
    end
  end
  return math.min(math.max(strongest, -1), 1)
end

---@param screen nn.Screen
---@param figure nn.Heat
---@param panel nn.Panel
---@param corner integer[] column and row
---@param size integer[]
local function draw(screen, figure, panel, corner, size)
  for line = 0, size[1] - 1 do
    for column = 0, size[2] - 1 do
      local value, cell =
        value_at(figure, panel.values, { line, column }, size),
        screen:cell(corner[1] + column, corner[2] + line)
      local shade = math.ceil(4 * math.abs(value) - 0.2)
      cell.glyph = value < 0 and shade > 0 and (shade > 2 and "=" or "-") or palette.SHADES[shade]
      cell.colored = { glyph = " ", background = palette.heat(value, palette.RED) }
    end
  end
end

---@param figure nn.Heat
---@param width integer
---@param height integer
---@return nn.Screen
return function(figure, width, height)
  local screen, count, margin = new_screen(width), #figure.panels, 0
  local most = figure.names and 2 * height or count > 1 and 14 or height - 3
  local lines = math.min(figure.rows, most)
  local names = lines == figure.rows and figure.names or {}
  for _, name in ipairs(names) do
    margin = math.max(margin, math.min(text.width(name), 8) + 1)
  end
  local size = {
    lines,
    math.max(
      math.min(
        count > 1 and 2 * figure.columns * lines // figure.rows or 2 * figure.columns,
        width - margin
      ),
      1
    ),
  }
  local across, down = math.min(math.max(size[2] + margin, 10), width) + GAP, lines + 2
  local columns = (width + GAP) // across
  local shown = math.min(count, columns * math.max(height // down, 2))
  screen:write(1, 1, figure.title or "")
  for place = 1, shown do
    local left, top = 1 + (place - 1) % columns * across, 2 + (place - 1) // columns * down
    screen:write(left + margin, top, figure.panels[place].label)
    draw(screen, figure, figure.panels[place], { left + margin, top + 1 }, size)
    for step, name in ipairs(names) do
      screen:write(left, top + step, text.shorten(name, margin - 1))
      screen:write(
        left + margin + (step - 1) * size[2] // #names,
        top + lines + 1,
        text.width(name) == 1 and name or ""
      )
    end
  end
  local key = (figure.low < 0 and "= " .. text.number(figure.low, 3) .. "  " or "")
    .. "█ "
    .. text.number(figure.high, 3)
  screen:write(
    1,
    screen.height + 1,
    key
      .. "  "
      .. (
        figure.total > shown and ("the first %d of %s"):format(shown, text.count(figure.total))
        or figure.remark
        or ""
      )
  )
  return screen
end
