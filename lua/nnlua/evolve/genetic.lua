-- The genetic method: the best few live on, and the rest are children of tournament winners.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local genetic = {}

genetic.RULES = {
  population = check.whole(2, 1000000),
  elite = check.whole(0),
  sigma = check.not_negative,
  rate = check.probability,
  crossover = check.probability,
}

---@param founder nn.Network
---@param given table
---@return table
---@return nn.Network[]
function genetic.start(founder, given)
  local options, members =
    tables.merged({ population = 50, sigma = 0.5, rate = 1, crossover = 0.5 }, given), { founder }
  options.elite = check.whole(0, options.population - 1)(
    options.elite or math.ceil(options.population / 10),
    "elite"
  )
  for i = 2, options.population do
    members[i] = founder:clone():mutate { sigma = options.sigma, rate = options.rate }
  end
  return options, members
end

---@param options table
---@param parents nn.Network[]
---@param order integer[]
---@param _ number[]
---@param count integer
---@return nn.Network[]
function genetic.breed(options, parents, order, _, count)
  local function winner_of_three()
    return parents[order[1 + math.floor(
      #order * math.min(core.uniform(), core.uniform(), core.uniform())
    )]]
  end
  local members = {}
  for i = 1, math.min(options.elite, count - 1, #parents) do
    members[i] = parents[order[i]]:clone()
  end
  for i = #members + 1, count do
    local parent = winner_of_three()
    local mate = core.uniform() < options.crossover and winner_of_three() or parent
    -- Some children leap and some edge forward, so that one sigma serves early and late.
    local sigma = options.sigma * 20 ^ -core.uniform()
    members[i] = parent:crossover(mate):mutate { sigma = sigma, rate = options.rate }
  end
  return members
end

---@param stored table
---@return table
function genetic.restore(stored) return check.record(genetic.RULES)(stored, "its options") end

return genetic
