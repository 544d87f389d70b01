-- A deep model as SVG. A block is wider for more channels, and deeper for more positions.

local palette = require "nnlua.plot.palette"
local shapes = require "nnlua.model.shapes"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local TOP, MIDDLE, LEFT_OF_TEXT, THICKNESS, GAP = 56, 250, 400, 16, 30

---@param sheet nn.Sheet
---@param block nn.Block
---@param top number
---@param color integer
---@return number height
local function draw_slab(sheet, block, top, color)
  local shape = assert(block.shape)
  local width = math.min(16 + 17 * math.log(shape[#shape], 2), 210)
  local depth = math.min(3.2 * math.log(shapes.count(shape) / shape[#shape], 2), 44)
  local left, front = MIDDLE - (width + depth) / 2, top + 0.6 * depth
  local function face(strength, path, ...)
    sheet:add(
      '<path stroke="#" fill="#" d="' .. path .. 'z"/>',
      sheets.FAINT_INK,
      palette.tint(color, palette.WHITE, strength),
      ...
    )
  end
  face(0.2, "M$ $l$ $h$l$ $", left, front, depth, -0.6 * depth, width, -depth, 0.6 * depth)
  face(
    0.6,
    "M$ $l$ $v$l$ $",
    left + width,
    front,
    depth,
    -0.6 * depth,
    THICKNESS,
    -depth,
    0.6 * depth
  )
  face(0.4, "M$ $h$v$h$", left, front, width, THICKNESS, -width)
  return 0.6 * depth + THICKNESS
end

---@param figure nn.Blocks
---@return nn.Sheet
return function(figure)
  local sheet, y = sheets.new(640, 0), TOP
  for number, block in ipairs(figure.blocks) do
    local color = palette.series(number == 1 and 7 or block.has_parameters and 2 or 5)
    local height = block.shape and draw_slab(sheet, block, y, color) or THICKNESS
    local middle, notes = y + height / 2, table.concat(block.notes, "; ")
    local name = text.shorten(block.name, 60)
    sheet:write(
      120,
      middle,
      block.shape and table.concat(block.shape, " × ") or "· · ·",
      { anchor = "end" }
    )
    sheet:write(
      LEFT_OF_TEXT,
      middle - (notes ~= "" and 8 or 0),
      name,
      { anchor = "start", is_bold = true }
    )
    sheet:write(
      LEFT_OF_TEXT,
      middle + 9,
      notes,
      { anchor = "start", size = 12, color = sheets.FAINT_INK }
    )
    sheet.width = math.max(
      sheet.width,
      LEFT_OF_TEXT + 16 + math.max(sheets.width_of(name, 14), sheets.width_of(notes, 11))
    )
    y = y + height + GAP
    if figure.blocks[number + 1] then
      sheet:add(
        '<path d="M$ $v$m-4 -5l4 5l4 -5" fill="none" stroke="#"/>',
        MIDDLE,
        y - GAP + 5,
        GAP - 10,
        sheets.FAINT_INK
      )
    end
  end
  sheet.height = y
  sheet:title(figure.title)
  return sheet
end
