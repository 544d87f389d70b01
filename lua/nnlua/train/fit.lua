-- net:fit: its options, and the loop over epochs.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local history_of = require "nnlua.train.history"
local labels = require "nnlua.model.labels"
local network = require "nnlua.model.network"
local optimizers = require "nnlua.train.optimizers"

local fit = {}

local RULES = {
  epochs = check.whole(0),
  batch = check.whole(1),
  shuffle = check.boolean,
  loss = catalog.loss,
  optimizer = optimizers.check,
  schedule = check.callable,
  clip = check.positive,
  class_weight = check.any,
  validation = check.any,
  patience = check.whole(1),
  target_loss = check.finite,
  on_epoch = check.callable,
  progress = check.boolean,
  checkpoint = function(given, name)
    local rules = { path = check.string, every = check.whole(1) }
    local options = check.options(
      type(given) == "table" and given or { path = given },
      name,
      rules,
      { every = 1 }
    )
    check.string(options.path, "the checkpoint's path")
    return options
  end,
}

local DEFAULTS = { epochs = 100, batch = 32, shuffle = true }

---One call of fit.
---@class nn.Run
---@field net nn.Network
---@field options table
---@field trainer userdata
---@field train nn.Examples
---@field validation? nn.Examples
---@field history nn.History
---@field bar? nn.ProgressBar
---@field on_poll? function
---@field rate number
---@field earlier_epochs integer of the network, before the first of the history
---@field improved_at integer the epoch from which patience counts
---@field checkpoint? nn.Checkpoint
---@field task? string see checkpoint.lua
---@field best? {loss: number, epoch: integer, parameters: nn.Tensor, layers: table}

---@param net nn.Network
---@param optimizer nn.Optimizer
---@param schedule? nn.Schedule
---@return number
local function next_rate(net, optimizer, schedule)
  if not schedule then return optimizer.lr end
  local epoch = core.counts(net) + 1
  return optimizer.lr
    * check.not_negative(schedule(epoch), ("the schedule's factor for epoch %d"):format(epoch))
end

---Weights from before `on_epoch` edited a graph no longer fit it.
---@param run nn.Run
local function forget_outdated_best(run)
  if run.best and run.best.layers ~= core.state(run.net).layers then run.best = nil end
end

---@param run nn.Run
local function restore_best(run)
  forget_outdated_best(run)
  if run.best then run.net:set_parameters(run.best.parameters) end
end

---The core has put back the last good weights. Even the best epoch may have been running away.
---@param run nn.Run
---@param batch integer
---@param loss number
local function fail_for_divergence(run, batch, loss)
  local net, watched = run.net, run.validation or run.train
  local good, good_loss = net:parameters(), core.mean_loss(net, watched.x, watched.y)
  restore_best(run)
  if run.best and core.mean_loss(net, watched.x, watched.y) > good_loss then
    run.best = nil
    net:set_parameters(good)
  end
  if run.checkpoint and run.checkpoint.is_written then run.checkpoint:write(true) end

  local sign = loss ~= loss and "the loss became NaN" or ("the loss reached %.3g"):format(loss)
  local kept = run.best and "best" or "last good"
  local epoch = run.best and run.best.epoch or core.counts(net) - run.earlier_epochs
  check.fail(
    "training diverged in epoch %d, batch %d: %s. The weights are the %s ones, from %s. "
      .. "Try a learning rate below %.3g, clip = 1, or inputs and targets on a smaller scale",
    #run.history.loss + 1,
    batch,
    sign,
    kept,
    epoch > 0 and "the end of epoch " .. epoch or "before epoch 1",
    run.rate
  )
end

---@param run nn.Run
---@return string?
local function reason_to_stop(run)
  local options, epoch = run.options, #run.history.loss
  if options.target_loss and run.history.loss[epoch] <= options.target_loss then
    return "target_loss"
  end
  if options.patience and epoch - run.improved_at >= options.patience then return "patience" end
end

---Validates the epoch that just ended, and says why to stop, if there is a reason.
---@param run nn.Run
---@return string?
local function review_epoch(run)
  local options, history, validation = run.options, run.history, run.validation
  local epoch = #history.loss
  local watched = history.loss[epoch]
  if validation then
    watched = core.mean_loss(run.net, validation.x, validation.y)
    history.val_loss[epoch] = watched
  end
  forget_outdated_best(run)
  if options.patience and watched < (run.best and run.best.loss or math.huge) then
    run.best = {
      loss = watched,
      epoch = epoch,
      parameters = run.net:parameters(),
      layers = core.state(run.net).layers,
    }
    history.best_epoch, run.improved_at = epoch, epoch
  end
  if run.checkpoint and epoch % options.checkpoint.every == 0 then run.checkpoint:write(false) end
  local verdict = options.on_epoch and options.on_epoch(epoch, history)
  if verdict == true or verdict == "stop" then return "on_epoch" end
  return reason_to_stop(run)
end

---Whether a call is the unfinished one, made again.
---@param run nn.Run
---@param unfinished nn.UnfinishedRun
---@return boolean
local function repeats(run, unfinished)
  local options = run.options
  return options.checkpoint ~= nil
    and options.epochs == unfinished.epochs
    and (options.schedule == nil) == (unfinished.history.lr == nil)
