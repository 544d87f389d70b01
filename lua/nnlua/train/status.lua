-- The progress bar of fit.

local core = require "nnlua.core"
local progress = require "nnlua.support.progress_bar"
local text = require "nnlua.support.text"

---@param run nn.Run
---@param batches integer in an epoch
---@return nn.ProgressBar
---@return function refresh
return function(run, batches)
  local bar, history, epochs = progress.bar(), run.history, run.epochs
  local first_step = core.counters(run.net).steps - #history.loss * batches -- a resumed run has had some
  return bar,
    function()
      local steps = core.counters(run.net).steps
      local done = #history.loss
      if not bar:is_due() then return end
      local within = math.min(math.max((steps - first_step) / batches - done, 0), 1)
      local facts = {}
      for _, column in ipairs { "loss", "val_loss" } do
        local values = history[column]
        facts[#facts + 1] = values
            and values[1]
            and column .. " " .. text.number(values[#values], 3)
          or nil
      end
      facts[#facts + 1] = "lr " .. text.number(run.rate, 2)
      local all_steps = run.options.steps
      if all_steps and run.last_step then
        local taken = all_steps - (run.last_step - steps)
        bar:draw(("step %d/%d"):format(taken, all_steps), taken / all_steps, facts)
      elseif run.options.is_open_ended then
        bar:draw(("epoch %d, until it stops improving"):format(done + 1), nil, facts)
      else
        bar:draw(
          ("epoch %d/%d"):format(math.min(done + 1, epochs), epochs),
          (done + within) / epochs,
          facts
        )
      end
    end
end
