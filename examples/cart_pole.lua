-- Evolves a controller that balances a pole on a cart, by pushing the cart left or right.
local nn = require "nnlua"

local FRAMES, DT = 1000, 0.02
local GRAVITY, FORCE, TOTAL_MASS, POLE_MASS, HALF_LENGTH = 9.8, 10, 1.1, 0.1, 0.5

-- How many frames the pole stays up, and the cart on its track.
local function balance(net, angle)
  local x, speed, spin = 0, 0, 0
  local senses, action = {}, {}
  for frame = 1, FRAMES do
    senses[1], senses[2], senses[3], senses[4] = x, speed, angle, spin
    local push = net:forward(senses, action)[1] > 0 and FORCE or -FORCE

    local sin, cos = math.sin(angle), math.cos(angle)
    local drive = (push + POLE_MASS * HALF_LENGTH * spin ^ 2 * sin) / TOTAL_MASS
    local turning = (GRAVITY * sin - cos * drive)
      / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos ^ 2 / TOTAL_MASS))
    x, speed =
      x + DT * speed, speed + DT * (drive - POLE_MASS * HALF_LENGTH * turning * cos / TOTAL_MASS)
    angle, spin = angle + DT * spin, spin + DT * turning
    if math.abs(x) > 2.4 or math.abs(angle) > 0.21 then return frame end
  end
  return FRAMES
end

local search = nn.evolve(nn.network { 4, 6, 1, activation = "tanh" }, { population = 50 })
for generation = 1, 100 do
  local scores = {}
  for i, net in ipairs(search:ask()) do
    scores[i] = math.min(balance(net, -0.12), balance(net, 0.02), balance(net, 0.12))
  end
  search:tell(scores)
  local _, record = search:best()
  print(("generation %d: %d frames"):format(generation, record))
  if record == FRAMES then break end
end

print(("From a start that it never saw, it lasts %d frames."):format(balance(search:best(), -0.07)))
