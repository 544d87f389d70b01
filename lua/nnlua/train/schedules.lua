-- A schedule is a function from the network's epoch or step, counting from 1, to a factor on the rate.

local check = require "nnlua.support.check"

local schedules = {}

---The last epoch of each schedule that stays at zero afterwards.
---@type table<nn.Schedule, integer>
local ends = setmetatable({}, { __mode = "k" })

---@type table<nn.Schedule, true>
local in_steps = setmetatable({}, { __mode = "k" })

---@param schedule nn.Schedule
---@return boolean
function schedules.counts_steps(schedule) return in_steps[schedule] == true end

---@param options table
---@return nn.Schedule
function schedules.step(options)
  local rules = { step_size = check.whole(1), gamma = check.positive }
  local settings = check.options(options, "nn.schedule.step", rules, { gamma = 0.1 })
  local step_size, gamma = rules.step_size(settings.step_size, "step_size"), settings.gamma
  return function(epoch) return gamma ^ ((epoch - 1) // step_size) end
end

---@param options table
---@return nn.Schedule
function schedules.cosine(options)
  local rules = {
    epochs = check.whole(1),
    steps = check.whole(1),
    warmup = check.whole(0),
    final = check.probability,
  }
  local settings = check.options(options, "nn.schedule.cosine", rules, { warmup = 0, final = 0 })
  if settings.epochs and settings.steps then
    check.fail("give a schedule epochs or steps, not both")
  end
  local epochs, final =
    rules.epochs(settings.epochs or settings.steps, "the schedule's epochs or steps"),
    settings.final
  local warmup = check.whole(0, epochs - 1)(settings.warmup, "warmup")
  local function schedule(epoch)
    if epoch <= warmup then return epoch / (warmup + 1) end
    local progress = math.min((epoch - 1 - warmup) / (epochs - warmup), 1)
    return final + (1 - final) * (1 + math.cos(math.pi * progress)) / 2
  end
  ends[schedule], in_steps[schedule] = final == 0 and epochs or nil, settings.steps and true
  return schedule
end

---@param trained integer the network's epochs before the call
---@param fault string
function schedules.fail_as_spent(trained, fault)
  check.fail(
    "%s: a schedule counts the network's epochs across calls, and it has had %d. To start one afresh, give schedule = function(epoch) return my_schedule(epoch - %d) end",
    fault,
    trained,
    trained
  )
end

---Refuses a schedule that is over, or that was plainly meant to start with this call.
---@param schedule nn.Schedule
---@param trained integer
---@param epochs integer of the call
function schedules.check_unspent(schedule, trained, epochs)
  local last = ends[schedule]
  if last and trained > 0 and epochs > 0 and (last <= trained or last == epochs) then
    if in_steps[schedule] then
      check.fail(
        "the schedule's rate is zero after step %d: it counts the optimizer's steps across calls, and there have been %d. Lengthen it, or start from net:reset()",
        last,
        trained
      )
    end
    schedules.fail_as_spent(trained, ("the schedule's rate is zero after epoch %d"):format(last))
  end
end

return schedules
