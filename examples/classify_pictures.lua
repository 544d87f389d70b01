-- Learns from your own pictures, in a folder with a subfolder for each class, and then sorts new ones.
-- Usage: nnlua classify_pictures.lua FOLDER [PICTURE ...]
local nn = require "nnlua"

if not arg[1] then
  print("Name a folder of PNG or JPEG files, with a subfolder for each class.")
  return
end

local data = nn.data.images(arg[1], { size = { 48, 48 }, channels = 3 })
local train, test = data:split(0.8)
print(data)
print(nn.plot.images(train))

local function stage(channels)
  return function(x)
    local sums = nn.conv(channels, 3, { bias = false })(x)
    return nn.max_pool(2)(nn.batch_norm("relu")(sums))
  end
end

local net = nn.network_for(train, { stage(16), stage(32), stage(64), nn.mean_pool() })
local steps = math.max(20 * #train // 32, 300)
print(net:fit(train, {
  steps = steps,
  optimizer = nn.adam { lr = 0.003 },
  schedule = nn.schedule.cosine { steps = steps },
  augment = { shift = 3, flip = true }, -- leave out the flip where left and right matter
}))
print(net:evaluate(test))

for place = 2, #arg do
  local label, probability = net:predict(arg[place])
  print(("%s: %s (%.0f%%)"):format(arg[place], label, 100 * probability))
end
