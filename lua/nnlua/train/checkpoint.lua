-- The `checkpoint` option of fit, and going on from such a file.
--
-- The model in the file is the one to use: the best, with patience, and never one that has run away.
-- Until the call ends, the file also has the rest of what it needs to go on.

local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local save = require "nnlua.files.save"
local tables = require "nnlua.support.tables"

local checkpoint = {}

local PROBE_ROWS = 512

---A call of fit, as far as it had got.
---@class nn.UnfinishedRun
---@field task string a fingerprint of its data and its loss
---@field epochs integer that it was asked for
---@field steps? integer that it was asked for instead
---@field last_step? integer of the network, at which those end
---@field history nn.History
---@field parameters nn.Tensor those being trained
---@field best? {loss: number, epoch: integer, parameters: nn.Tensor}
---@field model? integer a hash of the parameters that the file gave the network

---What the checkpoints of a network have scored, kept from one call to the next.
---@class nn.CheckpointScores
---@field task string
---@field model integer a hash of the parameters at the last save
---@field program nn.Program
---@field lowest number
---@field previous number
---@field good nn.Tensor the last parameters that came near the lowest

---@param run nn.Run
---@return string
local function task_of(run)
  if not run.task then
    local parts = { (run.options.loss or core.state(run.net).loss).name }
    for _, set in ipairs { run.train, run.validation } do
      parts[#parts + 1] = ("%x %x"):format(core.hash(set.x), core.hash(set.y))
    end
    run.task = ("%016x"):format(core.hash(table.concat(parts, " ")))
  end
  return run.task
end

---The run that the network was loaded with, if this call trains the same weights on the same data.
---@param run nn.Run
---@return nn.UnfinishedRun?
function checkpoint.unfinished(run)
  local found = core.state(run.net).unfinished
  local is_untouched = found and found.model == core.hash(run.net:parameters())
  return found and is_untouched and found.task == task_of(run) and found or nil
end

---@class nn.Checkpoint
---@field run nn.Run
---@field probe nn.Examples a sample of the training rows
---@field scores nn.CheckpointScores
---@field is_written? boolean
local Checkpoint = {}
Checkpoint.__index = Checkpoint

---@param net nn.Network
---@return number
function Checkpoint:score(net) return core.mean_loss(net, self.probe.x, self.probe.y) end

function Checkpoint:start_scores()
  local net = self.run.net
  local loss, parameters = self:score(net), net:parameters()
  self.scores = {
    task = task_of(self.run),
    model = core.hash(parameters),
    program = core.state(net).program,
    lowest = loss == loss and loss or math.huge,
    previous = loss,
    good = parameters,
  }
end

---@param loss number
---@param lowest number
---@return boolean
local function is_near(loss, lowest) return loss <= lowest + math.abs(lowest) end

---A loss also rises for good reasons, such as a new weight decay, but it does not then leap, or pass
---that of a network with no weights at all.
---@param model nn.Network
---@param may_recover boolean whether training goes on
---@return boolean
function Checkpoint:has_run_away(model, may_recover)
  local scores, loss = self.scores, self:score(model)
  local leaps = not is_near(loss, scores.previous)
  scores.previous = loss
  if is_near(loss, scores.lowest) then
    scores.lowest, scores.good = math.min(scores.lowest, loss), model:parameters()
    return false
  end
  local is_useful = loss <= self:score(require("nnlua.model.state").twin(model))
  return not is_useful or (leaps and may_recover)
end

---@param is_final boolean
function Checkpoint:write(is_final)
  local run, model = self.run, self.run.net:clone()
  if self.scores.program ~= core.state(model).program then self:start_scores() end
  local unfinished = {
    task = task_of(run),
    epochs = run.epochs,
    steps = run.options.steps,
    last_step = run.last_step,
    history = run.history,
    parameters = model:parameters(),
    best = run.best,
  }
  if run.best then model:set_parameters(run.best.parameters) end
  if self:has_run_away(model, not is_final) then model:set_parameters(self.scores.good) end
  save.checkpoint(model, run.options.checkpoint.path, not is_final and unfinished or nil)
  self.scores.model, self.is_written = core.hash(unfinished.parameters), true
  core.state(run.net).checkpoint_scores = self.scores
end

---@param run nn.Run
---@return nn.Checkpoint
function checkpoint.new(run)
  local rows, state = run.train.rows, core.state(run.net)
  local order = rows > PROBE_ROWS and core.fair_order(rows, 0) or nil
  local self = setmetatable(
    { run = run, probe = examples.take(run.train, order, 1, math.min(rows, PROBE_ROWS)) },
    Checkpoint
  )
  self:start_scores()
  local earlier = state.checkpoint_scores
  if earlier and earlier.task == self.scores.task and earlier.model == self.scores.model then
    self.scores = tables.merged(earlier)
  end
  return self
end

return checkpoint
