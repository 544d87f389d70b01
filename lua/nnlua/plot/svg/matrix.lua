-- A confusion matrix as SVG. A cell's shade is its share of the actual class.

local confusion = require "nnlua.plot.confusion"
local palette = require "nnlua.plot.palette"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

---@param matrix nn.Matrix
---@return nn.Sheet
return function(matrix)
  local classes, note = confusion.choose(matrix, 24)
  local names, longest = {}, 0
  for i, class in ipairs(classes) do
    names[i] = text.shorten(text.plain(matrix.names[class]), 20)
    longest = math.max(longest, sheets.width_of(names[i], 14))
  end
  local widest_count = sheets.width_of(text.format("%.0f", matrix.highest), 14)
  local cell = math.max(math.min(440 // #classes, 130), widest_count + 12, 30)
  local side, is_slanted = cell * #classes, longest > cell - 6
  local left, top, under = math.max(longest + 56, 100), 52, is_slanted and 0.72 * longest + 24 or 30
  local sheet = sheets.new(2 * left + side, top + side + under + 36)
  sheet:title(matrix.title)
  sheet:write(
    left - longest - 32,
    top + side / 2,
    "actual",
    { turn = -90, color = sheets.FAINT_INK }
  )
  sheet:write(
    left + side / 2,
    top + side + under + 12,
    note and "predicted (" .. note .. ")" or "predicted",
    { color = sheets.FAINT_INK }
  )
  for i, actual in ipairs(classes) do
    local middle = (i - 0.5) * cell
    sheet:write(left - 8, top + middle, names[i], { anchor = "end" })
    sheet:write(
      left + middle,
      top + side + 15,
      names[i],
      is_slanted and { anchor = "end", turn = -45 } or nil
    )
    for j, predicted in ipairs(classes) do
      local count = matrix.count(actual, predicted)
      local strength = math.sqrt(count / math.max(matrix.totals[actual], 1)) -- so that rare mistakes still show
      local fill = palette.tint(i == j and palette.BLUE or palette.RED, 0xf7f7f7, strength)
      sheet:add(
        '<rect x="$" y="$" width="$" height="$" fill="#" stroke="white" stroke-width="2"/>',
        left + (j - 1) * cell,
        top + (i - 1) * cell,
        cell,
        cell,
        fill
      )
      local ink = strength > 0.7 and palette.WHITE or count == 0 and 0xaaaaaa or nil
      sheet:write(
        left + (j - 0.5) * cell,
        top + middle,
        text.format("%.0f", count),
        { color = ink }
      )
    end
  end
  return sheet
end
