-- NEAT learns to fly a bird through gaps in walls. On a terminal you can watch the best one so far.
local nn = require "nnlua"

local WIDTH, HEIGHT, GAP, SPACING, FRAMES = 60, 18, 6, 20, 2000

local function draw(height, gaps, frame, title)
  local lines = { "\27[H\27[J" .. title }
  for row = HEIGHT, 1, -1 do
    local cells = {}
    for column = 1, WIDTH do
      local place = frame + column - 5
      local gap = place % SPACING == 0 and gaps[place // SPACING]
      cells[column] = gap and math.abs(row - gap) > GAP / 2 and "█" or " "
    end
    if row == math.floor(height + 0.5) then cells[5] = ">" end
    lines[#lines + 1] = table.concat(cells)
  end
  print(table.concat(lines, "\n"))
  os.execute("sleep 0.02")
end

-- How many frames the bird lasts. With a title, the first of them are shown.
local function fly(net, title)
  local height, speed, gaps, senses, flap = HEIGHT / 2, 0, {}, {}, {}
  for wall = 1, FRAMES // SPACING + 1 do
    gaps[wall] = math.random(GAP // 2 + 1, HEIGHT - GAP // 2 - 1)
  end
  for frame = 1, title and 100 or FRAMES do
    local gap = gaps[(frame - 1) // SPACING + 1]
    senses[1], senses[2], senses[3] = (gap - height) / GAP, speed, -frame % SPACING / SPACING
    speed = net:forward(senses, flap)[1] > 0.5 and 0.8 or speed - 0.15
    height = height + speed
    if title then draw(height, gaps, frame, title) end
    local hits_wall = frame % SPACING == 0 and math.abs(height - gap) > GAP / 2
    if hits_wall or height < 1 or height > HEIGHT then return frame end
  end
  return FRAMES
end

local search = nn.evolve(nn.network { 3, 1, output = "sigmoid" }, { method = "neat" })
local history = search:run(fly, {
  target = FRAMES,
  on_generation = function(generation)
    if nn.info().terminal then fly((search:best()), "generation " .. generation) end
  end,
})

local champion, frames = search:best(), 0
for _ = 1, 100 do
  frames = frames + fly(champion)
end
print(nn.plot.evolution(history))
print(nn.plot.network(champion))
print(("In 100 new games it lasts %.0f frames of %d on average."):format(frames / 100, FRAMES))
