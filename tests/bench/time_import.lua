-- Times an ONNX model: nnlua time_import.lua first|run MODEL FOLDER SHAPES
-- Prints the seconds to the first answer; or the best seconds of a run, and its first outputs.
local best_time = require "timing"
local core = require "nnlua.core"
local nn = require "nnlua"

local file <close> = assert(io.open(arg[3] .. "/row", "rb"))
local bytes = file:read("a")
local x, shapes = core.from_bytes(1, #bytes // 4, "float32", bytes, "F32"), core.parse_json(arg[4])

local start = core.clock()
local net = nn.import(arg[2], { shapes = shapes })
local out = net:forward(x)
if arg[1] == "first" then return print(core.clock() - start) end

local function run(repeats)
  for _ = 1, repeats do
    net:forward(x, out)
  end
end
print(
  best_time(function() return run end),
  table.unpack(out:columns(1, math.min(select(2, out:shape()), 1000)):totable()[1])
)
