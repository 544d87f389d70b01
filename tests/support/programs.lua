-- Random networks, from all the operations.
local nn = require "nnlua"
local picks = require "nnlua.model.picks"
local plain = require "support.plain"
local values = require "nnlua.model.value"

local random = math.random

local function pick(list) return list[random(#list)] end

local function count_of(x)
  local count = 1
  for _, size in ipairs { x:shape() } do
    count = count * size
  end
  return count
end

local function rank_of(x) return select("#", x:shape()) end
local function width_of(x) return (select(-1, x:shape())) end
local function size() return pick { 1, 2, 3, 3, 5, 5, 17, 20 } end
local function parameter(shape) return nn.parameter(shape, { init = { "uniform", -1, 1 } }) end

-- Something that broadcasts against x: an earlier value, a parameter, a constant or a number.
local function partner(x, earlier)
  local shape = { select(random(rank_of(x)), x:shape()) }
  for _, other in ipairs(earlier) do
    if tostring(other) == tostring(x) and random(2) == 1 then return other end
  end
  if random(3) == 1 then shape[random(#shape)] = 1 end
  return pick {
    function() return parameter(shape) end,
    function() return parameter(shape):sin() * 2 end,
    function() return nn.rand(1, width_of(x), "float64") end,
    function() return random() end,
    function() return x:mean() end,
  }()
end

local function positive(x) return nn.activation.softplus(x) + 0.5 end

local function graph(inputs)
  local net = nn.network({ inputs, 3, 2, activation = "tanh", output = pick { "tanh", "linear" } })
    :tograph()
  net:add_node { split = { 1, inputs + 2 }, activation = "silu" }
  return net
end

-- A signal or an image, whatever x is.
local function spatial(x)
  if rank_of(x) == 2 or rank_of(x) == 3 then return x end
  return x:reshape(1, -1, width_of(x))
end

local function sequence(x) return rank_of(x) == 2 and x or x:reshape(-1, width_of(x)) end

local function extent(x, most)
  return random(2) == 1 and random(most)
    or plain.list(rank_of(x) - 1, function() return random(most) end)
end

local function convolution(make, x)
  local groups = random(3) == 1 and pick { width_of(x), 2 - width_of(x) % 2 } or 1
  return make(
    groups > 1 and groups * random(2) or size(),
    extent(x, 3),
    pick { "relu", "tanh", "linear" },
    {
      stride = extent(x, 2),
      dilation = extent(x, 2),
      groups = groups,
      bias = random(4) > 1,
      padding = pick {
        "same",
        rank_of(x) == 2 and "causal" or "same",
        make == nn.conv and 2 or "valid",
      },
    }
  )(x)
end

local function pooling(x)
  local window = plain.list(
    rank_of(x) - 1,
    function(axis) return random(math.min(select(axis, x:shape()), 3)) end
  )
  local pool = pick { nn.max_pool, nn.mean_pool }
  return (random(4) == 1 and pool() or pool(window, { stride = extent(x, 2) }))(x)
end

-- Backwards through the rows, with some columns twice and some absent.
local function gathered(x)
  local width, rows = width_of(x), count_of(x) // width_of(x)
  local places = random(2) == 1 and plain.list(size(), function() return random(-1, width - 1) end)
    or nil
  local axes = {
    { size = rows, stride = -width },
    { size = places and #places or width, stride = 1, places = places },
  }
  return values.emit {
    op = "gather",
    x,
    shape = { rows, axes[2].size },
    numbers = picks.encode((rows - 1) * width, axes),
  }
end

-- Of the operations that only imports record.
local function stepped(x)
  local test =
    values.combine(pick { "less", "equal" }, values.emit { op = "floor", x:sin() + 0.321 }, 0)
  return values.combine("select", values.emit { op = "erf", x }, test) + x / 2
end

-- Each keeps its numbers moderate, so that finite differences stay exact.
-- stylua: ignore
local MOVES = {
  function(x) return nn.dense(size(), pick { "tanh", "gelu", "relu", "linear" }, { bias = random(4) > 1 })(x) end,
  function(x) return nn.activation[pick { "sigmoid", "tanh", "relu", "leaky_relu", "elu", "gelu", "silu", "softplus" }](x) end,
  function(x) return width_of(x) > 1 and nn.activation.softmax(x) or x end,
  function(x) return width_of(x) > 1 and nn.activation.softmax(x):log() / 4 or nn.activation.sigmoid(x):log() end,
  function(x) return x[pick { "sin", "cos", "abs" }](x) end,
  function(x) local p = positive(x) return p[pick { "log", "sqrt" }](p) end,
  function(x) return (-nn.activation.tanh(x)):exp() end,
  function(x) return nn.activation.tanh(x) ^ pick { 2, 3 } end,
  function(x, earlier) return positive(x) ^ nn.activation.tanh(x * 0 + partner(x, earlier)) end,
  function(x, earlier) return x + partner(x, earlier) end,
  function(x, earlier) return partner(x, earlier) - x end,
  function(x, earlier) return partner(x, earlier) * x end,
  function(x, earlier) return partner(x, earlier) / positive(x) end,
  function(x, earlier) return pick { nn.max, nn.min }(x, partner(x, earlier)) end,
  function(x) return x * x:detach():sin() end,
  function(x) return x[pick { "sum", "mean", "max" }](x, random(rank_of(x))) / 2 end,
  function(x) return x:matmul(parameter { width_of(x), size() }) / 3 + parameter { 1 } end,
  function(x) local n = size() return x:matmul(parameter { width_of(x), n }) / 3 + parameter { n } end,
  function(x) local w = parameter { width_of(x), size() } return x:matmul(w):sin():matmul(w:transpose()) / 4 end,
  function(x) return x:matmul(parameter({ width_of(x), 2 }):matmul(parameter { 2, size() })) / 4 end,
  function(x) return rank_of(x) > 1 and x:matmul(x:transpose()) / width_of(x) or x:transpose() * x end,
  function(x) return rank_of(x) > 1 and parameter({ size(), (select(-2, x:shape())) }):matmul(x) / 3 or x end,
  function(x) return x:transpose(random(rank_of(x)), random(rank_of(x))) end,
  function(x) return pick { x:reshape(-1), x:reshape(-1, width_of(x)), x:reshape(width_of(x), 1, -1) } end,
  function(x)
    local axis = random(rank_of(x))
    local last = random((select(axis, x:shape())))
    return x:slice(random(last), last, axis)
  end,
  function(x) return nn.concat { x, parameter { x:shape() }, -x, axis = random(rank_of(x)) } end,
  function(x) return nn.dropout(0.2)(x) + 0.1 * nn.noise { width_of(x) } end,
  function(x) nn.penalty((x ^ 2):mean() / 10) return x end,
  function(x) return x / (1 + (x ^ 2):sum(rank_of(x)):mean()) end,
  function(x) local w = parameter { width_of(x) } nn.penalty(w:abs():sum() / 10) return x * w end,
  function(x) local twice = nn.shared(nn.dense(width_of(x), "tanh")) return twice(twice(x)) end,
  function(x) return convolution(nn.conv, spatial(x)) end,
  function(x) return convolution(nn.conv_transpose, spatial(x)) end,
  function(x) return nn.conv(width_of(x), 3, { groups = width_of(x) })(spatial(x)) end,
  function(x) return nn.residual { nn.conv(17, 3, "relu"), nn.conv(size() + 12, 3, { stride = random(2) }) }(spatial(x)) end,
  function(x) return pooling(spatial(x)) end,
  function(x) return pooling(nn.conv(size(), 3, "relu")(nn.upsample(2)(spatial(x)))) end,
  function(x) return nn.batch_norm(pick { "relu", "tanh", "linear" }, { eps = 0.1 })(x) end,
  function(x) return nn.layer_norm { eps = 0.1 }(x) end,
  function(x) return pick { nn.rnn, nn.gru, nn.lstm }(size(), { bidirectional = random(3) == 1, bias = random(4) > 1 })(sequence(x)) end,
  function(x) return nn.last()(pick { nn.gru, nn.lstm }(size())(sequence(x))) end,
  function(x) return nn.attention(2 - width_of(x) % 2, { causal = random(2) == 1 })(nn.positions()(sequence(x))) end,
  gathered,
  stepped,
  function(x) return graph(count_of(x))(x:reshape(-1)) end,
  function(x) local twice = nn.shared(graph(2)) return twice(twice(nn.dense(2)(x:reshape(-1)))) end,
}

local LOSSES = {
  "mse",
  "huber",
  function(p, y) return ((p - y) ^ 4):mean() / 20 + p:sin():mean() end,
  function(p, y) return nn.loss.huber(p, y) end,
}

-- Gives a float64 network, and a function that makes rows of inputs and targets for it.
return function(seed)
  math.randomseed(seed)
  nn.seed(seed)
  local earlier, has_tokens = {}, random(10) == 1
  local function layer(x)
    for _ = 1, random(3) do
      table.insert(earlier, x)
      x = pick(MOVES)(x, earlier)
      if count_of(x) > 150 then x = x:reshape(-1):slice(1, 40):reshape(2, 20) end
    end
    return x
  end
  local shape = plain.list(random(3), function(axis) return axis == 1 and size() or random(4) end)
  local net = nn.network {
    has_tokens and nn.tokens(3, 4) or shape,
    has_tokens and random(2) == 1 and function(x) return layer(nn.embedding(size())(x)) end
      or layer,
    size(),
    layer,
    function(x) return layer(x) * 1 end, -- so that no activation limits the targets
    activation = "tanh",
    loss = pick(LOSSES),
    dtype = "float64",
  }
  local state = require("nnlua.core").state(net)
  local function examples(rows)
    local x = nn.randn(rows, state.inputs, "float64")
    return has_tokens and x:map(function() return random(0, 4) end) or x,
      nn.randn(rows, state.outputs, "float64")
  end
  -- Biases of zero would put sums right on ReLU's kink, and a step moves the running statistics.
  net:mutate({ sigma = 0.05 }):step(examples(4))
  return net, examples
end
