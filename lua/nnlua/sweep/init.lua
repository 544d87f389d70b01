-- nn.sweep

local check = require "nnlua.check"
local core = require "nnlua.core"
local find_launch = require "nnlua.sweep.launcher"
local new_workers = require "nnlua.sweep.workers"
local progress = require "nnlua.progress"
local results = require "nnlua.sweep.results"
local space = require "nnlua.sweep.space"

local sweep = {}

local RULES = {
  workers = check.whole(1, 256),
  trials = check.whole(1),
  seed = check.seed,
  timeout = check.positive,
  journal = check.string,
  progress = check.boolean,
}

-- Nearly every trial needs these, and would otherwise compile them again in its own process.
local COMMON_MODULES =
  "network fit evaluate scaling data.examples data.dataset training.validation schedules"

---@param seed integer
---@param own any the trial's `seed` parameter
local function start_generators(seed, own)
  if own ~= nil then seed = core.hash(("%d %s"):format(seed, math.tointeger(own) or own)) end
  core.seed(seed)
  math.randomseed(seed)
end

---Hands out the trials that the journal lacks, as room comes free.
---@param pool nn.Pool
---@param trials table[]
---@param journal? nn.Journal
---@param bar? nn.ProgressBar
---@return nn.Outcome[]
local function lead(pool, trials, journal, bar)
  local outcomes, waiting = {}, {}
  for number = #trials, 1, -1 do
    local result = journal and journal:recall(trials[number])
    outcomes[number], waiting[#waiting + 1] = { result = result }, result == nil and number or nil
  end
  local total, finished, failed = #waiting, 0, 0
  while finished < total do
    while waiting[1] and pool:has_room() do
      pool:start(table.remove(waiting))
    end
    local number, outcome = pool:collect(0.05)
    if number and outcome then
      if journal then journal:record(trials[number], outcome) end
      outcomes[number], finished, failed =
        outcome, finished + 1, failed + (outcome.error and 1 or 0)
    end
    if bar and bar:is_due() then
      bar:draw(
        ("trial %d/%d"):format(#trials - total + finished, #trials),
        finished / total,
        { failed > 0 and failed .. " failed" or nil }
      )
    end
  end
  return outcomes
end

---@param parameters table
---@param trial fun(params: table): any
---@param given? table
---@return nn.Results
function sweep.sweep(parameters, trial, given)
  check.callable(trial, "the trial")
  local launch = find_launch()
  local options = check.options(
    given,
    "nn.sweep",
    RULES,
    { workers = launch and 1 or core.threads(), seed = select(2, core.generator()) }
  )
  local trials, names = space.trials(parameters, options.trials, options.seed)
  for module in COMMON_MODULES:gmatch("%S+") do
    require("nnlua." .. module)
  end

  local workers <close> = new_workers(function(number)
    progress.is_muted = true
    core.threads(1)
    start_generators(options.seed, trials[number].seed)
    return trial(trials[number])
  end, options.workers, options.timeout)

  local function lead_with(pool)
    local journal <close> = options.journal
      and require("nnlua.sweep.journal").open(options.journal, trial, names, options.seed)
    local bar <close> = progress.is_wanted(options.progress) and progress.bar() or nil
    return lead(pool, trials, journal, bar)
  end
  local outcomes = launch and require("nnlua.sweep.cluster").run(launch, workers, lead_with)
    or lead_with(workers)
  for number, outcome in ipairs(outcomes) do
    outcome.params = trials[number]
  end
  return results.new(outcomes)
end

return sweep
