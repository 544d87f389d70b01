-- A chart in the terminal. Markers and shades tell things apart where there is no colour.

local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local series_points = require "nnlua.plot.points"
local text = require "nnlua.support.text"

local MARKERS = { "●", "▲", "■", "◆", "✕", "▼", "★", "+" }
local HOLLOW_MARKERS = { "○", "△", "□", "◇", "x", "▽", "☆", "#" }
local SHADES = { " ", "·", "░", "-", "'", ":", "~", "/" }

---@alias nn.Area {left: integer, top: integer, width: integer, height: integer} in cells

---@param series nn.Series
---@return string
local function marker_of(series)
  local is_hollow = series.is_dashed or series.color > #MARKERS
  return (is_hollow and HOLLOW_MARKERS or MARKERS)[(series.color - 1) % #MARKERS + 1]
end

---@param color integer
---@return string
local function shade_of(color) return SHADES[(color - 1) % #SHADES + 1] end

---@param color integer
---@param strength number
---@return integer
local function field_color(color, strength)
  return palette.tint(palette.series(color), palette.WHITE, strength > 0.3 and 0.45 or 0)
end

---With colour, a half block gives each cell an upper and a lower pixel.
---@param screen nn.Screen
---@param field nn.Field
---@param area nn.Area
local function draw_field(screen, field, area)
  for row = 0, area.height - 1 do
    for column = 0, area.width - 1 do
      local across, cell =
        (column + 0.5) / area.width, screen:cell(area.left + column, area.top + row)
      local color, strength = field:at(across, (row + 0.5) / area.height)
      cell.glyph, cell.background = shade_of(color), field_color(color, strength)
      cell.colored = {
        glyph = "▀",
        color = field_color(field:at(across, (row + 0.25) / area.height)),
        background = field_color(field:at(across, (row + 0.75) / area.height)),
      }
    end
  end
end

---@param chart nn.Chart
---@param series nn.Series
---@param area nn.Area
---@return number[][] points in the screen's dots
---@return boolean is_line
local function dots_of(chart, series, area)
  local points, is_line = series_points.of(chart, series, 2 * area.width - 1, 4 * area.height - 1)
  for _, point in ipairs(points) do
    point[1], point[2] =
      2 * (area.left - 1) + point[1] + 0.5, 4 * (area.top + area.height - 1) - point[2] - 0.5
  end
  return points, is_line
end

---@param screen nn.Screen
---@param series nn.Series
---@param point number[]
local function mark(screen, series, point)
  if point[1] == point[1] then
    screen:write(
      math.floor(point[1] / 2) + 1,
      math.floor(point[2] / 4) + 1,
      marker_of(series),
      palette.series(series.color)
    )
  end
end

---@param screen nn.Screen
---@param chart nn.Chart
---@param number integer
---@param area nn.Area
---@return number[][]? the points that need markers, which are left to the caller
local function draw_series(screen, chart, number, area)
  local series, count = chart.series[number], 0
  local color, points, is_line = palette.series(series.color), dots_of(chart, series, area)
  local is_alone = #chart.series == 1 and not chart.field
  if not points[1] or (not is_line and (not is_alone or #points < 100)) then return points end
  for i, point in ipairs(points) do
    local before = is_line and points[i - 1] or point
    if point[1] == point[1] then
      count = screen:line(
        before[1] == before[1] and before or point,
        point,
        color,
        series.is_dashed and 3 or 1,
        count
      )
    end
  end
  for third = 0, is_line and not is_alone and 2 or -1 do -- each series has its markers at other places
    mark(screen, series, points[math.ceil(#points * (third + (number - 0.5) / #chart.series) / 3)])
  end
end

---@param screen nn.Screen
---@param chart nn.Chart
---@param area nn.Area
---@param up_ticks {share: number, text: string}[]
local function draw_axes(screen, chart, area, up_ticks)
  local bottom = area.top + area.height
  for row = area.top, bottom - 1 do
    screen:write(area.left - 1, row, "│")
  end
  screen:write(area.left - 1, bottom, "└" .. ("─"):rep(area.width))
  for _, tick in ipairs(up_ticks) do
    local row = bottom - 1 - math.floor((tick.share * (4 * area.height - 1) + 0.5) / 4)
    screen:write(1, row, (" "):rep(area.left - 3 - #tick.text) .. tick.text .. " ┤")
  end
  local ticks, longest, free = chart.across:ticks(area.width // 9), 0, 1
  for _, tick in ipairs(ticks) do
    longest = math.max(longest, #tick.text)
  end
  for _, tick in ipairs(longest > 6 and chart.across:ticks(area.width // (longest + 4)) or ticks) do
    local column = area.left + math.floor((tick.share * (2 * area.width - 1) + 0.5) / 2)
    local start = math.min(column - #tick.text // 2, screen.width - #tick.text + 1)
    screen:write(column, bottom, "┬")
    if start >= free then free = screen:write(start, bottom + 1, tick.text) + 1 end
  end
  if chart.across.label then
    screen:center(area.left + area.width / 2, bottom + 2, chart.across.label)
  end
end

---Entries flow into lines. Returns how many lines they take.
---@param screen nn.Screen
---@param chart nn.Chart
---@param left integer
---@param top integer
---@return integer
local function draw_legend(screen, chart, left, top)
  local column, row = left, top
  local function add(sample, label, color, background)
    local words = text.shorten(text.plain(label), math.min(32, screen.width - left - 4))
    if column > left and column + text.width(sample .. words) > screen.width then
      column, row = left, row + 1
    end
    column = screen:write(screen:write(column, row, sample, color, background) + 1, row, words) + 3
  end
  for _, series in ipairs(chart.series) do
    local side = chart.field and shade_of(series.color)
      or series.is_dashed and "┄"
      or series.is_line and "─"
      or ""
    if series.label then
      add(
        side .. marker_of(series) .. side,
        series.label,
        palette.series(series.color),
        chart.field and field_color(series.color, 1)
      )
    end
  end
  for color, label in ipairs(chart.field and chart.field.legend or {}) do
    add("[" .. shade_of(color) .. "]", label, palette.series(color), field_color(color, 1))
  end
  return column > left and row - top + 1 or 0
end

---@param chart nn.Chart
---@param width integer
---@param height integer
---@return nn.Screen
return function(chart, width, height)
  local screen, up_label = new_screen(width), chart.up:caption()
  local top = (chart.title or up_label) and 2 or 1
  local below = 2 + (chart.across.label and 1 or 0)
  local rows = math.max(height - top + 1 - below - draw_legend(new_screen(width), chart, 8, 1), 5)

  local ticks, margin = chart.up:ticks(rows // 2 - 1), 0
  for _, tick in ipairs(ticks) do
    margin = math.max(margin, #tick.text)
  end
  local area =
    { left = margin + 3, top = top, width = math.max(width - margin - 3, 4), height = rows }
  if chart.field then area.width = math.min(area.width, 3 * rows) end
  local free = up_label
      and screen:write(1, 1, text.shorten("↑ " .. text.plain(up_label), width // 2)) + 2
    or 1
  if chart.title then
    screen:write(
      math.max(area.left + (area.width - text.width(text.plain(chart.title))) // 2, free),
      1,
      chart.title
    )
  end
  if chart.field then draw_field(screen, chart.field, area) end
  local marked = {}
  for number in ipairs(chart.series) do
    marked[number] = draw_series(screen, chart, number, area) or {}
  end
  series_points.in_turns(marked, function(number, some)
    for _, point in ipairs(some) do
      mark(screen, chart.series[number], point)
    end
  end)
  draw_axes(screen, chart, area, ticks)
  draw_legend(screen, chart, math.min(area.left, 8), top + rows + below)
  return screen
end
