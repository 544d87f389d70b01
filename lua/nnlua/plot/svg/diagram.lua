-- A network as SVG.

local diagram = require "nnlua.plot.network"
local palette = require "nnlua.plot.palette"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local RADIUS, BIAS_RADIUS, MARGIN = 30, 20, 80

---@alias nn.Spot {x: number, y: number, column: integer}

---@param sheet nn.Sheet
---@param heat number[]
---@param spot nn.Spot
local function draw_heat(sheet, heat, spot)
  local side = diagram.HEAT_SIDE
  local cell = 2 * RADIUS / side
  for i, value in ipairs(heat) do
    local fill = palette.tint(
      palette.by_sign(value),
      palette.WHITE,
      value == value and 0.85 * math.abs(value) or 0
    )
    local x, y = spot.x - RADIUS + (i - 1) % side * cell, spot.y - RADIUS + (i - 1) // side * cell
    sheet:add(
      '<path d="M$ $h$v$H$z" fill="#" shape-rendering="crispEdges"/>',
      x,
      y,
      cell,
      cell,
      x,
      fill
    )
  end
  sheet:add(
    '<rect x="$" y="$" width="$" height="$" fill="none" stroke="#" stroke-width="1.5"/>',
    spot.x - RADIUS,
    spot.y - RADIUS,
    2 * RADIUS,
    2 * RADIUS,
    sheets.INK
  )
end

---@param sheet nn.Sheet
---@param node nn.DrawnNode
---@param spot nn.Spot
---@param labels_above boolean
local function draw_node(sheet, node, spot, labels_above)
  local x, y, label = spot.x, spot.y, text.shorten(text.plain(node.label), 18)
  local value = node.value and not node.is_bias and text.number(node.value, 3)
  if node.heat then
    draw_heat(sheet, node.heat, spot)
    return sheet:write(
      x,
      y - RADIUS - 10,
      value and label .. " = " .. value or label,
      { size = 12 }
    )
  end
  local dashes = node.is_bias and ' stroke-dasharray="4 3"' or ""
  sheet:add(
    '<circle cx="$" cy="$" r="$" fill="#" stroke="#" stroke-width="1.5"@/>',
    x,
    y,
    node.is_bias and BIAS_RADIUS or RADIUS,
    node.is_bias and 0xf0f0f0 or palette.WHITE,
    sheets.INK,
    dashes
  )
  local fits = node.is_bias or not labels_above
  sheet:write(x, fits and y or y - RADIUS - 10, label, { size = fits and 13 or 12 })
  if not value then return end
  local style = { size = math.min(16, 76 / #value), is_bold = true }
  sheet:write(x, node.sum and y + 9 or y, value, style)
  if node.sum then
    sheet:write(x, y - 11, text.number(node.sum, 3), { size = 11, color = sheets.FAINT_INK })
  end
end

---@param sheet nn.Sheet
---@param link {from: nn.DrawnNode, weight: number, strength: number}
---@param from nn.Spot
---@param to nn.Spot
---@param is_crowded boolean
---@return fun(along: number): number, number
local function draw_link(sheet, link, from, to, is_crowded)
  local left, right = from.x + (link.from.is_bias and BIAS_RADIUS or RADIUS), to.x - RADIUS
  local bow = to.column - from.column > 1 and (from.y + to.y < sheet.height and -110 or 110) or 0
  local middle = (from.y + to.y) / 2 + bow
  sheet:add(
    '<path d="M$ $Q$ $ $ $" fill="none" stroke="#" stroke-width="$" stroke-opacity="$"/>',
    left,
    from.y,
    (left + right) / 2,
    middle,
    right,
    to.y,
    palette.by_sign(link.weight),
    0.4 + (is_crowded and 3 or 5) * link.strength,
    is_crowded and 0.6 or 0.8
  )
  return diagram.path({ left, from.y }, { right, to.y }, bow / 2)
end

---@param sheet nn.Sheet
---@param figure nn.Diagram
local function draw_key(sheet, figure)
  local x, y, style =
    24, sheet.height - 20, { size = 12, anchor = "start", color = sheets.FAINT_INK }
  for _, key in ipairs {
    { "positive weight", palette.POSITIVE },
    { "negative weight", palette.NEGATIVE },
  } do
    sheet:add('<path d="M$ $h22" stroke="#" stroke-width="3"/>', x, y, key[2])
    sheet:write(x + 28, y, key[1], style)
    x = x + 140
  end
  local remark = figure.has_heat and "squares: response over the plane"
    or figure.has_values and "in a node: its sum, above its value"
  if remark then sheet:write(x, y, remark, style) end
end

---@param figure nn.Diagram
---@return nn.Sheet
return function(figure)
  local entries, tallest, labels_above = {}, 1, figure.has_values or figure.has_heat
  for i, column in ipairs(figure.columns) do
    entries[i] = diagram.entries(column, math.maxinteger)
    tallest = math.max(tallest, #entries[i])
    for _, node in ipairs(column.units) do
      labels_above = labels_above or sheets.width_of(node.label, 13) > 2 * RADIUS
    end
  end
  local pitch = figure.labels_links and 120 or labels_above and 88 or 72
  local top, gap =
    figure.title and 84 or 48,
    math.max(#figure.columns > 4 and 190 or 260, 400 / (#figure.columns - 1))
  local sheet = sheets.new(2 * MARGIN + gap * (#figure.columns - 1), top + tallest * pitch + 40)
  sheet:title(figure.title)

  local spots = {}
  for i, column in ipairs(figure.columns) do
    local x = MARGIN + (i - 1) * gap
    sheet:write(
      x,
      top - 22,
      text.shorten(text.plain(column.caption), 16),
      { size = 15, color = sheets.FAINT_INK }
    )
    if column.count == 0 then
      sheet:write(x, top + tallest * pitch / 2, "· · ·", { size = 24 })
    end
    for place, node in ipairs(entries[i]) do
      local y = top + (place - 0.5 + (tallest - #entries[i]) / 2) * pitch + 6
      spots[node] = { x = x, y = y, column = i }
      if type(node) == "number" then
        sheet:write(x, y, text.count(node) .. " more", { size = 12, color = sheets.FAINT_INK })
      end
    end
  end
  local paths = {}
  for i, link in ipairs(figure.links) do
    paths[i] = draw_link(sheet, link, spots[link.from], spots[link.to], not figure.labels_links)
  end
  for i, place in ipairs(figure.labels_links and diagram.label_places(paths, 46, 22) or {}) do
    local words = text.number(figure.links[i].weight, 2)
    local width = sheets.width_of(words, 13) + 6
    sheet:add(
      '<rect x="$" y="$" width="$" height="18" rx="5" fill="white"/>',
      place[1] - width / 2,
      place[2] - 9,
      width
    )
    sheet:write(place[1], place[2], words, { size = 13 })
  end
  for _, list in ipairs(entries) do
    for _, node in ipairs(list) do
      if type(node) == "table" then draw_node(sheet, node, spots[node], labels_above) end
    end
  end
  draw_key(sheet, figure)
  return sheet
end
