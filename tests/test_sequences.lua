local core = require "nnlua.core"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestSequences = {}

local function causal(channels, size, options)
  return nn.conv(channels, size, "tanh", {
    padding = "causal",
    dilation = options and options.dilation,
    groups = options and options.groups,
  })
end

local function build(input, layers, options)
  local spec = { dtype = "float64", seed = 1, input, table.unpack(layers) }
  for name, value in pairs(options or {}) do
    spec[name] = value
  end
  return nn.network(spec)
end

local function numbers(count) return expect.flatten(nn.randn(1, count, "float64")) end

local POOLED = {
  { nn.lstm(5, { bidirectional = true }), nn.gru(3, { bidirectional = true }), nn.last() },
  { nn.rnn(4), nn.max_pool() },
  { 4, nn.transformer(2, { causal = false }), nn.mean_pool() },
  { 4, nn.conv(4, 3), nn.batch_norm("tanh"), nn.conv(3, 2, { stride = 2 }), nn.mean_pool() },
  {
    nn.conv(4, 2, { padding = "valid" }),
    nn.max_pool(2),
    nn.upsample(2),
    nn.gru(3, { bidirectional = true }),
    nn.last(),
  },
  {
    3,
    nn.conv(4, 3, { padding = 2 }),
    nn.conv_transpose(2, 4, { stride = 2 }),
    function(x) return x:sum(1) + x:mean() end,
  },
  { 4, function(x) return (x:sum(2) + 1):mean() end },
}

-- The same weights, in a network that has just so many steps.
function TestSequences.test_padding_changes_no_result_and_no_training()
  for number, layers in ipairs(POOLED) do
    local short = build({ 5, 2 }, layers):mutate()
    local long = build({ 9, 2 }, layers):set_parameters(short:parameters())
    local x = { numbers(10), numbers(10), numbers(10) }
    local y = nn.randn(3, core.state(short).outputs, "float64")
    expect.near(long:forward(x), short:forward(x), 1e-13, "outputs " .. number)
    expect.near(
      long:input_gradient(x, y)[2],
      { short:input_gradient(x, y)[2], plain.rows(1, 8, 0, 0) },
      1e-13,
      "deltas " .. number
    )
    for _, net in ipairs { short, long } do
      net:fit(x, y, { epochs = 3, optimizer = nn.sgd { lr = 0.1 } })
    end
    expect.near(long:parameters(), short:parameters(), 1e-12, "weights " .. number)
  end
end

function TestSequences.test_each_form_of_a_short_row_means_the_same()
  local net, nan = build({ 4, 2 }, POOLED[1]), 0 / 0
  local expected = { net:forward { 1, 2, 3, 4 }, net:forward { 5, 6, 7, 8, 9, 1 } }
  expect.same(net:forward { { 1, 2 }, { 3, 4 } }, expected[1])
  expect.same(net:forward { { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 8 }, { 9, 1 } } }, expected)
  expect.same(
    net:forward(nn.tensor { { 1, 2, 3, 4, nan, nan, nan, nan }, { 5, 6, 7, 8, 9, 1, nan, nan } }),
    expected
  )
  expect.error(function() net:forward { 1, 2, 3 } end, "3 number", "steps of 2")
  expect.error(
    function() net:step(nn.tensor { 1, 2, nan, nan, 3, 4, nan, nan }, expected[1]) end,
    "column 3",
    "NaN"
  )

  net = build(nn.tokens(5, 9), {
    nn.embedding(4),
    nn.positions(),
    nn.transformer(2),
    nn.lstm(3, { bidirectional = true }),
    nn.last(),
  })
  expect.near(
    net:forward(nn.tensor { { 3, 1, 4, 0, 0 }, { 0, 0, 3, 1, 4 } }),
    { net:forward { 3, 1, 4 }, net:forward { 3, 1, 4 } },
    1e-13
  )
  expect.error(function() net:forward { 3, 10 } end, "is 10", "from 1 to 9")
end

function TestSequences.test_means_count_only_the_steps_that_are_there()
  local function squares(p, y) return ((p - y) ^ 2):mean() end
  for _, case in ipairs {
    { width = 1, output = "softmax", target = function() return math.random(3) end },
    { width = 3, target = math.random },
    { width = 3, target = math.random, loss = squares },
  } do
    local options = { output = case.output, loss = case.loss }
    local short, long =
      build(nn.tokens(3, 4), { nn.gru(5), 3 }, options),
      build(nn.tokens(8, 4), { nn.gru(5), 3 }, options)
    local x = { { 1, 4, 2 }, { 3, 3, 1 } }
    local y = plain.list(2, function()
      return plain.list(3 * case.width, function() return case.target() end)
    end)
    local full = plain.map(y, function(row)
      return plain.list(8 * case.width, function(i) return row[i] or 1 end)
    end)
    local expected = short:evaluate(x, y)
    for _, targets in ipairs { y, full } do
      local report = long:evaluate(x, targets)
      for _, score in
        ipairs(case.output and { "loss", "accuracy", "auc" } or { "loss", "rmse", "r2" })
      do
        expect.near(report[score], expected[score], 1e-13, score)
      end
      expect.near(long:clone():step(x[1], targets[1]), short:clone():step(x[1], y[1]), 1e-13)
    end
    expect.error(function() long:loss({ { 1, 2 }, x[2] }, y) end, "steps")
  end
