-- A confusion matrix in the terminal.

local confusion = require "nnlua.plot.confusion"
local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

---@param matrix nn.Matrix
---@param width integer
---@return nn.Screen
return function(matrix, width)
  local screen, longest = new_screen(width), 1
  for _, name in ipairs(matrix.names) do
    longest = math.max(longest, math.min(text.width(text.plain(name)), width // 6))
  end
  local left, narrowest = longest + 3, #text.format("%.0f", matrix.highest) + 3
  local classes, note = confusion.choose(matrix, math.min((width - left + 1) // narrowest, 20))
  local cell = math.max(narrowest, math.min(longest + 2, (width - left + 1) // #classes))
  screen:write(1, 1, matrix.title)
  screen:write(1, 2, "actual ↓, predicted →" .. (note and "; " .. note or ""))
  for i, actual in ipairs(classes) do
    local name = text.shorten(text.plain(matrix.names[actual]), longest)
    local heading = text.shorten(name, cell - 1)
    screen:write(left + i * cell - text.width(heading), 3, heading)
    screen:write(left - 2 - text.width(name), 3 + i, name)
    for j, predicted in ipairs(classes) do
      local count = matrix.count(actual, predicted)
      local share, words =
        count / math.max(matrix.totals[actual], 1), count > 0 and text.format("%.0f", count) or "·"
      local after = screen:write(left + j * cell - text.width(words), 3 + i, words)
      screen:write(
        after - narrowest + 1,
        3 + i,
        palette.SHADES[math.ceil(share * 4 - 0.2)] or " ",
        i == j and palette.BLUE or palette.RED
      )
    end
  end
  return screen
end
