-- CMA-ES, with the defaults and the symbols of Hansen's tutorial (arXiv:1604.00772), and negative
-- weights. Samples come from a Cholesky factor, which serves as well as eigenvectors and costs far
-- less. The diagonal form keeps one row in place of each matrix, and learns faster by (n + 2) / 3.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local cma = {}

local MOST_BY_DEFAULT, MOST_IN_FULL = 500, 4000 -- parameters
local MOST_TO_TURN = 500 -- parameters: longer steps are all but at right angles as drawn
local LARGEST_SCORE = 1e100 -- so that infinite ones can be added up
local SMALLEST_SIGMA, LARGEST_SIGMA = 1e-100, 1e10

cma.RULES = {
  population = check.whole(4, 1000000),
  sigma = check.number(
    "above 0 and at most 1e10",
    function(sigma) return sigma > 0 and sigma <= LARGEST_SIGMA end
  ),
  diagonal = check.boolean,
}

---@class nn.CmaBrood
---@field founder nn.Network
---@field diagonal boolean
---@field mean nn.Tensor 1 x n
---@field sigma number
---@field C nn.Tensor the covariance
---@field factor nn.Tensor whose transpose times itself was C
---@field p_sigma nn.Tensor
---@field p_c nn.Tensor
---@field z nn.Tensor the normal numbers behind each member
---@field y nn.Tensor its step from the mean, over sigma
---@field updates integer since it began
---@field first_sigma number
---@field lately number the mean of the median scores in this spell of generations, so far
---@field before number in the spell before

