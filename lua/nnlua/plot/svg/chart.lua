-- A chart as SVG, with its legend to the right.

local palette = require "nnlua.plot.palette"
local series_points = require "nnlua.plot.points"
local sheets = require "nnlua.plot.svg.sheet"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local USUAL = { width = 560, height = 400 } -- inside the axes
local LEGEND_PITCH, MOST_MARKERS = 24, 3000
local number = sheets.number

---@alias nn.Box {width: integer, height: integer}

-- Circle, triangle, square and diamond, each drawn from its centre.
local MARKERS = {
  "m<-4.5> 0a<4.5> <4.5> 0 1 0 <9> 0a<4.5> <4.5> 0 1 0 <-9> 0",
  "m0 <-6>l<5.5> <10>h<-11>z",
  "m<-4> <-4>h<8>v<8>h<-8>z",
  "m0 <-5.5>l<5.5> <5.5>l<-5.5> <5.5>l<-5.5> <-5.5>z",
}

---@param color integer
---@param strength number
---@return integer
local function field_color(color, strength)
  return palette.tint(palette.series(color), palette.WHITE, 0.35 * strength)
end

---Cells of one colour merge into runs, and the runs into one path.
---@param sheet nn.Sheet
---@param field nn.Field
---@param box nn.Box
local function draw_field(sheet, field, box)
  local runs, order = {}, {}
  for row = 0, field.rows - 1 do
    local start, current, current_strength = 0, nil, nil
    for column = 0, field.columns do
      local color, strength
      if column < field.columns then
        color, strength = field:at((column + 0.5) / field.columns, (row + 0.5) / field.rows)
      end
      if color ~= current or strength ~= current_strength then
        local fill = current and field_color(current, current_strength or 0)
        if fill and not runs[fill] then
          runs[fill], order[#order + 1] = {}, fill
        end
        if fill then
          table.insert(runs[fill], ("M%d %dh%dv1H%dz"):format(start, row, column - start, start))
        end
        start, current, current_strength = column, color, strength
      end
    end
  end
  sheet:add(
    '<svg width="$" height="$" viewBox="0 0 $ $" preserveAspectRatio="none">',
    box.width,
    box.height,
    field.columns,
    field.rows
  )
  for _, fill in ipairs(order) do
    sheet:add('<path d="@" fill="#" shape-rendering="crispEdges"/>', table.concat(runs[fill]), fill)
  end
  sheet:add("</svg>")
end

---@param sheet nn.Sheet
---@param series nn.Series
---@param points number[][] from the top left
---@param is_line? boolean
---@param is_crowded? boolean
local function draw_points(sheet, series, points, is_line, is_crowded)
  local color, pieces, size = palette.series(series.color), {}, series.size or 1
  local marker = is_crowded and "h0"
    or MARKERS[(series.color - 1 + (series.color - 1) // 8) % #MARKERS + 1]:gsub(
      "<(.-)>",
      function(length) return number(size * tonumber(length)) end
    )
  for i, point in ipairs(points) do
    local place, before =
      point[1] == point[1] and number(point[1]) .. " " .. number(point[2]), points[i - 1]
    local continues = is_line and before and before[1] == before[1]
    pieces[i] = not place and ""
      or continues and "L" .. place
      or "M" .. place .. (is_line and "h0" or marker)
  end
  if is_line or is_crowded then
    local dashes = is_line and series.is_dashed and ' stroke-dasharray="6 6"' or ""
    sheet:add(
      '<path d="@" fill="none" stroke="#" stroke-width="$" stroke-linecap="round" stroke-linejoin="round"@/>',
      table.concat(pieces),
      color,
      size * (is_line and 2.4 or 3.6),
      dashes
    )
  else
    sheet:add(
      '<g fill="#" stroke="white" stroke-width="0.8"><path d="@"/></g>',
      color,
      table.concat(pieces, '"/><path d="')
    )
  end
end

---@param sheet nn.Sheet
---@param chart nn.Chart
---@param box nn.Box
local function draw_series(sheet, chart, box)
  local dots, lines, count = {}, {}, 0
  for place, series in ipairs(chart.series) do
    local points, is_line = series_points.of(chart, series, box.width, box.height)
    local coarseness = #points * #chart.series > 10 * MOST_MARKERS and 2 or 1 -- a crowd looks the same on half the pixels
    if coarseness > 1 then
      points, is_line = series_points.of(chart, series, box.width // 2, box.height // 2)
    end
    for _, point in ipairs(points) do
      point[1], point[2] = coarseness * point[1], box.height - coarseness * point[2]
    end
    dots[place], lines[place] = is_line and {} or points, is_line and points or {}
    count = count + #dots[place]
  end
  series_points.in_turns(
    dots,
    function(place, some) draw_points(sheet, chart.series[place], some, false, count > MOST_MARKERS) end
  )
  for place, points in ipairs(lines) do
    if points[1] then draw_points(sheet, chart.series[place], points, true) end
  end
end

---@param sheet nn.Sheet
---@param chart nn.Chart
---@param up_ticks {share: number, text: string}[]
---@param box nn.Box
local function draw_axes(sheet, chart, up_ticks, box)
  local ticks, grid, style =
    chart.across:ticks(box.width // 70), {}, { size = 13, color = sheets.FAINT_INK }
  if ticks[1] and #ticks[#ticks].text > 7 then ticks = chart.across:ticks(box.width // 160) end
  for _, tick in ipairs(ticks) do
    grid[#grid + 1] = ("M%s 0V%d"):format(number(tick.share * box.width), box.height)
    sheet:write(tick.share * box.width, box.height + 16, tick.text, style)
  end
  style.anchor = "end"
  for _, tick in ipairs(up_ticks) do
    grid[#grid + 1] = ("M0 %sH%d"):format(number((1 - tick.share) * box.height), box.width)
    sheet:write(-8, (1 - tick.share) * box.height, tick.text, style)
  end
  sheet:add('<path d="@" stroke="black" stroke-opacity="0.09"/>', table.concat(grid))
  sheet:add('<rect width="$" height="$" fill="none" stroke="#"/>', box.width, box.height, 0x999999)
  if chart.across.label then
    sheet:write(box.width / 2, box.height + 42, text.shorten(text.plain(chart.across.label), 60))
  end
end

---Returns the width that it needs, and its height.
---@param sheet nn.Sheet
---@param chart nn.Chart
---@param box nn.Box
---@return number
---@return number
local function draw_legend(sheet, chart, box)
  local y, widest = 12, 0
  local function name(label)
    local words = text.shorten(text.plain(label), 32)
    sheet:write(box.width + 52, y, words, { anchor = "start" })
    y, widest = y + LEGEND_PITCH, math.max(widest, 40 + sheets.width_of(words, 14))
  end
  local function swatch(color)
    sheet:add(
      '<rect x="$" y="$" width="28" height="18" fill="#"/>',
      box.width + 16,
      y - 9,
      field_color(color, 1)
    )
  end
  for _, series in ipairs(chart.series) do
    if series.label then
      if chart.field then swatch(series.color) end
      draw_points(
        sheet,
        tables.merged(series, { size = 1 }),
        series.is_line and { { box.width + 16, y }, { box.width + 44, y } }
          or { { box.width + 30, y } },
        series.is_line
      )
      name(series.label)
    end
  end
  for color, label in ipairs(chart.field and chart.field.legend or {}) do
    swatch(color)
    name(label)
  end
  return widest, y
end

---@param chart nn.Chart
---@param size {width: integer?, height: integer?} of the whole figure
---@return nn.Sheet
return function(chart, size)
  local left, top, below = 0, chart.title and 52 or 20, chart.across.label and 62 or 38
  local box = { height = size.height and size.height - top - below or USUAL.height }
  local ticks, up_label = chart.up:ticks(box.height // 50), chart.up:caption()
  for _, tick in ipairs(ticks) do
    left = math.max(left, sheets.width_of(tick.text, 13))
  end
  left = math.ceil(left) + (up_label and 48 or 24)
  local legend_width, legend_height = draw_legend(sheets.new(0, 0), chart, USUAL)
  local right = math.max(math.ceil(legend_width) + 24, left)
  box.width = size.width and math.max(size.width - left - right, 80) or USUAL.width

  local sheet =
    sheets.new(left + box.width + left, top + math.max(box.height + below, legend_height))
  sheet:title(chart.title)
  if up_label then
    sheet:write(20, top + box.height / 2, text.shorten(text.plain(up_label), 44), { turn = -90 })
  end
  sheet:add('<g transform="translate($ $)">', left, top)
  if chart.field then draw_field(sheet, chart.field, box) end
  draw_axes(sheet, chart, ticks, box)
  draw_series(sheet, chart, box)
  draw_legend(sheet, chart, box)
  sheet:add("</g>")
  sheet.width = left + box.width + right
  return sheet
end
