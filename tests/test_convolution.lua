local core = require "nnlua.core"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestConvolution = {}

local random = math.random

-- The definition, for a square kernel and zeros all round.
local function convolve(x, weights, bias, c)
  local y, per_group = {}, c.inputs // c.groups
  local function length(n)
    return (n + 2 * c.padding - (c.size - 1) * c.dilation - 1) // c.stride + 1
  end
  for place = 0, length(c.height) * length(c.width) * c.outputs - 1 do
    local output, position = place % c.outputs, place // c.outputs
    local sum, first = bias[output + 1], output // (c.outputs // c.groups) * per_group
    for tap = 0, c.size * c.size - 1 do
      local line = position // length(c.width) * c.stride + tap // c.size * c.dilation - c.padding
      local column = position % length(c.width) * c.stride + tap % c.size * c.dilation - c.padding
      local is_inside = line >= 0 and line < c.height and column >= 0 and column < c.width
      for i = 0, is_inside and per_group - 1 or -1 do
        sum = sum
          + x[(line * c.width + column) * c.inputs + first + i + 1]
            * weights[(tap * per_group + i) * c.outputs + output + 1]
      end
    end
    y[place + 1] = sum
  end
  return y
end

-- Between them they take every way through the kernels.
local CASES = {
  { inputs = 17, outputs = 35, size = 3, padding = 1, height = 15, width = 18 },
  { inputs = 16, outputs = 16, size = 3, padding = 0 },
  { inputs = 20, outputs = 13, size = 3, padding = 2 },
  { inputs = 131, outputs = 133, size = 3, padding = 1, height = 3, width = 4 },
  { inputs = 131, outputs = 133, size = 2, padding = 0, height = 3, width = 4, stride = 2 },
  { inputs = 3, outputs = 2, size = 5, padding = 2, width = 8 },
  { inputs = 7, outputs = 1, size = 5, padding = 1, width = 14, stride = 2 },
  { inputs = 32, outputs = 70, size = 1, padding = 0 },
  { inputs = 9, outputs = 5, size = 7, padding = 3, height = 9, width = 13 },
  {
    inputs = 9,
    outputs = 3,
    size = 5,
    padding = 9,
    height = 4,
    width = 16,
    stride = 2,
    dilation = 2,
  },
  { inputs = 37, outputs = 37, groups = 37, size = 3, padding = 1 },
  { inputs = 37, outputs = 37, groups = 37, size = 3, padding = 2, width = 1 },
  { inputs = 37, outputs = 37, groups = 37, size = 3, padding = 1, stride = 2 },
  { inputs = 9, outputs = 9, groups = 9, size = 3, padding = 0, stride = 2 },
  { inputs = 9, outputs = 9, groups = 9, size = 3, padding = 2, stride = 2, width = 1 },
  { inputs = 18, outputs = 18, groups = 18, size = 4, padding = 1, stride = 2 },
  { inputs = 12, outputs = 96, groups = 6, size = 3, padding = 1 },
}

local function for_cases(test)
  math.randomseed(1)
  for number, case in ipairs(CASES) do
    local c = setmetatable(case, {
      __index = {
        height = random(5, 9),
        width = random(5, 9),
        stride = 1,
        dilation = 1,
        groups = 1,
      },
    })
    local options =
      { stride = c.stride, dilation = c.dilation, groups = c.groups, padding = c.padding }
    local net = nn.network({
      { c.height, c.width, c.inputs },
      nn.conv(c.outputs, c.size, options),
      dtype = "float64",
    }):mutate()
    test(net, nn.randn(3, c.height * c.width * c.inputs, "float64"), c, "case " .. number)
  end
end

function TestConvolution.test_outputs_follow_the_definition()
  for_cases(function(net, x, c, name)
    local weights, bias = net:weights(1)
    local expected =
      convolve(expect.flatten(x:row(3)), expect.flatten(weights), expect.flatten(bias), c)
    expect.near(net:forward(x):row(3), expected, 1e-12, name)
    local single =
      require("nnlua.model.state").twin(net, { dtype = "float32" }):set_parameters(net:parameters())
    expect.near(single:forward(x):row(3), expected, 2e-5, name)
  end)
end

function TestConvolution.test_a_ceiling_after_relu_holds_for_each_kind()
  nn.seed(1)
  for _, case in ipairs {
    { 3, nn.conv(20, 3, "relu") },
    { 40, nn.conv(40, 3, "relu") },
    { 5, nn.conv(2, 5, "relu") },
    { 9, nn.conv(130, 1, "relu") },
    { 12, nn.conv(12, 3, "relu", { groups = 12 }) },
    { 12, nn.conv(12, 3, "relu", { groups = 12, stride = 2 }) },
  } do
    local shape, layer = { 12, 12, case[1] }, case[2]
    local function capped(x) return nn.min(layer(x), 0.5) end
    local free, net = nn.network { shape, layer }, nn.network { shape, capped }
    local x = nn.randn(3, 144 * case[1])
    net:set_parameters(free:parameters())
    lu.assertTrue(free:forward(x):max() > 0.5)
    expect.same(net:forward(x), free:forward(x):clamp(0, 0.5))
  end
