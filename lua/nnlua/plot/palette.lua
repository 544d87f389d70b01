-- The first eight colours are Okabe and Ito's, which colour-blind readers can tell apart. A colour is
-- 0xRRGGBB. In every figure, warm is high, positive or the second class, and blue is the opposite.

local palette = { BLUE = 0x0072b2, AMBER = 0xe69f00, RED = 0xd55e00, WHITE = 0xffffff }

-- For a terminal without colours.
palette.SHADES = { [0] = " ", "░", "▒", "▓", "█" }

-- stylua: ignore
local SERIES = {
  palette.BLUE, palette.AMBER, 0x009e73, 0xcc79a7, 0x56b4e9, palette.RED, 0x777777, 0xb5a800,
  0x332288, 0x8c510a, 0x882255, 0x66dd44, 0xaa44ff, 0x004d40, 0xff9999, 0x111111,
}

---@param number integer
---@return integer
function palette.series(number) return SERIES[(number - 1) % #SERIES + 1] end

---@param color integer
---@param background integer
---@param strength number from 0, the background, to 1
---@return integer
function palette.tint(color, background, strength)
  local mixed = 0
  for shift = 0, 16, 8 do
    local channel = (color >> shift & 255) * strength + (background >> shift & 255) * (1 - strength)
    mixed = mixed | math.floor(channel + 0.5) << shift
  end
  return mixed
end

---@param value number
---@return integer
function palette.by_sign(value)
  return value < 0 and palette.BLUE or value == 0 and palette.series(7) or palette.RED
end

---@param value number from -1 to 1
---@param high? integer the colour of 1
---@return integer
function palette.heat(value, high)
  local strength = value == value and math.min(math.abs(value), 1) or 0
  return palette.tint(
    value < 0 and palette.BLUE or high or palette.AMBER,
    palette.WHITE,
    0.9 * strength
  )
end

return palette
