-- Any function of a value is a layer. nnlua records it once, and then differentiates and runs it in C.
local nn = require "nnlua"

-- Waves of learned lengths, which let a small network follow fine detail.
local function waves(x)
  local angles = x:matmul(nn.parameter({ x:shape(), 16 }, { init = { "normal", 0, 10 } }))
  return nn.concat { angles:sin(), angles:cos() }
end

-- A residual block, whose gate decides how much of the change to take.
local function gated(x)
  local width = x:shape()
  return x + nn.dense(width, "sigmoid")(x) * nn.dense(width, "tanh")(x)
end

local x = nn.rand(500, 1) * 2 - 1
local y = (x * 25):sin() * x

local plain = nn.network { 1, 32, 32, 32, 1 }
local own = nn.network { 1, waves, gated, gated, 1 }
print(own)
print(("Its gradients are right to %.0e."):format(own:gradcheck(x:rows(1, 4), y:rows(1, 4))))

local histories = {}
for name, net in pairs { plain = plain, own = own } do
  histories[name] = net:fit(x, y, { epochs = 100, optimizer = nn.adam { lr = 0.003 } })
end
print(nn.plot.loss(histories, { log = true }))
print(
  ("RMSE: %.4f plain, %.4f with these layers."):format(
    plain:evaluate(x, y).rmse,
    own:evaluate(x, y).rmse
  )
)
