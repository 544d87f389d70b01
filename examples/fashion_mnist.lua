-- Tells ten kinds of clothing apart. Usage: nnlua fashion_mnist.lua [folder with the IDX files]
local nn = require "nnlua"

local folder = arg[1] or "/usr/share/datasets/fashion-mnist"

local function find(name)
  for _, path in ipairs { folder .. "/" .. name .. ".gz", folder .. "/" .. name } do
    local file <close> = io.open(path)
    if file then return path end
  end
  io.stderr:write(("There is no %s in %s.\n"):format(name, folder))
  io.stderr:write("Get the data with: sudo apt install dataset-fashion-mnist\n")
  io.stderr:write("or from github.com/zalandoresearch/fashion-mnist, and name its folder.\n")
  os.exit(1)
end

local train = nn.data.idx(find "train-images-idx3-ubyte", find "train-labels-idx1-ubyte")
local test = nn.data.idx(find "t10k-images-idx3-ubyte", find "t10k-labels-idx1-ubyte")

local net = nn.network { 784, 256, 128, 10, activation = "relu", output = "softmax" }
print(net)
local schedule = nn.schedule.cosine { epochs = 10 } -- so that the last steps settle
print(net:fit(train, { epochs = 10, batch = 128, optimizer = nn.adam(), schedule = schedule }))
print(net:evaluate(test))
