-- Panels of numbers as colours, in SVG.

local palette = require "nnlua.plot.palette"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local MARGIN, TOP, GAP, WIDEST, MOST_NAMES = 20, 52, 14, 1040, 48

---@param sheet nn.Sheet
---@param names string[]
---@param box number[]
---@param is_turned boolean
local function draw_names(sheet, names, box, is_turned)
  local cell = box[3] / #names
  local size = math.min(cell * math.ceil(#names / MOST_NAMES), 13)
  for place = 1, #names, math.ceil(#names / MOST_NAMES) do
    local name, along = text.shorten(names[place], 12), (place - 0.5) * cell
    sheet:write(box[1] - 5, box[2] + along, name, { size = size, anchor = "end" })
    sheet:write(
      box[1] + along,
      box[2] + box[4] + (is_turned and 5 or 10),
      name,
      { size = size, anchor = is_turned and "end" or nil, turn = is_turned and -90 or nil }
    )
  end
end

---@param figure nn.Heat
---@return nn.Sheet
return function(figure)
  local count, longest = #figure.panels, 0
  for _, name in ipairs(figure.names or {}) do
    longest = math.max(longest, math.min(text.width(name), 12))
  end
  local side = figure.names and math.min(math.max(18 * figure.rows, 160), 460)
    or count > 1 and 112
    or 560
  local scale, room =
    side / math.max(figure.rows, figure.columns), figure.names and 8 * longest + 12 or 0
  local width, height =
    math.max(figure.columns * scale, side / 5), math.max(figure.rows * scale, side / 5)
  local across, down = math.max(width, 70) + room + GAP, height + room + GAP + 20
  local columns = math.ceil(count / math.ceil(count / math.max(WIDEST // across, 1)))
  local sheet = sheets.new(
    math.max(2 * MARGIN + columns * across, 520),
    TOP + math.ceil(count / columns) * down + 34
  )
  sheet:title(figure.title)
  for place, panel in ipairs(figure.panels) do
    local x = (sheet.width - columns * across + GAP) / 2 + room + (place - 1) % columns * across
    local box = { x, TOP + 20 + (place - 1) // columns * down, width, height }
    sheet:write(x + width / 2, box[2] - 10, panel.label, { size = 12 })
    sheet:heat(box, panel.values, figure.columns, palette.RED)
    if figure.names then draw_names(sheet, figure.names, box, longest > 1) end
  end
  local y, style = sheet.height - 22, { size = 12, color = sheets.FAINT_INK, anchor = "end" }
  sheet:write(70, y, text.number(figure.low, 3), style)
  sheet:heat(
    { 76, y - 7, 90, 14 },
    figure.low < 0 and { -1, -0.5, 0, 0.5, 1 } or { 0, 0.25, 0.5, 0.75, 1 },
    5,
    palette.RED,
    true
  )
  style.anchor = "start"
  sheet:write(172, y, text.number(figure.high, 3), style)
  sheet:write(
    240,
    y,
    figure.total > count and ("the first %d of %s"):format(count, text.count(figure.total))
      or figure.remark
      or "",
    style
  )
  return sheet
end
