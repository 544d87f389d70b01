-- Learning online from "this one is better than that one", with no targets at all.
local nn = require "nnlua"

local function hidden_taste(item) return item:get(1, 1) * item:get(1, 2) - item:get(1, 3) end

local net = nn.network { 3, 16, 1, activation = "tanh", optimizer = nn.adam { lr = 0.005 } }
local right = 0

for round = 1, 5000 do
  local better, worse = nn.rand(1, 3), nn.rand(1, 3)
  if hidden_taste(better) < hidden_taste(worse) then
    better, worse = worse, better
  end
  local lead = net:forward(better):sum() - net:forward(worse):sum()
  if lead > 0 then right = right + 1 end

  -- The objective is -ln sigmoid(lead). These are its slopes by the two scores.
  local doubt = nn.activation.sigmoid(-lead)
  net:backward(better, { -doubt })
  net:backward(worse, { doubt })
  net:update()

  if round % 1000 == 0 then
    print(("round %d: %.1f%% of pairs in the right order"):format(round, right / 10))
    right = 0
  end
end
