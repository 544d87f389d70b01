-- A standalone SVG file in the making.

local text = require "nnlua.support.text"

local ESCAPES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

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

---@return string
function Sheet:text()
  local width, height = sheet.number(self.width), sheet.number(self.height)
  return table.concat({
    ('<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" viewBox="0 0 %s %s" font-family="Helvetica, Arial, sans-serif">'):format(
      width,
      height,
      width,
      height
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
