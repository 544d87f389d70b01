-- A standalone SVG file in the making.

local core = require "nnlua.core"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

local ESCAPES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

local PERCENT_CODES = {}
for byte = 0, 255 do
  PERCENT_CODES[string.char(byte)] = ("%%%02X"):format(byte)
end

---@class nn.Sheet
---@field width number
---@field height number
---@field elements string[]
local Sheet = {}
Sheet.__index = Sheet

local sheet = { INK = 0x222222, FAINT_INK = 0x666666 }

---@param value number
---@return string
function sheet.number(value) return (text.format("%.1f", value):gsub("%.0$", "")) end

---About how wide text is. Only a renderer knows exactly.
---@param words any
---@param size number
---@return number
function sheet.width_of(words, size) return text.width(text.plain(words)) * size * 0.64 end

---Adds an element. In the template, $ takes a number, # a colour and @ text that is already safe.
---@param template string
---@param ... any
function Sheet:add(template, ...)
  local values, used = { ... }, 0
  self.elements[#self.elements + 1] = template:gsub("[$#@]", function(kind)
    used = used + 1
    return kind == "$" and sheet.number(values[used])
      or kind == "#" and ("#%06x"):format(values[used])
      or values[used]
  end)
end

---@class nn.TextStyle
---@field size? number
---@field anchor? "start"|"end" the middle by default
---@field color? integer
---@field is_bold? boolean
---@field turn? number degrees

---Writes any text, centred on y.
---@param x number
---@param y number
---@param words any
---@param style? nn.TextStyle
function Sheet:write(x, y, words, style)
  style = style or {}
  local size, extra = style.size or 14, style.is_bold and ' font-weight="bold"' or ""
  if style.turn then
    extra = extra
      .. (' transform="rotate(%d %s %s)"'):format(style.turn, sheet.number(x), sheet.number(y))
  end
  local safe = text.plain(words):gsub('[&<>"]', ESCAPES)
  self:add(
    '<text x="$" y="$" font-size="$" text-anchor="@" fill="#"@>@</text>',
    x,
    y + 0.35 * size,
    size,
    style.anchor or "middle",
    style.color or sheet.INK,
    extra,
    safe
  )
end

---@param words? string
function Sheet:title(words)
  if words then
    self:write(
      self.width / 2,
      26,
      text.shorten(text.plain(words), math.floor(self.width / 13)),
      { size = 18, is_bold = true }
    )
  end
end

---A picture from its pixels' bytes, as a PNG file within this one.
---@param box number[] x, y, width and height
---@param bytes string
---@param shape integer[] height, width and channels
---@param is_smooth? boolean
function Sheet:picture(box, bytes, shape, is_smooth)
  local png = core.encode_png(bytes, shape[1], shape[2], shape[3])
  self:add(
    '<image x="$" y="$" width="$" height="$" preserveAspectRatio="none"@ href="data:image/png,@"/>',
    box[1],
    box[2],
    box[3],
    box[4],
    is_smooth and "" or ' image-rendering="optimizeSpeed" style="image-rendering:pixelated"',
    (png:gsub("[^0-9A-Za-z]", PERCENT_CODES))
  )
end

---@param box number[]
---@param values number[] from -1 to 1, row by row
---@param columns integer
---@param high? integer the colour of 1
---@param is_smooth? boolean
function Sheet:heat(box, values, columns, high, is_smooth)
  -- Some viewers blur whatever they enlarge, so a crisp cell is many pixels.
  local lines, copies =
    {},
    is_smooth and 1 or math.max(
      math.floor(math.min(box[3] / columns, box[4] * columns / #values)),
      1
    )
  for first = 1, #values, columns do
    local pixels = {}
    for i = 1, columns do
      local value = values[first + i - 1]
      pixels[i] = (">I3")
        :pack(palette.heat(value - value == 0 and math.floor(value * 24 + 0.5) / 24 or 0, high))
        :rep(copies)
    end
    lines[#lines + 1] = table.concat(pixels):rep(copies)
  end
  self:picture(box, table.concat(lines), { #lines * copies, columns * copies, 3 }, is_smooth)
  self:add(
    '<rect x="$" y="$" width="$" height="$" fill="none" stroke="#"/>',
    box[1],
    box[2],
    box[3],
    box[4],
    sheet.FAINT_INK
  )
end

---@param size {width: integer?, height: integer?} to which it is scaled
---@return string
function Sheet:text(size)
  local scale = size.width and size.width / self.width
    or size.height and size.height / self.height
    or 1
  return table.concat({
    ('<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" viewBox="0 0 %s %s" font-family="Helvetica, Arial, sans-serif">'):format(
      sheet.number(scale * self.width),
      sheet.number(size.height or scale * self.height),
      sheet.number(self.width),
      sheet.number(self.height)
    ),
    '<rect width="100%" height="100%" fill="white"/>',
    table.concat(self.elements, "\n"),
    "</svg>\n",
  }, "\n")
end

---@param width number
---@param height number
---@return nn.Sheet
function sheet.new(width, height)
  return setmetatable({ width = width, height = height, elements = {} }, Sheet)
end

return sheet
