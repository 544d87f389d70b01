-- What one call of fit returns.

local History = { __name = "history" }

local REASONS = {
  epochs = "all epochs are done",
  steps = "all steps are done",
  patience = "patience ran out",
  target_loss = "the target loss was reached",
  on_epoch = "on_epoch asked for it",
}

---@param history nn.History
---@return string
function History.__tostring(history)
  local text = require "nnlua.support.text"
  local columns = { "loss" }
  columns[#columns + 1] = history.val_loss and "val_loss"
  columns[#columns + 1] = history.lr and "lr"
  local rows, epochs = { { "epoch", table.unpack(columns) } }, #history.loss
  local shown = math.min(epochs, 11)
  for line = 0, shown - 1 do
    local epoch = math.max(epochs > shown and epochs * line // (shown - 1) or line + 1, 1)
    local row = { tostring(epoch) }
    for place, column in ipairs(columns) do
      row[place + 1] = text.number(history[column][epoch])
    end
    if row[1] ~= rows[#rows][1] then rows[#rows + 1] = row end
  end
  local lines = text.columns(rows)
  if history.stopped then lines[#lines + 1] = "stopped: " .. REASONS[history.stopped] end
  if history.still_falling then
    lines[#lines + 1] = "the loss was still falling: train for longer"
  end
  if history.best_epoch then lines[#lines + 1] = "best epoch: " .. history.best_epoch end
  return table.concat(lines, "\n")
end

---@param options table of fit
---@return nn.History
return function(options)
  return setmetatable(
    { loss = {}, val_loss = options.validation and {} or nil, lr = options.schedule and {} },
    History
  )
end
