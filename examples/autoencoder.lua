-- A variational autoencoder learns two moons. Its decoder alone then makes new points of noise.
local nn = require "nnlua"

local points = nn.data.moons(1000, { noise = 0.03 }):tensors()

-- The middle draws a code near the encoder's mean, and is kept close to normal noise.
local function sample(h)
  local mean, log_sd = nn.dense(2)(h), nn.dense(2)(h)
  nn.penalty((mean ^ 2 + (2 * log_sd):exp() - 2 * log_sd - 1):sum() / 2)
  return mean + log_sd:exp() * nn.noise { 2 }
end

local net = nn.network {
  2,
  64,
  64,
  sample,
  nn.dense(64, "relu", { name = "decoder" }),
  64,
  2,
  loss = function(p, y) return 200 * ((p - y) ^ 2):sum() end,
  optimizer = nn.adam { lr = 0.005 },
}
print(net)
net:fit(
  points,
  points,
  { steps = 15000, batch = 64, schedule = nn.schedule.cosine { steps = 15000 } }
)
print(
  ("Points come back with a mean miss of %.3f."):format(nn.loss.mae(net:forward(points), points))
)

local made = net:part("decoder"):forward(nn.randn(600, 2)):transpose()
print(nn.plot.scatter({ x = made:row(1), y = made:row(2) }, { title = "Points made of noise" }))
