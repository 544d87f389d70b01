-- A schedule is a function from the network's epoch, counting from 1, to a factor on the rate.

local check = require "nnlua.check"

local schedules = {}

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
  local rules = { epochs = check.whole(1), warmup = check.whole(0), final = check.probability }
  local settings = check.options(options, "nn.schedule.cosine", rules, { warmup = 0, final = 0 })
  local epochs, final = rules.epochs(settings.epochs, "the schedule's epochs"), settings.final
  local warmup = check.whole(0, epochs - 1)(settings.warmup, "warmup")
  return function(epoch)
    if epoch <= warmup then return epoch / (warmup + 1) end
    local progress = math.min((epoch - 1 - warmup) / (epochs - warmup), 1)
    return final + (1 - final) * (1 + math.cos(math.pi * progress)) / 2
  end
end

return schedules