end

local STREAMED = {
  { { 20, 3 }, nn.rnn(5), nn.gru(17), nn.lstm(4, { layers = 2 }), 2 },
  {
    { 20, 3 },
    causal(4, 3, { dilation = 2 }),
    nn.batch_norm(),
    causal(4, 2, { groups = 4 }),
    nn.conv(2, 1),
  },
  {
    nn.tokens(20, 6),
    nn.embedding(6),
    nn.positions(),
    nn.transformer(2, { dropout = 0.1 }),
    nn.attention(3),
    6,
  },
  {
    nn.tokens(20, 6),
    3,
    function(x)
      return x * nn.parameter({ 20, 3 }, { init = "he" }) + nn.noise { 3 } + x:sum(2):reshape(20, 1)
    end,
  },
}

local function for_streams(test)
  for number, layers in ipairs(STREAMED) do
    local net = build(layers[1], { table.unpack(layers, 2) }):mutate()
    local steps = layers[1].kinds and plain.list(20, function() return { math.random(6) } end)
      or nn.randn(20, 3, "float64"):totable()
    test(net, steps, net:forward(expect.flatten(steps)), "model " .. number)
  end
end

function TestSequences.test_a_stream_gives_the_numbers_of_the_whole_pass()
  for_streams(function(net, steps, whole, name)
    local stream = net:stream()
    local function run()
      return plain.map(steps, function(step) return stream:step(step) end)
    end
    expect.near(run(), whole, 1e-12, name)
    stream:reset()
    net:mutate()
    expect.near(run(), net:forward(expect.flatten(steps)), 1e-12, name)
    local out = {}
    expect.no_allocation(function() stream:reset():step(steps[1], out) end)
  end)
end

function TestSequences.test_a_stream_after_last_and_past_the_end()
  local net = build({ 3, 1 }, { nn.gru(4), nn.last(), 1 })
  local stream, longer = net:stream(), build({ 5, 1 }, { nn.gru(4), nn.last(), 1 })
  for step = 1, 5 do
    expect.near(stream:step(step), longer:forward(plain.list(step, tonumber)), 1e-13)
  end
  stream = build({ 2, 2 }, { nn.attention(1) }):stream()
  stream:step { 1, 2 }
  expect.error(function() stream:step { { 1, 2 }, { 3, 4 } } end, "one step at a time")
  stream:step { 3, 4 }
  expect.error(function() stream:step { 5, 6 } end, "all 2 steps", "reset")
end

function TestSequences.test_what_sees_ahead_is_refused()
  local text = nn.data.text(shell.file("text", "abcabcabcab"), { length = 4 })
  for phrase, layer in pairs {
    bidirectional = nn.gru(2, { bidirectional = true }),
    ["not causal"] = nn.attention(1, { causal = false }),
    convolution = nn.conv(2, 3),
    ["all the steps"] = function(x) return x + x:mean(1) end,
  } do
    local net = build(nn.tokens(4, 3), { 2, layer, 3 }, { output = "softmax", init = "zeros" })
    expect.error(function() net:stream() end, "layer 2", phrase)
    expect.error(function() net:fit(text) end, "next character", phrase)
  end
  local function earlier(x)
    return nn.concat { x:slice(1, 1, 1), x:slice(1, 3, 1), axis = 1 } / 4 + x
  end
  local own = nn.network_for(text, { nn.dense(8, "tanh"), earlier }, { seed = 1 })
  own:fit(text, { epochs = 200, optimizer = nn.adam { lr = 0.05 } })
  lu.assertEquals(own:generate("a", { length = 7, temperature = 0 }), "abcabcab")
end

