-- Named bars in the terminal.

local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

---@param bars nn.Bars
---@param width integer
---@return nn.Screen
return function(bars, width)
  local screen, longest = new_screen(width), 1
  for _, name in ipairs(bars.names) do
    longest = math.max(longest, math.min(text.width(name), width // 3))
  end
  local function column_of(value)
    return longest
      + 2
      + math.floor((width - longest - 12) * (value - bars.lowest) / bars.range + 0.5)
  end
  screen:write(1, 1, bars.title)
  for row, value in ipairs(bars.values) do
    local name = text.shorten(bars.names[row], longest)
    local left, right = column_of(math.min(value, 0)), column_of(math.max(value, 0))
    screen:write(longest + 1 - text.width(name), row + 1, name)
    screen:write(
      left,
      row + 1,
      ("█"):rep(right - left),
      value > 0 and palette.BLUE or palette.RED
    )
    screen:write(right + 1, row + 1, text.number(value, 3))
  end
  return screen
end
