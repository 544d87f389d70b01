-- Neuroevolution: a genetic search that the caller drives.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local evolution = {}

---@class nn.Breeder
---@field generation integer
---@field options table
---@field members nn.Network[]
---@field asked? boolean
---@field champion? nn.Network
---@field record? number
---@field generator? integer its own, if it has a seed
local methods = {}
local Search = { __name = "search", __index = methods }
evolution.methods = methods

---@param self nn.Breeder
function Search.__tostring(self)
  local best = self.record and ", best score " .. require("nnlua.support.text").number(self.record)
    or ""
  return ("search: %d networks, %d generations scored%s"):format(
    #self.members,
    self.generation,
    best
  )
end

---Runs a function with the search's own generator in place of the global one.
---@param search nn.Breeder
---@param work function
local function with_generator(search, work)
  if not search.generator then return work() end
  local global = core.generator(search.generator)
  local _ <close> = setmetatable(
    {},
    { __close = function() search.generator = core.generator(global) end }
  )
  work()
end

local check_search = check.instance(Search, "a search from nn.evolve")

---@return nn.Network[]
function methods:ask()
  check_search(self)
  self.asked = true
  return table.move(self.members, 1, #self.members, 1, {})
end

---@param scores number[]
---@param count integer
---@return integer[] places from the best to the worst
local function ranking(scores, count)
  if #check.list(scores, "the scores") ~= count then
    check.fail("tell needs %d scores, one for each network from ask, not %d", count, #scores)
  end
  local order = {}
  for i = 1, count do
    if type(scores[i]) ~= "number" or scores[i] ~= scores[i] then
      check.fail("score %d must be a number, not %s", i, core.describe(scores[i]))
    end
    order[i] = i
  end
  table.sort(
    order,
    function(a, b) return scores[a] > scores[b] or (scores[a] == scores[b] and a < b) end
  )
  return order
end

---@param scores number[]
function methods:tell(scores)
  check_search(self)
  if not self.asked then check.fail("there is nothing to score: call ask before each tell") end
  local options, parents, members = self.options, self.members, {}
  local order = ranking(scores, #parents)
  local function winner_of_three()
    return parents[order[1 + math.floor(
      #order * math.min(core.uniform(), core.uniform(), core.uniform())
    )]]
  end
  with_generator(self, function()
    for i = 1, options.elite do
      members[i] = parents[order[i]]:clone()
    end
    for i = options.elite + 1, #parents do
      local parent = winner_of_three()
      local mate = core.uniform() < options.crossover and winner_of_three() or parent
      -- Some children leap and some edge forward, so that one sigma serves early and late.
      local sigma = options.sigma * 20 ^ -core.uniform()
      members[i] = parent:crossover(mate):mutate { sigma = sigma, rate = options.rate }
    end
  end)
  if not self.record or scores[order[1]] >= self.record then
    self.champion, self.record = parents[order[1]]:clone(), scores[order[1]]
  end
  self.members, self.asked, self.generation = members, false, self.generation + 1
end

---@return nn.Network
---@return number score
function methods:best()
  check_search(self)
  if not self.champion then check.fail("there is no best network yet: call ask, and then tell") end
  return self.champion:clone(), self.record
end

check.strict_methods("search:", methods)

local SEARCH_RULES = tables.merged({ sigma = check.not_negative, rate = check.probability }, {
  population = check.whole(2, 1000000),
  elite = check.whole(0),
  crossover = check.probability,
  seed = check.integer,
})

---@param net nn.Network
---@param given? table
---@return nn.Breeder
function evolution.evolve(net, given)
  local options = check.options(
    given,
    "nn.evolve",
    SEARCH_RULES,
    { population = 50, sigma = 0.5, crossover = 0.5 }
  )
  options.elite = check.whole(0, options.population - 1)(
    options.elite or math.ceil(options.population / 10),
    "elite"
  )

  core.state(net)
  local founder = net:clone()
  local search = setmetatable(
    { options = options, members = { founder }, generation = 0, generator = options.seed },
    Search
  )
  with_generator(search, function()
    for i = 2, options.population do
      search.members[i] = founder:clone():mutate { sigma = options.sigma, rate = options.rate }
    end
  end)
  return search
end

return evolution