function TestSequences.test_the_exports_stream()
  local folder, calls, expected = shell.folder(), {}, {}
  for_streams(function(net, steps, whole, name)
    local path = ("%s/m%d"):format(folder, #calls)
    net:export(path .. ".lua")
    net:export(path .. ".c")
    local model = dofile(path .. ".lua")
    local stream, other = model.stream(), model.stream()
    expect.near(
      plain.map(steps, function(step) return other:step(steps[1]) and stream:step(step) end),
      whole,
      1e-9,
      name
    )
    expect.near(
      stream:reset():step(steps[1]),
      { table.unpack(model.forward(steps[1]), 1, #whole // 20) },
      1e-9,
      name
    )
    expected[#expected + 1] = whole
    calls[#calls + 1] = ([[
      #include "m@.c"
      static void run@(void) {
        static m@_stream stream; double x[] = {%s}, y[9];
        m@_step(&stream, x, y); m@_reset(&stream);
        for (int t = 0; t < 20 && m@_step(&stream, x + t * %d, y); t++) for (int i = 0; i < %d; i++) printf("%%.17g ", y[i]);
      }
      int main(void) { run@(); }]]):gsub("@", #calls):format(
      table.concat(plain.map(expect.flatten(steps), core.exact), ","),
      #steps[1],
      #whole // 20
    )
  end)
  for number, call in ipairs(calls) do
    shell.write(folder .. "/run.c", "#include <stdio.h>\n" .. call .. "\n")
    local printed = shell.output(
      ("cd %s && cc -std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror run.c -lm && ./a.out"):format(
        folder
      )
    )
    expect.near(load("return {" .. printed:gsub(" ", ",") .. "}")(), expected[number], 1e-11)
  end
end

-- Long enough for several blocks of queries, and wide enough for several panels.
function TestSequences.test_large_sizes_agree_with_the_plain_loops()
  for _, spec in ipairs {
    { { 150, 6 }, nn.attention(2), nn.attention(1, { causal = false }) },
    { { 3, 140 }, nn.attention(1), nn.lstm(37), nn.gru(45) },
  } do
    local net, path =
      build(spec[1], { table.unpack(spec, 2) }):mutate { sigma = 0.02 }, shell.path("m.lua")
    local x = nn.randn(13, core.state(net).inputs, "float64")
    net:export(path)
    expect.near(net:forward(x):row(13), dofile(path).forward(x:totable()[13]), 1e-9)
    expect.same(net:forward(x):row(13), net:forward(x:row(13)))
    local y, step =
      net:forward(x):map(math.cos), net:parameters():map(function() return math.random() - 0.5 end)
    local function loss_at(share)
      return net:clone():set_parameters(net:parameters() + step * share):loss(x, y)
    end
    expect.near(
      (core.gradient(net, x, y) * step):sum(),
      (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6,
      1e-7
    )
  end
end

function TestSequences.test_a_large_embedding_learns_as_a_dense_layer_does()
  local threads, x =
    nn.threads(), nn.rand(300, 7):map(function(share) return math.floor(share ^ 3 * 700) end)
  local y = nn.randn(300, 40)
  for count, optimizer in ipairs { nn.sgd { lr = 1 }, nn.adamw(), nn.sgd { lr = 1, momentum = 0.5 } } do
    nn.threads(count)
    local dense =
      build(nn.tokens(7, 700), { nn.dense(40, "linear", { bias = false }), nn.mean_pool() })
    local embedded = build(nn.tokens(7, 700), { nn.embedding(40), nn.mean_pool() }):set_parameters(
      dense:parameters()
    )
    for _, net in ipairs { dense, embedded } do
      net:fit(x, y, { epochs = 2, batch = 200, optimizer = optimizer })
    end
    expect.near(embedded:parameters(), dense:parameters(), 1e-12)
  end
  nn.threads(threads)
end

-- With many more steps than tokens, the table is multiplied and not each step.
function TestSequences.test_cells_learn_from_a_small_embedding_as_from_a_dense_layer()
  local threads = nn.threads()
  local x = nn.rand(1500, 7):map(function(share) return math.floor(share ^ 2 * 12) end)
  local y = nn.randn(1500, 37)
  for number, cell in ipairs {
    nn.lstm(37),
    nn.gru(37),
    nn.rnn(37, { bias = false }),
    nn.gru(37),
  } do
    local dense =
      build(nn.tokens(7, 11), { nn.dense(150, "linear", { bias = false }), cell, nn.last() })
    local start, results = dense:parameters(), {}
    local function fit(net)
      if number > 2 then net:freeze(number - 2) end
      net:fit(x, y, { epochs = 2, batch = number == 1 and 1500 or 64, shuffle = false })
      return net:parameters()
    end
    for count = 1, 3 do
      nn.threads(count)
      local net =
        build(nn.tokens(7, 11), { nn.embedding(150), cell, nn.last() }):set_parameters(start)
      expect.same(net:forward(x):row(9), net:forward(x:row(9)))
      results[count] = fit(net)
    end
    expect.same(results[1], results[2])
    expect.same(results[1], results[3])
    expect.near(results[1], fit(dense), 1e-10)
  end
  nn.threads(threads)
end

function TestSequences.test_parts_and_inner_networks_keep_the_padding()
  local inner = build(
    { 6, 3 },
    { nn.gru(4, { bidirectional = true }), nn.conv(2, 3), nn.mean_pool() }
  ):mutate()
  local outer = build({ 6, 2 }, { 3, inner }):mutate()
  local hidden = { table.unpack(outer:part(1, 1):forward { 1, 2, 3, 4 }, 1, 6) }
  expect.near(outer:part(2):forward(hidden), outer:forward { 1, 2, 3, 4 }, 1e-13)
end

return { TestSequences = TestSequences }
