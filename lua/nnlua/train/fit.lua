-- net:fit: its options, and all that comes before the first epoch.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local epochs = require "nnlua.train.epochs"
local examples = require "nnlua.train.examples"
local history_of = require "nnlua.train.history"
local labels = require "nnlua.model.labels"
local optimizers = require "nnlua.train.optimizers"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"

local fit = {}

local RULES = {
  epochs = check.whole(0),
  steps = check.whole(0, 1 << 48),
  batch = check.whole(1),
  shuffle = check.boolean,
  loss = catalog.loss,
  optimizer = optimizers.check,
  schedule = check.callable,
  clip = check.positive,
  class_weight = check.any,
  augment = check.record({}, { shift = check.whole(0), flip = check.boolean }),
  validation = check.any,
  patience = check.whole(1),
  target_loss = check.finite,
  on_epoch = check.callable,
  progress = check.boolean,
  checkpoint = function(given, name)
    local rules = { path = check.string, every = check.whole(1) }
    local options = check.options(type(given) == "table" and given or { path = given }, name, rules)
    check.string(options.path, "the checkpoint's path")
    return options
  end,
}

local DEFAULTS = { batch = 32, shuffle = true }

---Whether a call is the unfinished one, made again.
---@param run nn.Run
---@param unfinished nn.UnfinishedRun
---@return boolean
local function repeats(run, unfinished)
  local options = run.options
  return options.checkpoint ~= nil
    and options.steps == unfinished.steps
    and (options.steps ~= nil or run.epochs == unfinished.epochs)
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
    history[name] = tables.merged(list)
  end
  if best then
    run.improved_at = best.epoch - #unfinished.history.loss + #history.loss
    run.best =
      tables.merged(best, { epoch = run.improved_at, program = core.state(run.net).program })
    history.best_epoch = run.improved_at > 0 and run.improved_at or nil
  end
  history.stopped = history.loss[1]
      and (best or not run.options.patience)
      and epochs.reason_to_stop(run)
    or nil
end

---A run of steps goes on from where the last one stopped in its epoch.
---@param run nn.Run
---@param epoch_rows integer
---@return integer
local function epochs_for_steps(run, epoch_rows)
  local rows, batch, steps = run.train.rows, run.options.batch, run.options.steps
  local in_first = math.ceil((rows - (epoch_rows < rows and epoch_rows or 0)) / batch)
  return steps == 0 and 0
    or 1 + math.max(math.ceil((steps - in_first) / math.ceil(rows / batch)), 0)
end

---Sets where the run ends, and its first rates.
---@param run nn.Run
---@param unfinished? nn.UnfinishedRun
local function plan_length(run, unfinished)
  local options, counters, own = run.options, core.counters(run.net), core.state(run.net).optimizer
  local optimizer = options.optimizer or own
  local steps = optimizers.kind(optimizer) == optimizers.kind(own) and counters.steps or 0
  run.epochs = options.steps and epochs_for_steps(run, counters.epoch_rows) or options.epochs or 100
  run.last_step, run.earlier_epochs = options.steps and steps + options.steps, counters.epochs
  local earlier_steps = steps
  if unfinished and repeats(run, unfinished) then
    local done = #unfinished.history.loss
    run.epochs, run.last_step, run.earlier_epochs =
      unfinished.epochs, unfinished.last_step, math.max(counters.epochs - done, 0)
    earlier_steps = run.last_step and run.last_step - options.steps
      or steps - done * math.ceil(run.train.rows / options.batch)
  end
  if options.schedule then
    local schedules = require "nnlua.train.schedules"
    if schedules.counts_steps(options.schedule) then
      local length = options.steps or run.epochs * math.ceil(run.train.rows / options.batch)
      schedules.check_unspent(options.schedule, earlier_steps, length)
    else
      schedules.check_unspent(options.schedule, run.earlier_epochs, run.epochs)
    end
  end
  run.rates, run.rate = epochs.rates(run, optimizer.lr, steps)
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

local ROWS_TO_HOLD_OUT, MOST_EPOCHS = 25, 100000

