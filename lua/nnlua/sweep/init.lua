-- nn.sweep

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local find_launch = require "nnlua.sweep.launcher"
local new_workers = require "nnlua.support.workers"
local progress = require "nnlua.support.progress_bar"
local results = require "nnlua.sweep.results"
local space = require "nnlua.sweep.space"

local sweep = {}

local RULES = {
  workers = check.whole(1, 256),
  trials = check.whole(1),
  seed = check.integer,
  timeout = check.positive,
  journal = check.string,
  progress = check.boolean,
}

-- Nearly every trial needs these, and would otherwise compile them again in its own process.
local COMMON_MODULES =
  "data.network_for layers.dense data.tensors train.fit train.evaluate train.validation train.schedules"

---@param seed integer
---@param own any the trial's `seed` parameter
local function start_generators(seed, own)
  if own ~= nil then seed = core.hash(("%d %s"):format(seed, math.tointeger(own) or own)) end
  core.seed(seed)
  math.randomseed(seed)
end

---Hands out trials as room comes free: first any that a journal doubts, and then those that it lacks.
---@param pool nn.Pool
---@param count integer of trials
---@param replay? nn.Replay
---@param bar? nn.ProgressBar
---@return nn.Outcome[]
local function lead(pool, count, replay, bar)
  local outcomes, doubtful, failed = {}, {}, 0
  if replay then
    outcomes, doubtful = replay:recall()
  end
  local function missing()
    local numbers = {}
    for number = 1, count do
      numbers[#numbers + 1] = not outcomes[number] and number or nil
    end
    return numbers
  end
  local total, finished = #missing(), 0

  ---@param queue integer[]
  local function run_all(queue)
    local started, ended = 0, 0
    while ended < #queue do
      while started < #queue and pool:has_room() do
        started = started + 1
        pool:start(queue[started])
      end
      local number, outcome = pool:collect(0.05)
      if number and outcome then
        ended = ended + 1
        if replay and not replay:settle(number, outcome) then
          table.insert(queue, started + 1, number)
        else
          outcomes[number] = { result = outcome.result, error = outcome.error }
          finished, failed = finished + 1, failed + (outcome.error and 1 or 0)
        end
      end
      if bar and bar:is_due() then
        local title = ("trial %d/%d"):format(count - total + finished, count)
        bar:draw(title, finished / total, { failed > 0 and failed .. " failed" or nil })
      end
    end
  end
  run_all(doubtful)
  run_all(missing())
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

  local reads = options.journal and require "nnlua.sweep.reads"
  local workers <close> = new_workers("the trial", function(number)
    progress.is_muted = true
    core.threads(1)
    start_generators(options.seed, trials[number].seed)
    local stop_recording = reads and reads.record()
    local result = trial(trials[number])
    return result, stop_recording and stop_recording()
  end, options.workers, options.timeout)

  local function lead_with(pool)
    local heading = { seed = options.seed, parameters = names }
    local replay <close> = options.journal
      and require("nnlua.sweep.replay").open(options.journal, trial, trials, heading)
    local bar <close> = progress.is_wanted(options.progress) and progress.bar() or nil
    return lead(pool, #trials, replay, bar)
  end
  local outcomes = launch and require("nnlua.sweep.cluster").run(launch, workers, lead_with)
    or lead_with(workers)
  for number, outcome in ipairs(outcomes) do
    outcome.params = trials[number]
  end
  return results.new(outcomes)
end

return sweep
