-- nn.evolve: a search, whatever its method. The method breeds networks, and a judge tells the best
-- from the luckiest.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local judges = require "nnlua.evolve.judge"
local seeds = require "nnlua.support.seeds"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local evolution = {}

---A module. Its `brood` is all that it knows, and is plain data, tensors and networks.
---@class nn.SearchMethod
---@field RULES table<string, nn.Rule> for its options
---@field start fun(net: nn.Network, options: table): brood: table, members: nn.Network[]
---@field breed fun(brood: table, parents: nn.Network[], order: integer[], scores: number[], count: integer): nn.Network[]
---@field favourite? fun(brood: table): nn.Network one that it expects to be good
---@field facts? fun(brood: table): table<string, number> for the history
---@field pack? fun(brood: table): table
---@field restore fun(stored: table, rules: nn.SearchRules, members: nn.Network[]): table

---@class nn.Breeder
---@field method string
---@field brood table
---@field members nn.Network[] that the method has bred
---@field judge nn.Judge
---@field history nn.SearchHistory
---@field generation integer how many have been scored
---@field generator integer the state of its own
---@field asked? boolean
local methods = {}
local Search = { __name = "search", __index = check.guard(methods, "a search") }
evolution.methods = methods

function Search.__newindex(_, key)
  check.fail(
    "a search has no setting %s to change: give its options to nn.evolve",
    core.describe(key)
  )
end

local History = { __name = "history of a search" }

---@param history nn.SearchHistory
---@return string
function History.__tostring(history)
  local columns =
    { "best", "highest", "mean", history.sigma and "sigma" or history.species and "species" }
  local rows, count = { { "generation", table.unpack(columns) } }, #history.best
  local shown = math.min(count, 11)
  for line = 1, shown do
    local generation = 1 + (count - 1) * (line - 1) // math.max(shown - 1, 1)
    rows[line + 1] = {
      tostring(generation),
      table.unpack(
        tables.map(columns, function(name) return text.number(history[name][generation]) end)
      ),
    }
  end
  return table.concat(text.columns(rows), "\n")
    .. "\n"
    .. text.count(history.evaluations, "evaluation")
end

---@param self nn.Breeder
---@return string
function Search.__tostring(self)
  local champion = self.judge.contenders[1]
  return ("search: %d networks, %d generations scored%s"):format(
    #self.members + #self.judge.trials,
    self.generation,
    champion and ", best score " .. text.number(self.judge:record()) or ""
  )
end

evolution.check = check.instance(Search, "a search from nn.evolve")
evolution.check_method = check.one_of { "genetic", "cma", "neat" }

---@param name string
---@return nn.SearchMethod
function evolution.method(name) return (require("nnlua.evolve." .. name)) end

---@param fields table
---@return nn.Breeder
function evolution.new(fields)
  fields.asked = fields.asked or false
  setmetatable(fields.history, History)
  return setmetatable(fields, Search)
end

---Puts the search's own generator in place of the global one, until the result is closed.
---@param search nn.Breeder
---@return any
local function own_generator(search)
  local outer = core.generator(search.generator)
  return setmetatable({}, { __close = function() search.generator = core.generator(outer) end })
end

local handed_out = setmetatable({}, { __mode = "k" }) -- each search's last list from `ask`

---Scores go by place, so after a sort they could mean either order.
---@param search nn.Breeder
local function check_list_is_unchanged(search)
  local list, count = handed_out[search] or {}, #search.members
  for place = 1, #list == count + #search.judge.trials and #list or 0 do
    if
      list[place]
      and list[place] ~= (search.members[place] or search.judge.trials[place - count].net)
    then
      check.fail(
        "the list from ask has been sorted or its networks replaced, but scores go by its first order: work on a copy of the list"
      )
    end
  end
end

---@return nn.Network[]
function methods:ask()
  local networks = tables.merged(evolution.check(self).members)
  for _, trial in ipairs(self.judge.trials) do
    networks[#networks + 1] = trial.net
  end
  self.asked, handed_out[self] = true, networks
  return networks
end

---@param scores number[]
---@param count integer
local function check_scores(scores, count)
  if #check.list(scores, "the scores") ~= count then
    check.fail("tell needs %d scores, one for each network from ask, not %d", count, #scores)
  end
  for i, score in ipairs(scores) do
    if type(score) ~= "number" or score ~= score then
      check.fail("score %d must be a number, not %s", i, core.describe(score))
    end
  end
end

---@param scores any
function methods:tell(scores)
  local method, parents = evolution.method(evolution.check(self).method), self.members
  if not self.asked then check.fail("there is nothing to score: call ask before each tell") end
  if core.is_tensor(scores) then scores = scores:reshape(-1):totable()[1] end
  check_list_is_unchanged(self)
  check_scores(scores, #parents + #self.judge.trials)
  local _ <close> = own_generator(self)
  local order, judge, history = tables.ranking(scores, #parents), self.judge, self.history
  local facts = method.facts and method.facts(self.brood) or {}
  facts.mean = judge:hear(parents, order, scores)
  if method.favourite and judge.noise > 0 then
    judge:nominate(method.favourite(self.brood), scores[order[1]])
  end
  self.generation = self.generation + 1
  judge:plan_trials(#scores, self.generation)
  self.members, self.asked =
    method.breed(self.brood, parents, order, scores, #scores - #judge.trials), false
  facts.best, facts.highest = judge:record(), scores[order[1]]
  for name, value in pairs(facts) do
    history[name] = history[name] or {}
    history[name][self.generation] = value
  end
  history.evaluations = history.evaluations + #scores
end

---@return nn.Network
---@return number score
function methods:best()
  local champion = evolution.check(self).judge.contenders[1]
    or check.fail("there is no best network yet: call ask, and then tell")
  return champion.net:clone(), self.judge:record()
end

---@param score fun(net: nn.Network): number
---@param options? table
---@return nn.SearchHistory
function methods:run(score, options)
  return require "nnlua.evolve.run"(evolution.check(self), score, options)
end

---@param path string
function methods:save(path) require("nnlua.evolve.files").save(evolution.check(self), path) end

check.strict_methods("search:", methods)

---@param net nn.Network
---@param given? table
---@return nn.Breeder
function evolution.evolve(net, given)
  local name = type(given) == "table" and rawget(given, "method")
  name = name and evolution.check_method(name, "method") or "genetic"
  local rules = tables.merged(
    evolution.method(name).RULES,
    { method = evolution.check_method, seed = check.integer }
  )
  local options = check.options(
    given,
    name == "genetic" and "nn.evolve" or ('nn.evolve with "%s"'):format(name),
    rules
  )
  local state = core.state(net)
  if #tables.sorted_keys(state.frozen) == #state.program.parameters then
    check.fail("the network has no weights that a search may change")
  end
  local search = evolution.new {
    brood = {},
    members = {},
    method = name,
    judge = judges.new(),
    history = { best = {}, highest = {}, mean = {}, evaluations = 0 },
    generation = 0,
    generator = options.seed or seeds.draw(),
  }
  local _ <close> = own_generator(search)
  options.method, options.seed = nil, nil
  search.brood, search.members = evolution.method(name).start(net:clone(), options)
  return search
end

return evolution
