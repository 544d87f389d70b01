-- The loop over the epochs of a call of fit.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

local epochs = {}

---One call of fit.
---@class nn.Run
---@field net nn.Network
---@field options table
---@field trainer userdata
---@field train nn.Examples
---@field validation? nn.Examples
---@field validation_weights? nn.Tensor
---@field history nn.History
---@field bar? nn.ProgressBar
---@field on_poll? function
---@field epochs integer at most
---@field last_step? integer of the network, if the call counts steps
---@field rates number|nn.Tensor of the next epoch
---@field rate number at its start
---@field earlier_epochs integer of the network, before the first of the history
---@field improved_at integer the epoch from which patience counts
---@field lowest number[] the lowest watched loss up to each epoch, as far as it is needed
---@field checkpoint? nn.Checkpoint
---@field task? string see checkpoint.lua
---@field best? {loss: number, epoch: integer, parameters: nn.Tensor, program: nn.Program}

---The rate of the next epoch, or for a schedule in steps, a row with that of each of its steps.
---@param run nn.Run
---@param lr number
---@param steps integer that the optimizer has taken
---@return number|nn.Tensor rates
---@return number first
function epochs.rates(run, lr, steps)
  local schedule, rates = run.options.schedule, {}
  if not schedule or run.epochs == 0 then return lr, lr end
  if not require("nnlua.train.schedules").counts_steps(schedule) then
    local epoch = core.counters(run.net).epochs + 1
    local name = ("the schedule's factor for epoch %d"):format(epoch)
    local rate = lr * check.not_negative(schedule(epoch), name)
    return rate, rate
  end
  local batches = math.ceil(run.train.rows / run.options.batch)
  for step = 1, math.min(batches, run.options.steps or batches) do
    rates[step] = lr * schedule(steps + step)
  end
  return core.tensor(rates), rates[1]
end

---Weights from before `on_epoch` edited a graph no longer fit it.
---@param run nn.Run
local function forget_outdated_best(run)
  if run.best and run.best.program ~= core.state(run.net).program then run.best = nil end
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
  local epoch = run.best and run.best.epoch or core.counters(net).epochs - run.earlier_epochs
  check.fail(
    "training diverged in epoch %d, batch %d: %s. The weights are the %s ones, from %s. "
      .. "Try a learning rate below %.3g, clip = 1, or inputs and targets on a smaller scale%s",
    #run.history.loss + 1,
    batch,
    sign,
    kept,
    epoch > 0 and "the end of epoch " .. epoch or "before epoch 1",
    run.rate,
    core.state(net).advice or ""
  )
end

---Less than this is no progress: a thousandth of the loss, and a little of what it began as.
---@param losses number[]
---@param loss number
---@return number
local function least_gain(losses, loss) return 1e-3 * math.abs(loss) + 1e-4 * math.abs(losses[1]) end

---Without an end, gains that dwindle for ever must not keep a run alive.
---@param run nn.Run
---@return boolean
local function has_stalled(run)
  local losses, lowest = run.history.val_loss or run.history.loss, run.lowest
  for epoch = #lowest + 1, #losses do
    lowest[epoch] = math.min(lowest[epoch - 1] or math.huge, losses[epoch])
  end
  local before = lowest[#lowest - run.options.patience]
  return before and before - lowest[#lowest] <= least_gain(losses, before)
end

---Compares the last tenth of the epochs with the tenth before it.
---@param history nn.History
---@return boolean
function epochs.was_still_falling(history)
  local losses = history.val_loss or history.loss
  local count, before, last = math.max(#losses // 10, 1), math.huge, math.huge
  if #losses < 2 or (history.stopped ~= "epochs" and history.stopped ~= "steps") then
    return false
  end
  for back = 0, count - 1 do
    before, last =
      math.min(before, losses[#losses - count - back]), math.min(last, losses[#losses - back])
  end
  return before - last > 5 * least_gain(losses, before)
end

---@param run nn.Run
---@return string?
function epochs.reason_to_stop(run)
  local options, epoch = run.options, #run.history.loss
  if options.target_loss and run.history.loss[epoch] <= options.target_loss then
    return "target_loss"
  end
  if options.patience and epoch - run.improved_at >= options.patience then return "patience" end
  if options.is_open_ended and has_stalled(run) then return "patience" end
end

---Validates the epoch that just ended, and says why to stop, if there is a reason.
---@param run nn.Run
---@return string?
local function review_epoch(run)
  local options, history, validation = run.options, run.history, run.validation
  local epoch = #history.loss
  local watched = history.loss[epoch]
  if validation then
    watched = core.mean_loss(run.net, validation.x, validation.y, nil, run.validation_weights)
    history.val_loss[epoch] = watched
  end
  forget_outdated_best(run)
  if options.patience and watched < (run.best and run.best.loss or math.huge) then
    run.best = {
      loss = watched,
      epoch = epoch,
      parameters = run.net:parameters(),
      program = core.state(run.net).program,
    }
    history.best_epoch, run.improved_at = epoch, epoch
  end
  if run.checkpoint and epoch % (options.checkpoint.every or 1) == 0 then
    run.checkpoint:write(false)
  end
  local verdict = options.on_epoch and options.on_epoch(epoch, history)
  if verdict == true or verdict == "stop" then return "on_epoch" end
  return epochs.reason_to_stop(run)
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
  while #history.loss < run.epochs and not history.stopped do
    local done = #history.loss
    local steps = core.counters(net).steps
    if run.last_step and steps >= run.last_step then break end
    if done > first then
      run.rates, run.rate = epochs.rates(run, core.state(net).optimizer.lr, steps)
    end
    if history.lr then history.lr[done + 1] = run.rate end
    local count = one_by_one and 1 or run.epochs - done
    local batch, loss = core.run_epochs(
      net,
      run.trainer,
      history.loss,
      count,
      run.rates,
      options.target_loss,
      run.on_poll
    )
    if batch then fail_for_divergence(run, batch, loss) end
    if run.bar and options.on_epoch then run.bar:erase() end
    history.stopped = review_epoch(run)
    if run.on_poll then run.on_poll() end
  end
  history.stopped = history.stopped or options.steps and "steps" or "epochs"
end

-- This runs however the call ends: also on an error, on Ctrl-C, or when its coroutine is closed.
epochs.Run = {
  __close = function(run)
    restore_best(run)
    if run.bar then run.bar:erase() end
  end,
}

---@param run nn.Run
local function complete(run)
  local _ <close> = run
  run_epochs(run)
end

---@param run nn.Run
function epochs.run(run)
  if not coroutine.isyieldable() then return complete(run) end
  -- A coroutine that dies of an error closes nothing, unless a pcall catches it first.
  local finished, problem = pcall(complete, run)
  if not finished then error(problem, 0) end
end

return epochs
