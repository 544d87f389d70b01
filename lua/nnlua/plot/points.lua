-- The points of a chart's series, in pixels from the bottom left of a picture.

local core = require "nnlua.core"

local points = {}

local GAP, ROUNDS = { 0 / 0, 0 / 0 }, 24

---The part of a segment that lies in the picture, by Liang and Barsky's method.
---@param from number[]
---@param to number[]
---@param size number[]
---@return number? first as shares of the way
---@return number? last
local function visible_part(from, to, size)
  local first, last = 0, 1
  for axis = 1, 2 do
    local run = to[axis] - from[axis]
    if run ~= run or (run == 0 and (from[axis] < 0 or from[axis] > size[axis])) then return end
    if run ~= 0 then
      local enters, leaves = -from[axis] / run, (size[axis] - from[axis]) / run
      first, last =
        math.max(first, math.min(enters, leaves)), math.min(last, math.max(enters, leaves))
    end
  end
  if first <= last then return first, last end
end

---@param line number[][]
---@param size number[]
---@return number[][] with gaps where it is outside
local function clipped(line, size)
  local kept, is_joined = {}, false
  for i, to in ipairs(line) do
    local from = i > 1 and line[i - 1][1] == line[i - 1][1] and line[i - 1] or to
    local first, last = visible_part(from, to, size)
    local function add(share)
      kept[#kept + 1] = share == 1 and to
        or { from[1] + (to[1] - from[1]) * share, from[2] + (to[2] - from[2]) * share }
    end
    if first and not is_joined then
      kept[#kept + 1] = kept[1] and { table.unpack(GAP) }
      if from ~= to then add(first) end
    end
    if last then add(last) end
    is_joined = last == 1
  end
  return kept
end

---Points that a picture of this size can show, and whether to join them.
---@param chart nn.Chart
---@param series nn.Series
---@param width integer
---@param height integer
---@return number[][]
---@return boolean
function points.of(chart, series, width, height)
  local line = series.is_line
    and core.thin(series.x, series.y, chart.across, chart.up, width, height, true)
  if line and line[2] then return clipped(line, { width, height }), true end
  return assert(core.thin(series.x, series.y, chart.across, chart.up, width, height)), false
end

---Draws several series of points in turns, so that none paints over another.
---@param lists number[][][]
---@param draw fun(number: integer, some: number[][])
function points.in_turns(lists, draw)
  local rounds = lists[2] and ROUNDS or 1
  for round = 1, rounds do
    for turn = 1, #lists do
      local number, some = (turn + round) % #lists + 1, {}
      for place = round, #lists[number], rounds do
        some[#some + 1] = lists[number][place]
      end
      if some[1] then draw(number, some) end
    end
  end
end

return points
