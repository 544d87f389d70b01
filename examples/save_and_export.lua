-- Train, save, load, carry on, and export. Usage: nnlua save_and_export.lua [folder for the files]
local nn = require "nnlua"

local base = (arg[1] or os.getenv("TMPDIR") or "/tmp") .. "/moons"
local data = nn.data.moons(400)
local net = nn.network_for(data, { 16, 8 })

net:fit(data, { epochs = 50 })
net:save(base .. ".safetensors")

-- The file holds the optimizer's state too, so nothing is lost by stopping.
local loaded = nn.load(base .. ".safetensors")
loaded:fit(data, { epochs = 50 })
net:fit(data, { epochs = 50 })
print("the resumed run equals an unbroken run: " .. tostring(loaded:dump() == net:dump()))

for _, extension in ipairs { ".lua", ".c", ".onnx" } do
  loaded:export(base .. extension)
  print("wrote " .. base .. extension)
end

-- This module runs in LÖVE, Roblox, Neovim or any other Lua, without nnlua.
local exported = dofile(base .. ".lua")
print("nnlua says", loaded:predict { x = 0.5, y = -0.6 })
print("the export says", exported.predict { x = 0.5, y = -0.6 })
