-- Okabe and Ito's colours, which colour-blind readers can tell apart. A colour is 0xRRGGBB.

local palette = { POSITIVE = 0x0072b2, NEGATIVE = 0xd55e00, WHITE = 0xffffff }

local SERIES = { 0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x777777, 0xb5a800 }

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
function palette.by_sign(value) return value < 0 and palette.NEGATIVE or palette.POSITIVE end

return palette
