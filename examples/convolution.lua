-- Tells ten kinds of clothing apart with a convolutional network, and shows what it has learned.
-- Usage: nnlua convolution.lua [epochs [folder with the IDX files]]
-- Debian has the data as dataset-fashion-mnist.
local nn = require "nnlua"

local epochs, folder = tonumber(arg[1] or 5), arg[2] or "/usr/share/datasets/fashion-mnist"
local train =
  nn.data.idx(folder .. "/train-images-idx3-ubyte.gz", folder .. "/train-labels-idx1-ubyte.gz")
local test =
  nn.data.idx(folder .. "/t10k-images-idx3-ubyte.gz", folder .. "/t10k-labels-idx1-ubyte.gz")

local net = nn.network_for(train, {
  nn.conv(32, 3, "linear", { bias = false }),
  nn.batch_norm("relu"),
  nn.max_pool(2),
  nn.conv(64, 3, "linear", { bias = false }),
  nn.batch_norm("relu"),
  nn.max_pool(2),
  nn.flatten(),
  128,
}, { init = "lecun" })
print(net)
print(net:fit(train, {
  epochs = epochs,
  batch = 128,
  optimizer = nn.adam { lr = 0.002 },
  schedule = nn.schedule.cosine { steps = epochs * math.ceil(#train / 128) },
}))
print(net:evaluate(test))

print(nn.plot.images(net:weights(1):transpose(), { title = "The first layer's filters" }))

-- The worst mistakes are those that it was surest of.
local NAMES = {
  [0] = "top",
  "trousers",
  "pullover",
  "dress",
  "coat",
  "sandal",
  "shirt",
  "sneaker",
  "bag",
  "boot",
}
local truths, guesses, sureness = test:column("target"), net:predict(test)
local mistakes = {}
for row, truth in ipairs(truths) do
  if guesses[row] ~= truth then table.insert(mistakes, row) end
end
table.sort(mistakes, function(a, b) return sureness[a] > sureness[b] end)

local pictures, labels = {}, {}
for place, row in ipairs { table.unpack(mistakes, 1, 4) } do
  pictures[place] = test:row(row)
  labels[place] = NAMES[truths[row]] .. ", not " .. NAMES[guesses[row]]
end
print(nn.plot.images(pictures, { labels = labels, title = "Its worst mistakes" }))
