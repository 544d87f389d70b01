-- nanoGPT's run for a processor, on a text: nnlua language_model.lua FILE
local nn = require "nnlua"

local train, test = nn.data.text(arg[1], { length = 64 }):split(0.9)
local block = nn.transformer(4)
local net = nn.network_for(
  train,
  { nn.embedding(128), nn.positions(), block, block, block, block, nn.layer_norm() }
)
net:fit(train, {
  steps = 2000,
  batch = 12,
  optimizer = nn.adamw { lr = 0.001, betas = { 0.9, 0.99 }, weight_decay = 0.1 },
  schedule = nn.schedule.cosine { steps = 2000, warmup = 100, final = 0.1 },
  clip = 1,
})
print(net:loss(test))
