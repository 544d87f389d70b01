-- Q-learning: a paddle learns from rewards alone to catch a ball that bounces off the walls.
-- On a terminal you can watch it now and then.
local nn = require "nnlua"

local WIDTH, HEIGHT, DISCOUNT = 24, 16, 0.95
local MOVES = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } } -- left, stay, right

-- The network gives each move's worth. A target is the move that was made, and what it was worth.
local function error_of_move(worths, y) return ((worths * y:slice(1, 3)):sum() - y:slice(4, 4)) ^ 2 end
local net = nn.network { 4, 64, 64, 3, loss = error_of_move, optimizer = nn.adam { lr = 0.002 } }
local target, memory = net:clone(), nn.replay_buffer(20000)

local function learn()
  local states, moves, rewards, next_states, goes_on = memory:sample(64)
  local worths = rewards + DISCOUNT * goes_on * target:forward(next_states):max(2)
  net:step(states, nn.concat { moves, worths })
  target:blend(net, 0.02)
end

local function draw(x, y, paddle, title)
  local rows = ("\n"):rep(HEIGHT - y) .. (" "):rep(x) .. "o" .. ("\n"):rep(y + 1)
  print("\27[H\27[J" .. title .. "\n" .. rows .. (" "):rep(paddle - 1) .. "===")
  os.execute("sleep 0.03")
end

-- Plays one game, with a share of random moves, and tells whether the ball was caught.
local function play(exploring, title)
  local x, speed, paddle = math.random(WIDTH), math.random(-1, 1), WIDTH // 2
  local state, reward = { x / WIDTH, 1, speed, (paddle - x) / 8 }, 0
  for y = HEIGHT - 1, 0, -1 do
    local move = math.random() < exploring and math.random(3)
      or net:forward(nn.tensor(state)):argmax()
    if x + speed < 1 or x + speed > WIDTH then speed = -speed end
    x, paddle = x + speed, math.min(math.max(paddle + move - 2, 1), WIDTH)
    local next_state = { x / WIDTH, y / HEIGHT, speed, (paddle - x) / 8 }
    if y == 0 then reward = math.abs(paddle - x) <= 1 and 1 or -1 end
    memory:add(state, MOVES[move], reward, next_state, y > 0)
    learn()
    if title then draw(x, y, paddle, title) end
    state = next_state
  end
  return reward > 0
end

math.randomseed(1)
for round = 1, 10 do
  local caught = 0
  for _ = 1, 200 do
    caught = caught + (play(math.max(1 - round / 5, 0)) and 1 or 0)
  end
  local report = ("round %d: caught %d of 200"):format(round, caught)
  if nn.info().terminal then play(0, report) end
  print(report)
end
