-- Named bars as SVG.

local palette = require "nnlua.plot.palette"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local TOP, PITCH, LENGTH = 56, 26, 440

---@param bars nn.Bars
---@return nn.Sheet
return function(bars)
  local margin = 100
  for _, name in ipairs(bars.names) do
    margin = math.max(margin, sheets.width_of(name, 14) + 24)
  end
  local sheet = sheets.new(margin + LENGTH + 100, TOP + PITCH * #bars.names + 16)
  local function x_of(value) return margin + LENGTH * (value - bars.lowest) / bars.range end
  sheet:title(bars.title)
  for row, value in ipairs(bars.values) do
    local left, right, middle =
      x_of(math.min(value, 0)), x_of(math.max(value, 0)), TOP + PITCH * (row - 0.5)
    local color = value > 0 and palette.BLUE or palette.RED
    sheet:write(margin - 8, middle, bars.names[row], { anchor = "end" })
    sheet:add(
      '<rect x="$" y="$" width="$" height="18" fill="#"/>',
      left,
      middle - 9,
      right - left,
      color
    )
    sheet:write(
      right + 6,
      middle,
      text.number(value, 3),
      { anchor = "start", size = 12, color = sheets.FAINT_INK }
    )
  end
  return sheet
end
