-- The figures of worked example A: a 2-8-4-2-1 sigmoid network with no bias connections.
local example = {
  connections = {},
  x = { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } },
  predictions = {
    0.4477145403917822,
    0.44384068472048943,
    0.44955657205136573,
    0.44559590058743986,
  },
  spec = {
    2,
    8,
    4,
    2,
    1,
    activation = "sigmoid",
    output = "sigmoid",
    bias = false,
    dtype = "float64",
  },
}

for line in io.lines("examples/data/xor_weights.csv") do
  local from, to, weight = line:match("^(%d+),(%d+),(.+)$")
  if from then
    table.insert(
      example.connections,
      { from = tonumber(from), to = tonumber(to), weight = tonumber(weight) }
    )
  end
end

return example