end

-- A convolution is linear in its inputs and in its weights, so differences are exact.
function TestConvolution.test_gradients_agree_with_differences()
  for_cases(function(net, x, _, name)
    local outputs, moved = net:forward(x), net:clone():mutate()
    local by_outputs, step = nn.randn(3, select(2, outputs:shape()), "float64"), x:map(math.sin)
    expect.near(
      (net:input_gradient(x, by_outputs) * step):sum(),
      ((net:forward(x + step) - outputs) * by_outputs):sum(),
      1e-10,
      name
    )
    local gradient = core.gradient(net, x, outputs - by_outputs)
    expect.near(
      (gradient * (moved:parameters() - net:parameters())):sum(),
      2 * ((moved:forward(x) - outputs) * by_outputs):mean(),
      1e-12,
      name
    )
  end)
end

local function small_resnet()
  return nn.network {
    { 12, 12, 3 },
    nn.conv(16, 3, "linear"),
    nn.batch_norm(),
    nn.residual { nn.conv(16, 3), nn.batch_norm("relu"), nn.conv(24, 3, { stride = 2 }) },
    nn.conv(24, 3),
    nn.max_pool(2),
    nn.flatten(),
    nn.batch_norm(),
    1,
    seed = 1,
  }
end

local X, Y = nn.randn(41, 432), nn.randn(41, 1)

local function fresh_copy(net) return small_resnet():set_parameters(net:parameters()) end

function TestConvolution.test_no_change_of_the_weights_goes_unnoticed()
  local net, other = small_resnet(), small_resnet():mutate()
  for name, change in pairs {
    step = function() net:step(X, Y) end,
    update = function()
      net:backward(X, Y)
      net:forward(X)
      net:update()
    end,
    mutate = function() net:mutate() end,
    blend = function() net:blend(other, 0.5) end,
    reset = function() net:reset() end,
    set_weights = function() net:set_weights(4, (other:weights(4))) end,
    diverge = function()
      lu.assertFalse(pcall(net.fit, net, X, Y, { optimizer = nn.sgd { lr = 1e9 } }))
      net:set_optimizer(nn.adam())
    end,
  } do
    net:forward(X)
    change()
    expect.same(net:forward(X), fresh_copy(net):forward(X), name)
  end
end

function TestConvolution.test_bits_depend_on_neither_threads_nor_neighbours_nor_tracing()
  local threads = nn.threads()
  local results = plain.list(3, function(count)
    nn.threads(count)
    local net = small_resnet()
    net:fit(X, Y, { epochs = 4, batch = 37, augment = { shift = 2, flip = true } })
    local outputs = net:forward(X)
    expect.same(net:forward(X:row(7)), outputs:row(7))
    expect.same(net:trace(X)[8].outputs, outputs)
    return net:parameters()
  end)
  nn.threads(threads)
  expect.same(results[2], results[1])
  expect.same(results[3], results[1])
end

