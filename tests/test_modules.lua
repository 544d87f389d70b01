-- Whole models against PyTorch: see fixtures/make_models.py.
local core = require "nnlua.core"
local expect = require "support.expect"
local nn = require "nnlua"
local safetensors = require "nnlua.files.safetensors"

local TestModules = {}

local function normed(channels, stride)
  return nn.conv(channels, 3, "linear", { stride = stride, bias = false })
end

local function block(channels, stride)
  return nn.residual {
    normed(channels, stride),
    nn.batch_norm("relu"),
    normed(channels),
    nn.batch_norm(),
    activation = "relu",
  }
end

local MODELS = {
  classifier = {
    { 11, 9, 2 },
    nn.conv(6, { 3, 2 }),
    nn.max_pool(2),
    nn.conv(6, 3, "tanh", { groups = 6 }),
    nn.conv(4, 2, { dilation = { 2, 1 }, padding = 1, groups = 2 }),
    nn.mean_pool(3, { stride = 2 }),
    nn.flatten(),
    nn.batch_norm("linear"),
    nn.dense(7, "linear"),
    nn.layer_norm(),
    3,
  },
  resnet = { { 11, 12, 3 }, normed(5), nn.batch_norm(), block(5), block(14, 2), nn.mean_pool(), 2 },
  signal = {
    { 17, 3 },
    nn.conv(5, 3, { dilation = 2, padding = "causal" }),
    nn.max_pool(3, { stride = 2 }),
    nn.conv_transpose(4, 3, "linear", { stride = 2, padding = "valid" }),
    nn.batch_norm("linear", { momentum = 0.3 }),
    nn.flatten(),
    2,
  },
  reader = {
    nn.tokens(6, 7),
    nn.embedding(4),
    nn.lstm(5, { layers = 2, bidirectional = true }),
    nn.gru(3),
    nn.last(),
    2,
  },
  tagger = { { 5, 3 }, nn.rnn(17), nn.rnn(2, { activation = "relu", bias = false }) },
  writer = {
    nn.tokens(9, 7),
    nn.embedding(6),
    nn.positions(),
    nn.transformer(2),
    nn.transformer(2, { causal = false }),
    nn.layer_norm(),
    nn.dense(7, "linear"),
    nn.mean_pool(),
  },
  decoder = {
    4,
    nn.dense(24, "tanh"),
    function(x) return x:reshape(2, 3, 4) end,
    nn.conv_transpose(6, 3, "tanh", { stride = 2, groups = 2 }),
    nn.upsample { 1, 2 },
    nn.conv_transpose(2, 4, { stride = 2 }),
  },
}

local function check(name, dtype, tolerance)
  local path, spec = "tests/fixtures/models/" .. name, MODELS[name]
  spec.dtype, spec.optimizer = dtype, nn.sgd { lr = 0.01, momentum = 0.9 }
  local function stored(part) return nn.network(spec):load_weights(path .. part) end
  local rows = safetensors.with_file(path .. ".rows", function(archive)
    local entries = archive.entries
    return { archive:read(entries.x), archive:read(entries.y), archive:read(entries.outputs) }
  end)
  local net, x, y, outputs = stored(".start"), table.unpack(rows)
  expect.near(net:forward(x), outputs, tolerance, "outputs")
  expect.near(core.gradient(net, x, y), stored(".gradient"):parameters(), tolerance, "gradient")
  net:fit(x, y, { epochs = 20, shuffle = false })
  expect.near(net:parameters(), stored(".trained"):parameters(), tolerance, "trained")
end

-- In float32, PyTorch itself strays by up to 4e-6 from these numbers.
for name in pairs(MODELS) do
  TestModules["test_" .. name .. "_in_float64"] = function() check(name, "float64", 1e-10) end
  TestModules["test_" .. name .. "_in_float32"] = function() check(name, "float32", 2e-5) end
end

function TestModules.test_what_does_not_fit_is_named()
  local function load_into(spec)
    return function() nn.network(spec):load_weights("tests/fixtures/models/signal.start") end
  end
  local spec = { table.unpack(MODELS.signal) }
  spec[2] = nn.conv(5, 4)
  expect.error(load_into(spec), "1.weight", "[5, 3, 3]", "[5, 3, 4]")
  spec[2], spec[5] = MODELS.signal[2], nn.layer_norm()
  expect.error(load_into(spec), "no place for", "5.running_mean")
  spec[5] = function(x) return x * nn.parameter(4) end
  expect.error(load_into(spec), "layer 4", "parameters of its own")
end

return { TestModules = TestModules }
