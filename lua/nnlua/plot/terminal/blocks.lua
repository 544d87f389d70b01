-- A deep model in the terminal: boxes, with the shapes between them.

local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

---From the line above a box, round its left side, to a plus below it.
---@param screen nn.Screen
---@param row integer of the box's top
---@param middle integer the column of the line
local function draw_skip(screen, row, middle)
  screen:write(1, row - 1, "┌" .. ("─"):rep(middle - 2) .. "┤")
  for line = row, row + 2 do
    screen:write(1, line, "│")
  end
  screen:write(1, row + 3, "└" .. ("─"):rep(middle - 2) .. "+")
end

---@param figure nn.Blocks
---@param width integer
---@return nn.Screen
return function(figure, width)
  local screen, inner, left, row = new_screen(width), 0, 1, 2
  for _, block in ipairs(figure.blocks) do
    inner = math.max(inner, math.min(text.width(block.name), width // 2 - 4))
    left = block.has_skip and 3 or left
  end
  screen:write(1, 1, figure.title or "")
  local before, after = ("─"):rep(inner // 2 + 1), ("─"):rep(inner - inner // 2)
  local middle = left + inner // 2 + 2
  for number, block in ipairs(figure.blocks) do
    local name, color =
      text.shorten(block.name, inner), block.has_parameters and palette.AMBER or nil
    screen:write(
      left,
      row,
      "┌" .. before .. (number > 1 and "▼" or "─") .. after .. "┐",
      color
    )
    screen:write(
      left,
      row + 1,
      "│ " .. name .. (" "):rep(inner - text.width(name)) .. " │",
      color
    )
    screen:write(left, row + 2, "└" .. before .. "┬" .. after .. "┘", color)
    for line, note in ipairs(block.notes) do
      screen:write(left + inner + 6, row + line - (block.notes[3] and 1 or 0), note)
    end
    if block.has_skip then draw_skip(screen, row, middle) end
    row = row + (block.has_skip and 5 or 4)
    screen:write(middle, row - 1, "│ " .. table.concat(block.shape or {}, " × "))
  end
  return screen
end
