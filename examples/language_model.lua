-- A small GPT that learns to write like a text. Usage: nnlua language_model.lua [file [steps]]
local nn = require "nnlua"

local path = arg[1] or arg[0]:gsub("[^/]*$", "../docs/reference.md", 1)
local steps = tonumber(arg[2] or 1000)
local train, test = nn.data.text(path, { length = 64 }):split(0.9)

local block = nn.transformer(4, { dropout = #train < 5000 and 0.1 or 0 }) -- a short text is soon learned by heart
local net = nn.network_for(
  train,
  { nn.embedding(128), nn.positions(), block, block, block, block, nn.layer_norm() }
)
print(net)

for part = 1, 4 do
  net:fit(train, {
    steps = steps // 4,
    batch = 12,
    optimizer = nn.adamw { lr = 0.001, betas = { 0.9, 0.99 }, weight_decay = 0.1 },
    schedule = nn.schedule.cosine { steps = steps, warmup = steps // 20, final = 0.1 },
    clip = 1,
  })
  print(
    ("\nAfter %d steps, the loss on unseen text is %.2f:"):format(
      part * (steps // 4),
      net:loss(test)
    )
  )
  print(net:generate("", { length = 240, temperature = 0.8 }))
end
