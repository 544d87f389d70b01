-- A deep model as SVG. A block is wider for more channels, and deeper for more positions.

local palette = require "nnlua.plot.palette"
local shapes = require "nnlua.model.shapes"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local TOP, MIDDLE, LEFT_OF_TEXT, THICKNESS, GAP, SUM = 56, 250, 400, 16, 30, 22

---@param sheet nn.Sheet
---@param block nn.Block
---@param top number
---@param color integer
---@return number height
---@return number width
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
  return 0.6 * depth + THICKNESS, width + depth
end

---From the arrow above a block, round its right side, to a circled plus below it.
---@param sheet nn.Sheet
---@param top number
---@param height number
---@param width number
local function draw_skip(sheet, top, height, width)
  local radius, reach, sum = 7, width / 2 + 12, top + height + SUM - 7
  sheet:add(
    '<path d="M$ $h$V$H$m5 -4l-5 4l5 4M$ $V$m-4 7h8m-4 -4v8" fill="none" stroke="#"/>',
    MIDDLE,
    top - GAP / 2 - 2,
    reach,
    sum,
    MIDDLE + radius,
    MIDDLE,
    top + height,
    sum - radius,
    sheets.FAINT_INK
  )
  sheet:add(
    '<circle cx="$" cy="$" r="$" fill="none" stroke="#"/>',
    MIDDLE,
    sum,
    radius,
    sheets.FAINT_INK
  )
end

---@param figure nn.Blocks
---@return nn.Sheet
return function(figure)
  local sheet, y = sheets.new(640, 0), TOP
  for number, block in ipairs(figure.blocks) do
    local color = palette.series(number == 1 and 7 or block.has_parameters and 2 or 5)
    local height, width = THICKNESS, 0 ---@type number, number
    if block.shape then
      height, width = draw_slab(sheet, block, y, color)
    end
    if block.has_skip then draw_skip(sheet, y, height, width) end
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
    y = y + height + GAP + (block.has_skip and SUM or 0)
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
