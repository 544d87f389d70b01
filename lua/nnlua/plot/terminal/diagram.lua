-- A network in the terminal. A weaker connection has fewer dots.

local diagram = require "nnlua.plot.network"
local new_screen = require "nnlua.plot.terminal.screen"
local palette = require "nnlua.plot.palette"
local text = require "nnlua.support.text"

local HEAT_COLUMNS, MOST_LINKS = 6, 32

---@param node nn.DrawnNode
---@param room integer
---@return string?
local function numbers_of(node, room)
  if not node.value or node.is_bias then return nil end
  local value = text.number(node.value, room < 9 and 2 or 3)
  local both = node.sum and node.sum ~= node.value and text.number(node.sum, 3) .. "→" .. value
  return both and text.width(both) <= room and both or value
end

---@param screen nn.Screen
---@param node nn.DrawnNode
---@param middle integer
---@param top integer
local function draw_heat(screen, node, middle, top)
  local side, heat = diagram.HEAT_SIDE, assert(node.heat)
  for row = 0, 1 do
    for column = 0, HEAT_COLUMNS - 1 do
      local function at(quarter)
        return heat[side * (4 * row + quarter) // 8 * side + (2 * column + 1) * side // (2 * HEAT_COLUMNS) + 1]
      end
      local cell = screen:cell(middle + 1 - HEAT_COLUMNS // 2 + column, top + row)
      cell.glyph = palette.SHADES[at(2) == at(2) and math.floor(
        (node.color and 4 * at(2) or 2 * at(2) + 2) + 0.5
      ) or 0]
      cell.colored = {
        glyph = "▀",
        color = palette.heat(at(1), node.color),
        background = palette.heat(at(3), node.color),
      }
    end
  end
end

---Draws the nodes, and returns where each one is.
---@param screen nn.Screen
---@param figure nn.Diagram
---@param top integer
---@param height integer
---@return table<nn.DrawnNode, {column: integer, middle: integer, row: integer, reach: integer}>
local function draw_nodes(screen, figure, top, height)
  local lines = 1
    + (figure.has_values and 1 or 0)
    + (figure.has_deltas and 1 or 0)
    + (figure.has_heat and 2 or 0)
  local room, places = math.min(screen.width // #figure.columns - 3, 13), {}
  for i, column in ipairs(figure.columns) do
    local middle = room // 2 + 1 + (i - 1) * (screen.width - room - 1) // (#figure.columns - 1)
    local entries = diagram.entries(column, math.max((height + 1) // (lines + 1) - #column.bias, 3))
    local pitch = math.max((height + 1) / math.max(#entries, 1), lines + 1)
    screen:center(middle, top - 1, text.shorten(text.plain(column.caption), room + 2))
    if column.count == 0 then screen:center(middle, top + height // 2, "···") end
    for place, node in ipairs(entries) do
      local row = top + math.floor((place - 0.5) * pitch - (lines + 1) / 2 + 0.5)
      if type(node) == "number" then
        screen:center(
          middle,
          row + (lines - 1) // 2,
          text.shorten("⋮ " .. node .. " more", room + 2)
        )
      else
        ---@cast node nn.DrawnNode
        local label, numbers = text.shorten(text.plain(node.label), room), numbers_of(node, room)
        screen:center(middle, row, label)
        if numbers then screen:center(middle, row + 1, numbers) end
        local delta = node.delta and "δ " .. text.number(node.delta, room < 11 and 2 or 3)
        if delta then screen:center(middle, row + 2, delta) end
        if node.heat then draw_heat(screen, node, middle, row + lines - 2) end
        local widest = math.max(
          text.width(label),
          text.width(numbers or ""),
          text.width(delta or ""),
          node.heat and HEAT_COLUMNS or 0
        )
        places[node] = {
          column = i,
          middle = middle,
          row = row + (node.is_bias and 0.5 or lines / 2),
          reach = math.max(widest, math.min(room, 7)) // 2 + 1,
        }
      end
    end
  end
  return places
end

---The links to draw. Of a crowd, Braille can show only the strongest into each node.
---@param figure nn.Diagram
---@param places table<nn.DrawnNode, table>
---@return table[]
---@return boolean whether that is all of them
local function legible_links(figure, places)
  local visible, strongest, kept = {}, {}, {}
  for _, link in ipairs(figure.links) do
    if places[link.from] and places[link.to] then
      table.insert(visible, link)
      if not strongest[link.to] or link.strength > strongest[link.to].strength then
        strongest[link.to] = link
      end
    end
  end
  for _, link in ipairs(visible) do
    kept[#kept + 1] = (#visible <= MOST_LINKS or strongest[link.to] == link) and link or nil
  end
  return kept, #kept == #visible
end

---@param screen nn.Screen
---@param link nn.DrawnLink
---@param from table
---@param to table
---@param height integer
---@return fun(along: number): number, number its course, in cells
local function draw_link(screen, link, from, to, height)
  local bow = to.column - from.column > 1 and (from.row + to.row <= height + 2 and -12 or 12) or 0
  local path = diagram.path(
    { 2 * (from.middle + from.reach), 4 * (from.row - 1) },
    { 2 * (to.middle - to.reach) - 3, 4 * (to.row - 1) },
    bow
  )
  local pieces, count = bow == 0 and 1 or 12, 0
  for piece = 1, pieces do
    local spacing = link.strength > 0.5 and 1 or link.strength > 0.2 and 2 or 4
    count = screen:line(
      { path((piece - 1) / pieces) },
      { path(piece / pieces) },
      palette.by_sign(link.drawn),
      spacing,
      count
    )
  end
  return function(along)
    local x, y = path(along)
    return x / 2 + 0.5, y // 4 + 1
  end
end

---@param figure nn.Diagram
---@param width integer
---@param height integer
---@return nn.Screen
return function(figure, width, height)
  local screen, top = new_screen(width), figure.title and 3 or 2
  screen:write(1, 1, figure.title or "")
  local places, paths = draw_nodes(screen, figure, top, height - top), {}
  local links, are_all = legible_links(figure, places)
  for i, link in ipairs(links) do
    paths[i] = draw_link(screen, link, places[link.from], places[link.to], height)
  end
  local has_room = figure.labels_links and width / #figure.columns >= 22
  for i, place in ipairs(diagram.label_places(paths, has_room and 7 or 1, 1)) do
    local weight = links[i].drawn
    if has_room or weight < 0 then
      screen:center(
        place[1],
        math.floor(place[2]),
        has_room and " " .. text.number(weight, 2) .. " " or "−",
        palette.by_sign(weight)
      )
    end
  end
  local key = (figure.has_values and "sum→value  " or "")
    .. "⠒⠒ strong  ⠂⠂ weak"
    .. (has_room and "" or "  ⠒−⠒ negative")
  screen:write(1, screen.height + 1, key .. (are_all and "" or "  (strongest into each node)"))
  local remarks = {}
  remarks[1] = figure.has_deltas and "δ delta  links: gradients" or nil
  remarks[#remarks + 1] = figure.has_heat and "tiles: blue or ░ low, amber or █ high" or nil
  remarks[#remarks + 1] = figure.is_scaled and "* scaled" or nil
  remarks[#remarks + 1] = figure.has_frozen and "frozen: gradient 0" or nil
  if remarks[1] then screen:write(1, screen.height + 1, table.concat(remarks, "  ")) end
  return screen
end
