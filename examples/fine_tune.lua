-- Takes a PyTorch model that knows only garments, and teaches it footwear too.
-- Usage: nnlua fine_tune.lua [folder with the IDX files]
-- Debian has the data as dataset-fashion-mnist.
local nn = require "nnlua"

local folder = arg[1] or "/usr/share/datasets/fashion-mnist"
local pictures =
  nn.data.idx(folder .. "/t10k-images-idx3-ubyte.gz", folder .. "/t10k-labels-idx1-ubyte.gz")
local train, test = pictures:split(0.5)

local garments = nn.import(arg[0]:gsub("[^/]*$", "") .. "data/garments.onnx")
print(garments)

-- All but its last layer, and then a new one with ten classes in place of seven.
local net = nn.network { 784, garments:part(1, -2), 10, output = "softmax" }

net:freeze(1, -2):fit(train, { epochs = 2, optimizer = nn.adam { lr = 0.003 } })
print(("With only the new layer trained: %.1f%%"):format(100 * net:evaluate(test).accuracy))

net:unfreeze():fit(train, { epochs = 4 })
print(("With all layers fine-tuned: %.1f%%"):format(100 * net:evaluate(test).accuracy))
