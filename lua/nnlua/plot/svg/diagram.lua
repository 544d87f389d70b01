-- A network as SVG.

local diagram = require "nnlua.plot.network"
local palette = require "nnlua.plot.palette"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local RADIUS, BIAS_RADIUS, MARGIN = 30, 20, 80

---@alias nn.Spot {x: number, y: number, column: integer}

---@param sheet nn.Sheet
---@param node nn.DrawnNode
---@param spot nn.Spot
---@param labels_above boolean
local function draw_node(sheet, node, spot, labels_above)
  local x, y, label = spot.x, spot.y, text.shorten(text.plain(node.label), 18)
  local value = node.value and not node.is_bias and text.number(node.value, 3)
  if node.delta then
    sheet:write(
      x,
      y + RADIUS + 13,
      "δ " .. text.number(node.delta, 3),
      { size = 14, color = palette.by_sign(node.delta), is_bold = true }
    )
  end
  if node.heat then
    sheet:heat(
      { x - RADIUS, y - RADIUS, 2 * RADIUS, 2 * RADIUS },
      node.heat,
      diagram.HEAT_SIDE,
      node.color,
      true
    )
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
---@param link nn.DrawnLink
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
    palette.by_sign(link.drawn),
    0.4 + (is_crowded and 3 or 5) * link.strength,
    is_crowded and 0.6 or 0.8
  )
  return diagram.path({ left, from.y }, { right, to.y }, bow / 2)
end

---@param sheet nn.Sheet
---@param link nn.DrawnLink
---@param place number[]
local function draw_label(sheet, link, place)
  local words = text.number(link.gradient or link.weight, link.gradient and 3 or 2)
  local weight = link.gradient and "w " .. text.number(link.weight, 2)
  local width, lift =
    math.max(sheets.width_of(words, 13), sheets.width_of(weight or "", 11)) + 6, weight and 6 or 0
  sheet:add(
    '<rect x="$" y="$" width="$" height="$" rx="5" fill="white" fill-opacity="0.92"/>',
    place[1] - width / 2,
    place[2] - 9 - lift,
    width,
    18 + 2 * lift
  )
  sheet:write(place[1], place[2] + lift, words, { size = 13, is_bold = weight ~= nil })
  if weight then
    sheet:write(place[1], place[2] - 8, weight, { size = 11, color = sheets.FAINT_INK })
  end
end

---Adds lines under the figure.
---@param sheet nn.Sheet
---@param figure nn.Diagram
local function draw_key(sheet, figure)
  local x, y, style =
    24, sheet.height - 20, { size = 12, anchor = "start", color = sheets.FAINT_INK }
  for _, sign in ipairs { 1, -1 } do
    sheet:add('<path d="M$ $h22" stroke="#" stroke-width="3"/>', x, y, palette.by_sign(sign))
    sheet:write(
      x + 28,
      y,
      (sign > 0 and "positive " or "negative ") .. (figure.has_deltas and "gradient" or "weight"),
      style
    )
    x = x + 150
  end
  if figure.has_heat then
    y = y + 22
    sheet:heat({ 24, y - 7, 90, 14 }, { -1, -0.5, 0, 0.5, 1 }, 5, nil, true)
    sheet:write(
      122,
      y,
      "low to high, over the plane of the inputs; a class has its own colour",
      style
    )
  end
  local remarks = {}
  remarks[1] = figure.has_values and not figure.has_heat and "in a node: its sum, above its value"
    or nil
  remarks[#remarks + 1] = figure.has_deltas
      and "δ: the slope of the loss by that sum" .. (figure.labels_links and "; on a link: its weight, above its gradient" or "")
    or nil
  remarks[#remarks + 1] = figure.is_scaled and "* scaled, as the network sees them" or nil
  remarks[#remarks + 1] = figure.has_frozen and "frozen weights get no gradient" or nil
  for _, remark in ipairs(remarks) do
    y = y + 20
    sheet:write(24, y, remark, style)
  end
  sheet.height = y + 20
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
  local pitch = (figure.labels_links and 120 or labels_above and 88 or 72)
    + (figure.has_deltas and 24 or 0)
  local top = figure.title and 84 or 48
  local gap = math.max(#figure.columns > 4 and 190 or 260, 400 / (#figure.columns - 1))
    * (figure.has_deltas and figure.labels_links and 1.4 or 1)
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
  local extra = figure.has_deltas and 14 or 0
  for i, place in
    ipairs(figure.labels_links and diagram.label_places(paths, 46 + extra, 22 + extra) or {})
  do
    draw_label(sheet, figure.links[i], place)
  end
  for _, list in ipairs(entries) do
    for _, node in ipairs(list) do
      if type(node) == "table" then draw_node(sheet, node, spots[node], labels_above) end
    end
  end
  draw_key(sheet, figure)
  return sheet
end
