-- search:run. Each evaluation has its own seed, so it does not matter which process makes it.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local judges = require "nnlua.evolve.judge"
local new_workers = require "nnlua.support.workers"
local progress = require "nnlua.support.progress_bar"
local seeds = require "nnlua.support.seeds"
local text = require "nnlua.support.text"

local RULES = {
  generations = check.whole(1),
  target = check.finite,
  workers = check.whole(1, 256),
  checkpoint = check.string,
  on_generation = check.callable,
  progress = check.boolean,
}

-- Seconds: the work that is worth a process, and the least time between checkpoints.
local WORTH_A_PROCESS, BETWEEN_CHECKPOINTS = 0.01, 5
local REPEATS_WITHOUT_NOISE = 2 -- of a champion, before it has reached a target

---@class nn.SearchRun
---@field search nn.Breeder
---@field score fun(net: nn.Network): number
---@field workers integer
---@field seconds number that one evaluation took lately
---@field refresh fun()
local Run = {}
Run.__index = Run

---Scores every `step`th network. The function gets a copy, since a worker's edits would be lost.
---@param nets nn.Network[]
---@param first integer
---@param step integer
---@return {seconds: number, scores: number[]}
function Run:score_some(nets, first, step)
  local scores, start, search = {}, core.clock(), self.search
  for place = first, #nets, step do
    local seed = core.hash(("<jj"):pack(search.generator, search.history.evaluations + place))
    local _ <close> = seeds.use(seed)
    math.randomseed(seed)
    local score = self.score(nets[place]:clone())
    if type(score) ~= "number" or score ~= score then
      check.fail("the score function must return a number, not %s", core.describe(score))
    end
    scores[#scores + 1] = score
    self.refresh()
  end
  return { seconds = core.clock() - start, scores = scores }
end

---@param nets nn.Network[]
---@param shares integer
---@return {seconds: number, scores: number[]}[]
function Run:score_in_workers(nets, shares)
  local results, started, ended = {}, 0, 0
  local workers <close> = new_workers("the score function", function(share)
    progress.is_muted, self.refresh = true, function() end
    core.threads(1)
    return self:score_some(nets, share, shares)
  end, self.workers)
  while ended < shares do
    while started < shares and workers:has_room() do
      started = started + 1
      workers:start(started)
    end
    local share, outcome = workers:collect(0.05)
    if share and outcome then
      if outcome.error then error(outcome.error, 0) end
      results[share], ended = outcome.result, ended + 1
    end
    self.refresh()
  end
  return results
end

---@param nets nn.Network[]
---@return number[]
function Run:score_all(nets)
  local shares =
    math.floor(math.min(#nets * self.seconds / WORTH_A_PROCESS, #nets, 4 * self.workers))
  if shares > self.workers then shares = shares - shares % self.workers end
  if self.workers == 1 or shares < 2 then shares = 1 end
  local results = shares > 1 and self:score_in_workers(nets, shares)
    or { self:score_some(nets, 1, 1) }
  local scores, seconds = {}, 0
  for share, result in ipairs(results) do
    for i, score in ipairs(result.scores) do
      scores[share + (i - 1) * shares] = score
    end
    seconds = seconds + result.seconds
  end
  self.seconds = seconds / #nets
  return scores
end

---The champion's scores so far were chosen for being high, so new games decide, with room for luck.
---@param target number
---@return boolean
function Run:has_reached(target)
  local judge, history = self.search.judge, self.search.history
  if not judge.contenders[1] or judge:claim() < target then return false end
  local champion, copies, had_noise = judge.contenders[1], {}, judge.noise > 0
  for i = 1, had_noise and judges.ENOUGH or REPEATS_WITHOUT_NOISE do
    copies[i] = champion.net
  end
  local scores = self:score_all(copies)
  for _, score in ipairs(scores) do
    judge:note_repeat(champion, score)
  end
  local is_sure = (had_noise or judge.noise == 0) and judges.lower_bound(scores) >= target
  if not is_sure then judge:crown() end
  history.evaluations, history.best[#history.best] = history.evaluations + #copies, judge:record()
  return is_sure
end

---@param search nn.Breeder
---@param bar nn.ProgressBar
---@param first integer
---@param count? integer of generations
local function draw(search, bar, first, count)
  if not bar:is_due() then return end
  local best, mean = search.history.best[search.generation], search.history.mean[search.generation]
  local title = "generation " .. search.generation + 1 .. (count and "/" .. first + count or "")
  bar:draw(
    title,
    count and (search.generation - first) / count,
    best and { "best " .. text.number(best, 4), "mean " .. text.number(mean, 4) } or {}
  )
end

---@param search nn.Breeder
---@param score fun(net: nn.Network): number
---@param given? table
---@return nn.SearchHistory
return function(search, score, given)
  local options = check.options(given, "search:run", RULES, { workers = core.threads() })
  local first, count = search.generation, options.generations or not options.target and 100 or nil
  local bar <close> = progress.is_wanted(options.progress) and progress.bar() or nil
  local run = setmetatable({
    search = search,
    score = check.callable(score, "the score function"),
    workers = options.workers,
    seconds = math.huge,
  }, Run)
  function run.refresh()
    if bar then draw(search, bar, first, count) end
  end
  if options.checkpoint then core.check_writable(options.checkpoint) end
  local users_seed, saved = math.random(0), core.clock()
  local _ <close> = setmetatable({}, { __close = function() math.randomseed(users_seed) end })
  while
    not (options.target and run:has_reached(options.target))
    and search.generation - first ~= count
  do
    search:tell(run:score_all(search:ask()))
    if options.checkpoint and core.clock() - saved >= BETWEEN_CHECKPOINTS then
      search:save(options.checkpoint)
      saved = core.clock()
    end
    if options.on_generation then
      if bar then bar:erase() end
      math.randomseed(users_seed, search.generation)
      local verdict = options.on_generation(search.generation, search)
      if verdict == true or verdict == "stop" then break end
    end
  end
  if options.checkpoint then search:save(options.checkpoint) end
  return search.history
end