---@param net nn.Network
---@return nn.Parameter[] those that the search may change
---@return integer their count of numbers
local function learned_of(net)
  local state, list, count = core.state(net), {}, 0
  for number, parameter in ipairs(state.program.parameters) do
    if not (state.frozen[number] or parameter.is_statistic) then
      list[#list + 1], count = parameter, count + parameter.count
    end
  end
  return list, count
end

---@param founder nn.Network
---@param rows nn.Tensor
---@return nn.Network[]
local function networks_of(founder, rows)
  local list, count = learned_of(founder)
  local nets, parts =
    {}, count == core.state(founder).count and { { first = 1, count = count } } or list
  for row = 1, rows:shape() do
    local net, first = founder:clone(), (row - 1) * count + 1
    for _, part in ipairs(parts) do
      core.write_parameters(net, part.first, core.slice(rows, first, 1, part.count))
      first = first + part.count
    end
    nets[row] = net
  end
  return nets
end

---Steps at right angles, and then their opposites, tell more than as many independent ones
---(Wang, Emmerich and Bäck, 2014).
---@param brood nn.CmaBrood
---@param count integer
---@return nn.Network[]
local function sample(brood, count)
  local _, n = brood.mean:shape()
  local half = core.randn((count + 1) // 2, n, "float64")
  if n <= MOST_TO_TURN then core.orthogonalise(half) end
  brood.z = core.concat({ half, -core.slice(half, 1, count // 2, n) }, 1)
  brood.y = brood.diagonal and brood.z * brood.factor or brood.z:matmul(brood.factor)
  return networks_of(brood.founder, brood.y * brood.sigma + brood.mean)
end

---Centres the distribution on the founder.
---@param brood table
local function begin(brood)
  local list, n = learned_of(brood.founder)
  local zeros, C = core.zeros(1, n, "float64"), core.zeros(brood.diagonal and 1 or n, n, "float64")
  for i = 1, n do
    C:set(brood.diagonal and 1 or i, i, 1)
  end
  local parts = tables.map(
    list,
    function(parameter)
      return core.read_parameters(brood.founder, parameter.first, 1, parameter.count)
    end
  )
  brood.mean, brood.sigma, brood.updates = zeros + core.concat(parts, 2), brood.first_sigma, 0
  brood.C, brood.factor, brood.p_sigma, brood.p_c = C, C, zeros, zeros
  brood.lately, brood.before = 0, -LARGEST_SCORE
end

---@param founder nn.Network
---@param options table
---@return nn.CmaBrood
---@return nn.Network[]
function cma.start(founder, options)
  local _, n = learned_of(founder)
  if n == 0 then
    check.fail("the network has only running statistics, which a search may not change")
  end
  local diagonal = options.diagonal or options.diagonal == nil and n > MOST_BY_DEFAULT
  if not diagonal and n > MOST_IN_FULL then
    check.fail(
      "the network has %d parameters, but the limit without diagonal is %d",
      n,
      MOST_IN_FULL
    )
  end
  local brood = { founder = founder, diagonal = diagonal, first_sigma = options.sigma or 0.5 }
  begin(brood)
  return brood, sample(brood, options.population or math.floor(4 + 3 * math.log(n)))
end

---@param n integer
---@param lambda integer
---@param diagonal boolean
---@return table rates with the weight of each rank as their list
local function rates_for(n, lambda, diagonal)
  local r, sums, squares = {}, { [true] = 0, [false] = 0 }, { [true] = 0, [false] = 0 }
  for rank = 1, lambda do
    local w = math.log((lambda + 1) / 2 / rank)
    r[rank], sums[w > 0], squares[w > 0] = w, sums[w > 0] + math.abs(w), squares[w > 0] + w ^ 2
  end
  local mu_eff, faster = sums[true] ^ 2 / squares[true], diagonal and (n + 2) / 3 or 1
  r.mu_eff, r.c_c, r.c_sigma =
    mu_eff, (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n), (mu_eff + 2) / (n + mu_eff + 5)
  -- Opposite steps cancel, so that chance alone moves the mean less. The paths must allow for it.
  r.mu_path = 1 / (1 / mu_eff - (1 - 1 / mu_eff) * 2 * (lambda // 2) / (lambda * (lambda - 1)))
  r.d_sigma = 1 + 2 * math.max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + r.c_sigma
  r.c_1 = faster * 2 / ((n + 1.3) ^ 2 + mu_eff)
  r.c_mu = math.min(1 - r.c_1, faster * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ^ 2 + mu_eff))
  r.negative = math.min(
    1 + r.c_1 / r.c_mu,
    1 + 2 * sums[false] ^ 2 / squares[false] / (mu_eff + 2),
    (1 - r.c_1 - r.c_mu) / (n * r.c_mu)
  )
  for rank, w in ipairs(r) do
    r[rank] = w / sums[w > 0] * (w > 0 and 1 or r.negative)
  end
  return r
end

---Moves C's scale into sigma, so that neither drifts out of range in a long run.
---@param brood nn.CmaBrood
local function factorise(brood)
  local scale = brood.C:max()
  if scale < 0.1 or scale > 10 then
    brood.C, brood.p_c, brood.sigma =
      brood.C / scale, brood.p_c / math.sqrt(scale), brood.sigma * math.sqrt(scale)
  end
  if brood.diagonal then brood.C = core.max(brood.C, 1e-30) end
  brood.factor = brood.diagonal and brood.C:sqrt() or core.cholesky(brood.C)
end

---@param brood nn.CmaBrood
---@param order integer[]
local function update(brood, order)
  local z, y, lambda, n = brood.z, brood.y, brood.z:shape()
  local r, lengths, for_mean, for_C = rates_for(n, lambda, brood.diagonal), (z * z):sum(2), {}, {}
  for rank, row in ipairs(order) do
    for_mean[row], for_C[row] =
      math.max(r[rank], 0), r.c_mu * r[rank] * (r[rank] > 0 and 1 or n / lengths:get(row, 1))
  end
  local weights = core.tensor(for_mean)
  local step = weights:matmul(y)
  brood.updates, brood.mean = brood.updates + 1, brood.mean + step * brood.sigma

  brood.p_sigma = brood.p_sigma * (1 - r.c_sigma)
    + weights:matmul(z) * math.sqrt(r.c_sigma * (2 - r.c_sigma) * r.mu_path)
  local usual = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n ^ 2))
  local length = math.sqrt((brood.p_sigma * brood.p_sigma):sum()) / usual
  brood.sigma = brood.sigma * math.exp(math.min(r.c_sigma / r.d_sigma * (length - 1), 1))

  local h_sigma = length / math.sqrt(1 - (1 - r.c_sigma) ^ (2 * brood.updates)) < 1.4 + 2 / (n + 1)
      and 1
    or 0
  brood.p_c = brood.p_c * (1 - r.c_c)
    + step * (h_sigma * math.sqrt(r.c_c * (2 - r.c_c) * r.mu_path))
  for_C[lambda + 1] = r.c_1
  local steps, shares = core.concat({ y, brood.p_c }, 1), core.tensor(for_C)
  local kept = 1 + r.c_1 * ((1 - h_sigma) * r.c_c * (2 - r.c_c) - 1) - r.c_mu * (1 - r.negative)
  local news = brood.diagonal and shares:matmul(steps * steps)
    or (steps:transpose() * shares):matmul(steps)
  brood.C = core.add_scaled(news, brood.C, kept) -- in place, since each copy costs a collection

  if brood.updates % math.max(0.5 // (n * (r.c_1 + r.c_mu)), 1) == 0 then factorise(brood) end
  brood.sigma = math.min(math.max(brood.sigma, SMALLEST_SIGMA), LARGEST_SIGMA)
end

---A search that does no better in a spell than in the one before is stuck, and begins again.
---@param brood nn.CmaBrood
---@param median number
local function watch_progress(brood, median)
  local spell = 60 + 3 * select(2, brood.mean:shape())
  brood.lately = brood.lately + math.min(math.max(median, -LARGEST_SCORE), LARGEST_SCORE) / spell
  if brood.updates % spell > 0 then return end
  if brood.lately <= brood.before then return begin(brood) end
  brood.lately, brood.before = 0, brood.lately
end

---@param brood nn.CmaBrood
---@param _ nn.Network[]
---@param order integer[]
---@param scores number[]
---@param count integer
---@return nn.Network[]
function cma.breed(brood, _, order, scores, count)
  update(brood, order)
  watch_progress(brood, scores[order[#order // 2]])
  return sample(brood, count)
end

---@param brood nn.CmaBrood
---@return nn.Network
function cma.favourite(brood) return networks_of(brood.founder, brood.mean)[1] end

---@param brood nn.CmaBrood
---@return table
function cma.facts(brood) return { sigma = brood.sigma } end

---@param stored table
---@param rules nn.SearchRules
---@param members nn.Network[]
---@return nn.CmaBrood
function cma.restore(stored, rules, members)
  local founder = rules.network(stored.founder, "its founder")
  local _, n = learned_of(founder)
  local row, matrix, steps =
    rules.tensor(1, n),
    rules.tensor(stored.diagonal and 1 or n, n),
    rules.tensor(math.max(#members, 3), n)
  return check.record {
    founder = function() return founder end,
    diagonal = check.boolean,
    sigma = cma.RULES.sigma,
    first_sigma = cma.RULES.sigma,
    lately = check.finite,
    before = check.finite,
    updates = check.whole(0),
    mean = row,
    p_sigma = row,
    p_c = row,
    C = matrix,
    factor = matrix,
    z = steps,
    y = steps,
  }(stored, "its distribution")
end

return cma
