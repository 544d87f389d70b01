-- The standard problems for searches. Each counts the evaluations up to the first that solves it.
local nn = require "nnlua"

local tasks = {}

-- `score` gives a network's score, and whether it solves the task. Gives nil if none does in time.
local function evaluations(search, score, most)
  local count = 0
  while count < most do
    local scores = {}
    for i, net in ipairs(search:ask()) do
      local is_solved
      count, scores[i], is_solved = count + 1, score(net)
      if is_solved then return count, net end
    end
    search:tell(scores)
  end
end

local XOR = nn.tensor({ { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }, "float32")

function tasks.xor(seed, spec)
  local search = nn.evolve(
    nn.network(spec or { 2, 1, output = "sigmoid", seed = seed }),
    { method = "neat", population = 150, seed = seed }
  )
  local out = {}
  return evaluations(search, function(net)
    net:forward(XOR, out)
    local a, b, c, d =
      math.abs(out[1][1]), math.abs(1 - out[2][1]), math.abs(1 - out[3][1]), math.abs(out[4][1])
    return math.max(4 - a - b - c - d, 0) ^ 2, math.max(a, b, c, d) < 0.5
  end, 45000)
end

-- Wieland's cart with two poles, as in Stanley and Miikkulainen's paper: half-lengths of 0.5 and
-- 0.05 m, Runge-Kutta steps of 0.01 s, a push every 0.02 s, and the long pole leaning by one degree.
local GRAVITY, FRICTION, MOST_STEPS = -9.8, 2e-6, 100000
local sin, cos = math.sin, math.cos

local function accelerations(push, long, long_spin, short, short_spin)
  local cos_long, cos_short = cos(long), cos(short)
  local pull_long = GRAVITY * sin(long) + FRICTION * long_spin / 0.05
  local pull_short = GRAVITY * sin(short) + FRICTION * short_spin / 0.0005
  local force = push
    + 0.05 * long_spin * long_spin * sin(long)
    + 0.075 * cos_long * pull_long
    + 0.0005 * short_spin * short_spin * sin(short)
    + 0.0075 * cos_short * pull_short
  local cart = force / (1.11 - 0.075 * cos_long * cos_long - 0.0075 * cos_short * cos_short)
  return cart, -1.5 * (cart * cos_long + pull_long), -15 * (cart * cos_short + pull_short)
end

local function advance(push, x, v, a, p, b, q)
  local h, half = 0.01, 0.005
  local v1, p1, q1 = accelerations(push, a, p, b, q)
  local v2, p2, q2 = accelerations(push, a + half * p, p + half * p1, b + half * q, q + half * q1)
  local v3, p3, q3 = accelerations(
    push,
    a + half * (p + half * p1),
    p + half * p2,
    b + half * (q + half * q1),
    q + half * q2
  )
  local v4, p4, q4 =
    accelerations(push, a + h * (p + half * p2), p + h * p3, b + h * (q + half * q2), q + h * q3)
  return x + h * (v + h / 6 * (v1 + v2 + v3)),
    v + h / 6 * (v1 + 2 * v2 + 2 * v3 + v4),
    a + h * (p + h / 6 * (p1 + p2 + p3)),
    p + h / 6 * (p1 + 2 * p2 + 2 * p3 + p4),
    b + h * (q + h / 6 * (q1 + q2 + q3)),
    q + h / 6 * (q1 + 2 * q2 + 2 * q3 + q4)
end

-- NEAT starts with a bias, as in the paper. CMA-ES has none, as in Igel (2003): the task is symmetric.
function tasks.double_pole(seed, method, spec, steps)
  local senses, action, limit = {}, {}, math.rad(36)
  steps = steps or MOST_STEPS
  local search = nn.evolve(
    nn.network(spec or { 6, 1, output = "tanh", bias = method == "neat", seed = seed }),
    { method = method, seed = seed }
  )
  return evaluations(search, function(net)
    local x, v, a, p, b, q = 0, 0, math.rad(1), 0, 0, 0
    for step = 1, steps do
      senses[1], senses[2], senses[3], senses[4], senses[5], senses[6] =
        x / 4.8, v / 2, a / 0.52, p / 2, b / 0.52, q / 2
      local push = 10 * net:forward(senses, action)[1]
      x, v, a, p, b, q = advance(push, advance(push, x, v, a, p, b, q))
      if math.abs(x) > 2.4 or math.abs(a) > limit or math.abs(b) > limit then return step, false end
    end
    return steps, true
  end, 30000)
end

tasks.FUNCTIONS = {
  sphere = function(x, i) return x[i] ^ 2 end,
  ellipsoid = function(x, i) return 1e6 ^ ((i - 1) / (#x - 1)) * x[i] ^ 2 end,
  rosenbrock = function(x, i)
    return x[i + 1] and 100 * (x[i] ^ 2 - x[i + 1]) ^ 2 + (1 - x[i]) ^ 2 or 0
  end,
}

-- From ones, or for Rosenbrock's function from zeros, down to 1e-8.
function tasks.minimise(seed, name, n, options)
  local net = nn.network { n, 1, bias = false, dtype = "float64" }
  net:set_parameters(nn.zeros(1, n) + (name == "rosenbrock" and 0 or 1))
  local search = nn.evolve(
    net,
    { method = "cma", sigma = 0.5, seed = seed, diagonal = options and options.diagonal }
  )
  return evaluations(search, function(member)
    local x, total = member:parameters():totable()[1], 0
    for i = 1, n do
      total = total + tasks.FUNCTIONS[name](x, i)
    end
    return -total, total < 1e-8
  end, 1000 * n * n)
end

return tasks