---With no length given, a network for a table trains until it stops improving. Patience is at least
---some hundreds of steps, however few an epoch has.
---@param options table
---@param rows integer
local function choose_when_to_stop(options, rows)
  if options.validation == nil and rows >= ROWS_TO_HOLD_OUT and not options.target_loss then
    options.validation, options.holds_out_unasked =
      math.max(math.min(0.15, 20000 / rows), 6 / rows), true
  end
  local steps = math.ceil(math.max(rows, 1) / options.batch)
  options.patience = options.patience or math.max(math.ceil(400 / steps), steps > 1000 and 4 or 20)
  options.epochs, options.is_open_ended = MOST_EPOCHS, true
  if options.checkpoint then
    options.checkpoint.every = options.checkpoint.every or math.ceil(100 / steps)
  end
end

---@param augment table
---@param state nn.State
local function check_augment(augment, state)
  local shape = state.input_shape
  if #shape ~= 2 and #shape ~= 3 then
    check.fail(
      "augment needs a network whose inputs are an image or a signal, such as {28, 28, 1}, not %s",
      table.concat(shape, " x ")
    )
  end
  if #state.output_shape > 1 or (state.outputs == state.inputs and not state.labels) then
    check.fail("augment would move the inputs but not the targets, which here have positions too")
  end
  local longest = math.max(shape[1], shape[#shape - 1])
  check.whole(0, longest - 1)(augment.shift or 0, "the shift")
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param given any
---@return nn.History
function fit.fit(net, x, y, given)
  local state = core.state(net)
  if check.is_dataset(y) or check.is_dataset(given) then
    check.fail(
      "fit trains on one data set. To watch the loss on another, write fit(train, {validation = test})"
    )
  end
  y, given = examples.arguments(x, y, given)
  local options = check.options(given, "fit", RULES, DEFAULTS)
  if core.counters(net).gradient_waits then
    check.fail("fit cannot run while gradients from backward wait: call net:update() first")
  end
  if options.epochs and options.steps then check.fail("give fit epochs or steps, not both") end
  if options.augment then check_augment(options.augment, state) end
  local train = examples.read(net, x, y, { strictness = "reachable", loss = options.loss })
  local is_open_ended = state.is_open_ended or state.scaling and not state.scaling.has_fixed_epochs
  if is_open_ended and not (options.epochs or options.steps) then
    choose_when_to_stop(options, train.rows - (train.data and train.data.gap or 0))
  end
  if options.checkpoint then core.check_writable(options.checkpoint.path) end
  local run = setmetatable(
    { net = net, options = options, history = history_of(options), improved_at = 0, lowest = {} },
    epochs.Run
  )
  if options.validation then
    train, run.validation = require("nnlua.train.validation")(net, train, options)
  end
  run.train = train
  local weights = options.class_weight
    and require("nnlua.train.class_weight")(net, train, options.class_weight)
  if weights and options.holds_out_unasked then -- or the best epoch would be one that has yet to heed them
    run.validation_weights =
      require("nnlua.train.class_weight")(net, run.validation, options.class_weight)
  end
  local unfinished = state.unfinished and require("nnlua.train.checkpoint").unfinished(run)
  plan_length(run, unfinished)

  -- Every check has passed, so the network may now change.
  if options.loss then
    states.set_loss(net, train.net ~= net and core.state(train.net).loss or options.loss)
  end
  if options.optimizer then optimizers.attach(net, options.optimizer) end
  optimizers.seal(given and given.optimizer)
  labels.adopt(net, train.labels)
  if train.data then
    state.vocabulary, state.series =
      state.vocabulary or train.data.vocabulary, train.data.series or state.series
  end
  run.trainer = core.trainer(net, train.x, train.y, {
    batch = options.batch,
    shuffle = options.shuffle,
    clip = options.clip,
    scale = train.scale,
    weights = weights,
    last_step = run.last_step,
    shift = options.augment and options.augment.shift,
    flip = options.augment and options.augment.flip,
  })
  run.checkpoint = options.checkpoint and require("nnlua.train.checkpoint").new(run)
  state.unfinished = nil
  if unfinished then resume(run, unfinished) end
  if require("nnlua.support.progress_bar").is_wanted(options.progress) then
    run.bar, run.on_poll = require("nnlua.train.status")(run, math.ceil(train.rows / options.batch))
  end
  epochs.run(run)
  if run.checkpoint then run.checkpoint:write(true) end
  check_schedule_was_not_spent(run)
  run.history.still_falling = epochs.was_still_falling(run.history) or nil
  return run.history
end

return fit
