-- A deep model in the terminal: boxes, with the shapes between them.

local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

---@param figure nn.Blocks
---@param width integer
---@return nn.Screen
return function(figure, width)
  local screen, inner, row = new_screen(width), 0, 2
  for _, block in ipairs(figure.blocks) do
    inner = math.max(inner, math.min(text.width(block.name), width // 2 - 4))
  end
  screen:write(1, 1, figure.title or "")
  local before, after = ("─"):rep(inner // 2 + 1), ("─"):rep(inner - inner // 2)
  for number, block in ipairs(figure.blocks) do
    local name, color =
      text.shorten(block.name, inner), block.has_parameters and palette.AMBER or nil
    screen:write(
      1,
      row,
      "┌" .. before .. (number > 1 and "▼" or "─") .. after .. "┐",
      color
    )
    screen:write(1, row + 1, "│ " .. name .. (" "):rep(inner - text.width(name)) .. " │", color)
    screen:write(1, row + 2, "└" .. before .. "┬" .. after .. "┘", color)
    screen:write(inner // 2 + 3, row + 3, "│ " .. table.concat(block.shape or {}, " × "))
    for line, note in ipairs(block.notes) do
      screen:write(inner + 7, row + line - (block.notes[3] and 1 or 0), note)
    end
    row = row + 4
  end
  return screen
end