-- A trace keeps every value whole.
function TestConvolution.test_large_images_get_the_same_bits_by_bands()
  local threads = nn.threads()
  local function capped(x) return nn.min(x, 0.5) end
  for seed = 1, 40 do
    math.randomseed(seed)
    nn.seed(seed)
    nn.threads(seed % 3 + 1)
    local channels = random(3)
    local spec = { { random(190, 230), 2 * random(95, 115), channels } }
    local x = nn.randn(random(2), spec[1][1] * spec[1][2] * channels)
    for _ = 1, random(2, 5) do
      local size, is_depthwise = ({ 1, 2, 3, 3, 3, 5 })[random(6)], random(4) == 1
      local options =
        { padding = random(0, size // 2 + 1), groups = is_depthwise and channels or 1 }
      options.stride, options.dilation = random(5) // 5 + 1, random(6) // 6 + 1
      channels = is_depthwise and channels or ({ 2, 9, 24, 33 })[random(4)]
      local finish = random(4)
      spec[#spec + 1] = nn.conv(channels, size, finish > 2 and "relu" or "linear", options)
      spec[#spec + 1] = ({ [2] = nn.batch_norm(), [4] = capped })[finish]
    end
    local net = nn.network(spec):mutate { sigma = 0.05 }
    local outputs, trace = net:forward(x), net:trace(x)
    lu.assertEquals((outputs - trace[#trace].outputs):abs():max(), 0, "seed " .. seed)
  end
  nn.threads(threads)
end

function TestConvolution.test_bands_keep_their_image_while_other_branches_run()
  local function conv(channels, x) return nn.conv(channels, 3, "relu", { padding = "same" })(x) end
  local function branches(x)
    local first, other = conv(24, (x * 3):sin()), (x + 1):cos():exp():sqrt()
    for _ = 1, 18 do
      first = conv(9, first)
    end
    return conv(3, first) + other
  end
  nn.seed(1)
  local net, x = nn.network { { 151, 150, 3 }, branches }, nn.randn(2, 151 * 150 * 3)
  local outputs = net:forward(x)
  lu.assertEquals((outputs - net:trace(x)[1].outputs):abs():max(), 0)
end

local function statistics(net) return { select(3, net:weights(2)) } end

function TestConvolution.test_running_statistics_move_only_in_training()
  local net = small_resnet()
  local start = statistics(net)
  net:mutate():gradients(X, Y)
  net:freeze(2):step(X, Y)
  expect.same(statistics(net), start)
  net:unfreeze():step(X, Y)
  expect.different(statistics(net), start)
  expect.same(statistics(nn.undump(net:dump())), statistics(net))
end

function TestConvolution.test_a_last_batch_of_one_row_leaves_the_statistics()
  local all, whole = small_resnet(), small_resnet()
  all:fit(X, Y, { epochs = 1, batch = 20, shuffle = false })
  whole:fit(X:rows(1, 40), Y:rows(1, 40), { epochs = 1, batch = 20, shuffle = false })
  expect.same(statistics(all), statistics(whole))
  expect.different(all:parameters(), whole:parameters())
end

function TestConvolution.test_the_best_epoch_has_its_statistics()
  local net, seen = small_resnet(), {}
  local history = net:fit(X, Y, {
    validation = { X, -Y },
    patience = 2,
    on_epoch = function(epoch) seen[epoch] = statistics(net) end,
  })
  lu.assertTrue(history.best_epoch < #seen)
  expect.same(statistics(net), seen[history.best_epoch])
end

-- With plain descent on a linear layer at zero, one step writes the input into the weights.
function TestConvolution.test_augmentation_shifts_and_flips()
  local seen, count = {}, 0
  for seed = 1, 200 do
    local net = nn.network {
      { 2, 3, 2 },
      nn.flatten(),
      1,
      init = "zeros",
      seed = seed,
      optimizer = nn.sgd { lr = 0.5 },
    }
    net:fit(
      { { 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6 } },
      { 1 },
      { epochs = 1, augment = { shift = 1, flip = true } }
    )
    local pixels = net:weights(2):reshape(6, 2)
    expect.same(pixels:columns(1), -pixels:columns(2))
    local key = table.concat(plain.map(expect.flatten(pixels:columns(1)), math.tointeger))
    count, seen[key] = count + (seen[key] and 0 or 1), true
  end
  lu.assertEquals(count, 18)
  lu.assertTrue(seen["123456"] and seen["321654"] and seen["000012"] and seen["560000"])
  expect.error(
    function() nn.network({ 4, 1 }):fit({ { 1, 2, 3, 4 } }, { 1 }, { augment = { flip = true } }) end,
    "image"
  )
  expect.error(
    function()
      nn.network({ { 2, 2, 1 }, 1 })
        :fit(nn.rand(1, 4), nn.rand(1, 4), { augment = { flip = true } })
    end,
    "not the targets"
  )
end

function TestConvolution.test_mistakes_name_the_shape()
  for phrase, spec in pairs {
    ["height x width x channels"] = { 784, nn.conv(4, 3) },
    ["nothing is left"] = { { 2, 2, 1 }, nn.conv(4, 3, { padding = "valid" }) },
    ["groups must divide"] = { { 4, 3 }, nn.conv(4, 3, { groups = 2 }) },
    ["is for an image"] = { { 4, 3 }, nn.conv(4, { 3, 3 }) },
    ["causal"] = { { 4, 4, 3 }, nn.conv(4, 3, { padding = "causal" }) },
    ["must fit inside"] = { { 4, 4, 3 }, nn.max_pool(5) },
    ["can be projected only"] = {
      { 4, 4, 3 },
      nn.residual { nn.conv(3, 3, { padding = "valid" }) },
    },
  } do
    expect.error(function() nn.network(spec) end, phrase, "entry 2")
  end
end

function TestConvolution.test_a_large_c_export_keeps_off_the_stack()
  local net, folder =
    nn.network { { 96, 96, 1 }, nn.conv(16, 3), nn.conv(16, 3), nn.conv(16, 3), nn.mean_pool() },
    shell.folder()
  net:export(folder .. "/m.c")
  lu.assertStrContains(
    shell.read(folder .. "/m.c"),
    2 * 96 * 96 * 16 * 4 .. " bytes of static memory"
  )
  shell.write(
    folder .. "/run.c",
    '#include <stdio.h>\n#include "m.c"\nint main(void) { static float x[9216] = {[500] = 900}, y[16]; m_forward(x, y); printf("%.9g", y[3]); }'
  )
  local printed =
    shell.output(("cd %s && cc -Wall -Werror run.c -lm && ulimit -s 256 && ./a.out"):format(folder))
  local x = nn.zeros(1, 9216)
  x:set(1, 501, 900)
  expect.near(tonumber(printed), net:forward(x):get(1, 4), 1e-5)
end

return { TestConvolution = TestConvolution }
