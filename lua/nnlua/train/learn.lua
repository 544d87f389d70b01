-- nn.learn: trains a few networks, each checked on another part of the rows, and joins them in one.
-- docs/data.md describes the recipe.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local members = require "nnlua.train.member"
local progress = require "nnlua.support.progress_bar"
local seeds = require "nnlua.support.seeds"
local suited = require "nnlua.data.network_for"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local learn = {}

local MEMBERS, CHECKS, PATIENCE = 6, 32, 10 -- the last in checks
local MANY_ROWS = 30000 -- from here on, the members share one split and its memory
local LONGEST_STRETCH = 200 -- steps, so that Ctrl-C and the clock are heeded

local RULES = { seconds = check.positive, seed = check.integer, progress = check.boolean }

---@param net nn.Network
---@param all nn.Examples
---@param seed integer
---@return {train: nn.Examples, validation: nn.Examples}[]
local function splits_of(net, all, seed)
  local rows, splits = all.rows, {}
  local classes = all.classes and examples.classes(net, all)
  local order = core.fair_order(rows, seed, classes, all.classes and #all.classes)
  local held = math.max(math.min(rows, MANY_ROWS) // MEMBERS, 1)
  for member = 1, MEMBERS do
    local before = (rows - held) * (member - 1) // (MEMBERS - 1)
    splits[member] = rows > MANY_ROWS and splits[1]
      or {
        train = examples.take(all, order, (before + held) % rows + 1, rows - held),
        validation = examples.take(all, order, before + 1, held),
      }
  end
  return splits
end

---@param rows integer
---@return integer batch
---@return integer steps
local function length_for(rows)
  local batch = math.max(math.min(rows // 16, rows > MANY_ROWS and 256 or 128), 32)
  local epochs = 40 * math.min(math.sqrt(10000 / rows), 1)
  return batch, math.max(math.ceil(math.max(epochs, 2) * rows / batch), 800)
end

---A short warm-up, and then half a cosine.
---@param from number the share of the run that is done
---@param to number
---@param steps integer
---@param highest number
---@return nn.Tensor
local function rates_between(from, to, steps, highest)
  local rates = {}
  for step = 1, steps do
    local share = from + (to - from) * (step - 0.5) / steps
    rates[step] = highest * math.min(50 * share, 1) * (1 + math.cos(math.pi * share)) / 2
  end
  return core.tensor(rates)
end

---Where time is short, the rest of the schedule is pressed into the steps that will fit.
---@param team nn.Member[]
---@param steps integer
---@param rate number
---@param deadline number
---@param bar? nn.ProgressBar
---@return integer steps that were taken
---@return boolean was_hurried
local function train(team, steps, rate, deadline, bar)
  local trainers = tables.map(team, function(member) return member.trainer end)
  local began, taken, done, checks, improved_at, was_hurried = core.clock(), 0, 0, 0, 0, false
  while checks < CHECKS and checks - improved_at <= PATIENCE do
    local left, now = steps - taken, core.clock()
    local affordable = taken > 0 and 0.95 * (deadline - now) * taken / (now - began) or left
    if affordable < left then
      left, was_hurried = math.max(math.floor(affordable), 1), true
    end
    local per_step = (1 - done) / left
    local to_check = math.max(math.floor(((checks + 1) / CHECKS - done) / per_step + 0.5), 1)
    local count = math.min(to_check, left, LONGEST_STRETCH, taken + 2)
    core.train_together(trainers, rates_between(done, done + count * per_step, count, rate))
    core.run_hooks()
    taken, done = taken + count, done + count * per_step
    if count == to_check or count == left then
      checks = count == left and CHECKS or math.max(checks + 1, math.floor(done * CHECKS))
      for _, member in ipairs(team) do
        if member:review() then improved_at = checks end
      end
    end
    if bar and bar:is_due() then bar:draw("learning", done, {}) end
  end
  return taken, was_hurried
end

---Probabilities are averaged, and go back to sums for the network's own last activation.
---@param team nn.Member[]
---@param ends nn.Ends
---@param seed integer
---@return nn.Network
local function join(team, ends, seed)
  local function mean_of_members(x)
    local total = team[1]:best()(x)
    for place = 2, #team do
      total = total + team[place]:best()(x)
    end
    if ends.output == "linear" then return total / #team end
    local mean = (total / #team):clamp(1e-7, 1 - 1e-7)
    return (ends.output == "softmax" and mean or mean / (1 - mean)):log()
  end
  local spec = { ends.inputs, mean_of_members, output = ends.output, seed = seed }
  return suited.attach(require("nnlua.model.network").network(spec), ends)
end

---@param team nn.Member[]
---@param ends nn.Ends
---@return string
local function held_out_score(team, ends)
  local loss, spreads = 0, ends.scaling.spreads
  for _, member in ipairs(team) do
    loss = loss + member.lowest / #team
  end
  if not spreads or ends.outputs > 1 then return "loss " .. text.number(loss, 3) end
  return "RMSE " .. text.number(math.sqrt(loss) * spreads:get(1, 1), 3)
end

---@param data nn.Dataset
---@param given? table
---@return nn.Network
function learn.learn(data, given)
  local began, options = core.clock(), check.options(given, "nn.learn", RULES)
  local ends = suited.ends_for(data, true)
  local seed = options.seed or seeds.draw()
  local bar <close> = progress.is_wanted(options.progress) and progress.bar() or nil

  local team = {}
  for place = 1, MEMBERS do
    team[place] = members.new(ends, seed * MEMBERS + place)
  end
  local all = examples.read(team[1].net, data, nil, { strictness = "reachable" })
  if all.rows < 2 then check.fail("nn.learn needs at least 2 rows with a target") end
  local batch, steps = length_for(all.rows)
  for place, split in ipairs(splits_of(team[1].net, all, seed)) do
    team[place]:prepare(split.train, split.validation, batch)
  end
  local deadline = began + (options.seconds or math.huge)
  local taken, was_hurried = train(team, steps, members.rate_for(ends), deadline, bar)
  local net = join(team, ends, seed)

  if bar then bar:erase() end
  if options.progress or (options.progress == nil and not progress.is_muted) then
    io.stderr:write(
      ("nn.learn: the mean of %d networks %s, from %s of %d rows%s, in %s s. Each alone has %s on rows held out.\n"):format(
        MEMBERS,
        members.describe(ends),
        text.count(taken, "step"),
        math.min(batch, all.rows),
        was_hurried and " (fewer than it would like)" or "",
        text.number(core.clock() - began, 2),
        held_out_score(team, ends)
      )
    )
  end
  return net
end

return learn