end

---Takes up the weights that were being trained, and the best ones. Any other call than the same one
---has a history of its own, so to it the best epoch came before the first.
---@param run nn.Run
---@param unfinished nn.UnfinishedRun
local function resume(run, unfinished)
  local history, best = run.history, run.options.patience and unfinished.best
  run.net:set_parameters(unfinished.parameters)
  for name, list in pairs(repeats(run, unfinished) and unfinished.history or {}) do
    history[name] = check.merged(list)
  end
  if best then
    run.improved_at = best.epoch - #unfinished.history.loss + #history.loss
    run.best = check.merged(best, { epoch = run.improved_at, layers = core.state(run.net).layers })
    history.best_epoch = run.improved_at > 0 and run.improved_at or nil
  end
  history.stopped = history.loss[1] and (best or not run.options.patience) and reason_to_stop(run)
    or nil
end

---@param run nn.Run
local function run_epochs(run)
  local options, history, net = run.options, run.history, run.net
  -- When nothing waits between epochs, the core runs many at a time.
  local one_by_one = run.validation
    or options.patience
    or options.on_epoch
    or options.schedule
    or options.checkpoint
  local first = #history.loss
  while #history.loss < options.epochs and not history.stopped do
    local done = #history.loss
    if done > first then run.rate = next_rate(net, core.state(net).optimizer, options.schedule) end
    if history.lr then history.lr[done + 1] = run.rate end
    local count = one_by_one and 1 or options.epochs - done
    local batch, loss = core.run_epochs(
      net,
      run.trainer,
      history.loss,
      count,
      run.rate,
      options.target_loss,
      run.on_poll
    )
    if batch then fail_for_divergence(run, batch, loss) end
    if run.bar and options.on_epoch then run.bar:erase() end
    history.stopped = review_epoch(run)
    if run.on_poll then run.on_poll() end
  end
  history.stopped = history.stopped or "epochs"
end

local Run = {}

-- This runs however the call ends: also on an error, on Ctrl-C, or when its coroutine is closed.
function Run:__close()
  restore_best(self)
  if self.bar then self.bar:erase() end
end

---@param run nn.Run
local function complete(run)
  local _ <close> = run
  run_epochs(run)
end

---Only now can it be known of a user's own schedule.
---@param run nn.Run
local function check_schedule_was_not_spent(run)
  local rates = run.history.lr
  if not rates or not rates[2] or run.earlier_epochs == 0 then return end
  for _, rate in ipairs(rates) do
    if rate > 0 or core.state(run.net).optimizer.lr == 0 then return end
  end
  require("nnlua.train.schedules").fail_as_spent(
    run.earlier_epochs,
    "the rate was zero in every epoch"
  )
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param given any
---@return nn.History
function fit.fit(net, x, y, given)
  local state = core.state(net)
  y, given = examples.arguments(x, y, given)
  local options = check.options(given, "fit", RULES, DEFAULTS)
  if select(4, core.counts(net)) then
    check.fail("fit cannot run while gradients from backward wait: call net:update() first")
  end
  local train = examples.read(net, x, y, { strictness = "reachable", loss = options.loss })
  if options.checkpoint then core.check_writable(options.checkpoint.path) end
  local run = setmetatable(
    { net = net, options = options, history = history_of(options), improved_at = 0 },
    Run
  )
  if options.validation then
    train, run.validation = require("nnlua.train.validation")(net, train, options)
  end
  run.train = train
  run.trainer = core.trainer(net, train.x, train.y, {
    batch = options.batch,
    shuffle = options.shuffle,
    clip = options.clip,
    scale = train.scale,
    weights = options.class_weight
      and require("nnlua.train.class_weight")(net, train, options.class_weight),
  })
  local unfinished = state.unfinished and require("nnlua.train.checkpoint").unfinished(run)
  local done = unfinished and repeats(run, unfinished) and #unfinished.history.loss or 0
  run.earlier_epochs = core.counts(net) - done
  if options.schedule then
    require("nnlua.train.schedules").check_unspent(
      options.schedule,
      run.earlier_epochs,
      options.epochs
    )
  end
  run.rate = next_rate(net, options.optimizer or state.optimizer, options.schedule)

  -- Every check has passed, so the network may now change.
  if options.loss then network.set_loss(net, options.loss) end
  if options.optimizer then optimizers.attach(net, options.optimizer) end
  optimizers.seal(given and given.optimizer)
  labels.adopt(net, train.labels)
  run.checkpoint = options.checkpoint and require("nnlua.train.checkpoint").new(run)
  state.unfinished = nil
  if unfinished then resume(run, unfinished) end
  if require("nnlua.support.progress_bar").is_wanted(options.progress) then
    run.bar, run.on_poll = require("nnlua.train.status")(run, math.ceil(train.rows / options.batch))
  end
  if coroutine.isyieldable() then
    -- A coroutine that dies of an error closes nothing, unless a pcall catches it first.
    local finished, problem = pcall(complete, run)
    if not finished then error(problem, 0) end
  else
    complete(run)
  end
  if run.checkpoint then run.checkpoint:write(true) end
  check_schedule_was_not_spent(run)
  return run.history
end

return fit
