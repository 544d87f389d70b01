-- A chart as SVG, with its legend to the right.

local charts = require "nnlua.plot.charts"
local palette = require "nnlua.plot.palette"
local sheets = require "nnlua.plot.svg.sheet"
local text = require "nnlua.support.text"

local WIDTH, HEIGHT = 560, 400 -- inside the axes
local LEGEND_PITCH, MOST_MARKERS = 24, 3000
local number = sheets.number

-- Circle, triangle, square and diamond, each drawn from its centre.
local MARKERS = {
  "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  "m0-6l5.5 10h-11z",
  "m-4-4h8v8h-8z",
  "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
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
local function draw_field(sheet, field)
  local runs, order, width, height = {}, {}, WIDTH // field.columns, HEIGHT // field.rows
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
          table.insert(
            runs[fill],
            ("M%d %dh%dv%dH%dz"):format(
              start * width,
              row * height,
              (column - start) * width,
              height,
              start * width
            )
          )
        end
        start, current, current_strength = column, color, strength
      end
    end
  end
  for _, fill in ipairs(order) do
    sheet:add('<path d="@" fill="#" shape-rendering="crispEdges"/>', table.concat(runs[fill]), fill)
  end
end

---@param sheet nn.Sheet
---@param series nn.Series
---@param points number[][] from the top left
---@param is_line? boolean
local function draw_points(sheet, series, points, is_line)
  local color, pieces, is_crowded = palette.series(series.color), {}, #points > MOST_MARKERS
  local marker = is_crowded and "h0"
    or MARKERS[(series.color - 1 + (series.color - 1) // 8) % #MARKERS + 1]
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
      is_line and 2.4 or 3.6,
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
---@param series nn.Series
local function draw_series(sheet, chart, series)
  local points, is_line = charts.thin(chart, series, WIDTH, HEIGHT)
  local coarseness = #points > 10 * MOST_MARKERS and 2 or 1 -- a crowd looks the same on half the pixels
  if coarseness > 1 then
    points, is_line = charts.thin(chart, series, WIDTH // coarseness, HEIGHT // coarseness)
  end
  for _, point in ipairs(points) do
    point[1], point[2] = coarseness * point[1], HEIGHT - coarseness * point[2]
  end
  draw_points(sheet, series, points, is_line)
end

---@param sheet nn.Sheet
---@param chart nn.Chart
---@param up_ticks {share: number, text: string}[]
local function draw_axes(sheet, chart, up_ticks)
  local ticks, grid, style = chart.across:ticks(8), {}, { size = 13, color = sheets.FAINT_INK }
  if ticks[1] and #ticks[#ticks].text > 7 then ticks = chart.across:ticks(3) end
  for _, tick in ipairs(ticks) do
    grid[#grid + 1] = ("M%s 0V%d"):format(number(tick.share * WIDTH), HEIGHT)
    sheet:write(tick.share * WIDTH, HEIGHT + 16, tick.text, style)
  end
  style.anchor = "end"
  for _, tick in ipairs(up_ticks) do
    grid[#grid + 1] = ("M0 %sH%d"):format(number((1 - tick.share) * HEIGHT), WIDTH)
    sheet:write(-8, (1 - tick.share) * HEIGHT, tick.text, style)
  end
  sheet:add('<path d="@" stroke="black" stroke-opacity="0.09"/>', table.concat(grid))
  sheet:add('<rect width="$" height="$" fill="none" stroke="#"/>', WIDTH, HEIGHT, 0x999999)
  if chart.across.label then
    sheet:write(WIDTH / 2, HEIGHT + 42, text.shorten(text.plain(chart.across.label), 60))
  end
end

---Returns the width that it needs, and its height.
---@param sheet nn.Sheet
---@param chart nn.Chart
---@return number
---@return number
local function draw_legend(sheet, chart)
  local y, widest = 12, 0
  local function name(label)
    local words = text.shorten(text.plain(label), 32)
    sheet:write(WIDTH + 52, y, words, { anchor = "start" })
    y, widest = y + LEGEND_PITCH, math.max(widest, 40 + sheets.width_of(words, 14))
  end
  local function swatch(color)
    sheet:add(
      '<rect x="$" y="$" width="28" height="18" fill="#"/>',
      WIDTH + 16,
      y - 9,
      field_color(color, 1)
    )
  end
  for _, series in ipairs(chart.series) do
    if series.label then
      if chart.field then swatch(series.color) end
      draw_points(
        sheet,
        series,
        series.is_line and { { WIDTH + 16, y }, { WIDTH + 44, y } } or { { WIDTH + 30, y } },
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
---@return nn.Sheet
return function(chart)
  local ticks, left, top = chart.up:ticks(8), 0, chart.title and 52 or 20
  for _, tick in ipairs(ticks) do
    left = math.max(left, sheets.width_of(tick.text, 13))
  end
  local up_label = chart.up:caption()
  left = left + (up_label and 48 or 24)

  local sheet = sheets.new(left + WIDTH + left, 0)
  sheet:title(chart.title)
  if up_label then
    sheet:write(20, top + HEIGHT / 2, text.shorten(text.plain(up_label), 44), { turn = -90 })
  end
  sheet:add('<g transform="translate($ $)">', left, top)
  if chart.field then draw_field(sheet, chart.field) end
  draw_axes(sheet, chart, ticks)
  for _, series in ipairs(chart.series) do
    draw_series(sheet, chart, series)
  end
  local legend_width, legend_height = draw_legend(sheet, chart)
  sheet:add("</g>")
  sheet.width = left + WIDTH + math.max(legend_width + 24, left)
  sheet.height = top + math.max(HEIGHT + (chart.across.label and 62 or 38), legend_height)
  return sheet
end
