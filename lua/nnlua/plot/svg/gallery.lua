-- A grid of pictures as SVG, each a PNG file within it.

local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local MARGIN, GAP, LONGER_SIDE, MOST_COLUMNS = 16, 10, 112, 8

---@param gallery nn.Gallery
---@return nn.Sheet
return function(gallery)
  local pictures, scale = gallery.pictures, LONGER_SIDE / math.max(gallery.height, gallery.width)
  local columns = math.ceil(#pictures / math.ceil(#pictures / MOST_COLUMNS))
  local width, height = gallery.width * scale, gallery.height * scale
  local across, down = LONGER_SIDE + GAP, height + GAP + (pictures[1].label and 18 or 0)
  local top, is_cut = gallery.title and 48 or MARGIN, gallery.total > #pictures
  local sheet = sheets.new(
    math.max(2 * MARGIN + columns * across, 380),
    top + math.ceil(#pictures / columns) * down + (is_cut and 28 or 6)
  )
  sheet:title(gallery.title)
  for place, picture in ipairs(pictures) do
    local middle = sheet.width / 2 + ((place - 1) % columns - (columns - 1) / 2) * across
    local y = top + (place - 1) // columns * down
    sheet:picture(
      { middle - width / 2, y, width, height },
      picture.bytes,
      { gallery.height, gallery.width, gallery.channels }
    )
    if picture.label then
      sheet:write(
        middle,
        y + height + 11,
        text.shorten(text.plain(picture.label), 19),
        { size = 11 }
      )
    end
  end
  if is_cut then
    local note = ("the first %d of %s"):format(#pictures, text.count(gallery.total))
    sheet:write(sheet.width / 2, sheet.height - 16, note, { color = sheets.FAINT_INK })
  end
  return sheet
end
