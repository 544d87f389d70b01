-- Compares what an export printed with what the network gives.
local expect = require "support.expect"
local nn = require "nnlua"
local plain = require "support.plain"

-- To 1e-5 of the outputs' spread, so that a large offset hides nothing.
return function(printed, net, x, context)
  local numbers, expected = {}, expect.flatten(net:forward(x))
  for word in printed:gmatch("%S+") do
    numbers[#numbers + 1] = assert(tonumber(word), printed)
  end
  local offset = math.abs(expected[1]) > 1e3 and expected[1] or 0
  local scale =
    math.max(table.unpack(plain.map(expected, function(value) return math.abs(value - offset) end)))
  expect.near(
    (nn.tensor(numbers) - offset) / scale,
    (nn.tensor(expected) - offset) / scale,
    1e-5,
    context
  )
end
