-- How a loss is written out, and the update that follows from it.

local catalog = require "nnlua.model.catalog"
local core = require "nnlua.core"
local optimizers = require "nnlua.train.optimizers"
local text = require "nnlua.support.text"

local losses = {}

---For one output p with target y.
---@class nn.LossText
---@field term fun(page: nn.Page, p: number, y: number): string
---@field slope fun(page: nn.Page, p: number, y: number): string, number

---@param page nn.Page
---@param p number
---@param y number
---@return string
local function miss(page, p, y) return page:number(p) .. " - " .. page:factor(y) end

---@type table<string, nn.LossText>
local BUILT_IN = {
  mse = {
    term = function(page, p, y) return ("(%s)²"):format(miss(page, p, y)) end,
    slope = function(page, p, y) return ("2×(%s)"):format(miss(page, p, y)), 2 * (p - y) end,
  },
  mae = {
    term = function(page, p, y) return ("|%s|"):format(miss(page, p, y)) end,
    slope = function(page, p, y)
      return ("sign(%s)"):format(miss(page, p, y)), p > y and 1 or p < y and -1 or 0
    end,
  },
  huber = {
    term = function(page, p, y)
      return (math.abs(p - y) < 1 and "(%s)²/2" or "(|%s| - 0.5)"):format(miss(page, p, y))
    end,
    slope = function(page, p, y)
      return ("clamp(%s, -1, 1)"):format(miss(page, p, y)), math.max(math.min(p - y, 1), -1)
    end,
  },
  binary_cross_entropy = {
    term = function(page, p, y)
      local yes, no = ("ln(%s)"):format(page:number(p)), ("ln(1 - %s)"):format(page:number(p))
      if y == 0 or y == 1 then return "-" .. (y == 1 and yes or no) end
      return ("-(%s×%s + %s×%s)"):format(page:number(y), yes, page:number(1 - y), no)
    end,
    slope = function(page, p, y)
      return ("(%s)/(%s)"):format(miss(page, p, y), page:product(p, 1 - p)),
        (p - y) / math.max(p * (1 - p), 1e-12)
    end,
  },
  categorical_cross_entropy = {
    term = function(page, p, y)
      return ("-%sln(%s)"):format(y == 1 and "" or page:number(y) .. "×", page:number(p))
    end,
    slope = function(page, p, y)
      return ("-%s/%s"):format(page:number(y), page:number(p)), -y / math.max(p, 1e-12)
    end,
  },
}

---@param loss nn.CatalogRow
---@return nn.LossText
function losses.text(loss)
  return loss.id and BUILT_IN[loss.name]
    or {
      term = function(page, p, y) return ("value(%s, %s)"):format(page:number(p), page:number(y)) end,
      slope = function(page, p, y)
        return ("derivative(%s, %s)"):format(page:number(p), page:number(y)), loss[2](p, y)
      end,
    }
end

---One target for each output, as the network sees it.
---@param state nn.State
---@param set nn.Examples
---@return number[]
function losses.targets(state, set)
  local given, targets, scaling = set.y:totable()[1], {}, state.scaling
  for column = 1, state.outputs do
    targets[column] = #given == state.outputs and given[column] or given[1] == column and 1 or 0
    if scaling and scaling.centers then
      targets[column] = (given[column] - scaling.centers:get(1, column))
        / scaling.spreads:get(1, column)
    end
  end
  return targets
end

---How many terms the loss averages.
---@param state nn.State
---@return integer
function losses.divisor(state)
  return state.loss == catalog.rows.loss.categorical_cross_entropy and 1 or state.outputs
end

---@param page nn.Page
---@param state nn.State
---@param outputs number[]
---@param targets number[]
---@param result number
function losses.write(page, state, outputs, targets, result)
  local loss, terms, divisor = state.loss, {}, losses.divisor(state)
  for column, p in ipairs(outputs) do
    local y = targets[column]
    if y ~= 0 or loss ~= catalog.rows.loss.categorical_cross_entropy then
      terms[#terms + 1] =
        { text = losses.text(loss).term(page, p, y), value = (loss.call or loss[1])(p, y) }
    end
  end
  local pieces, total = page:sum(terms, "term")
  if divisor > 1 then page.followed_by(page.bracketed(pieces), "/ " .. divisor) end
  if state.program.has_penalty then
    page.followed_by(pieces, ("+ [penalties: %s]"):format(page:number(result - total / divisor)))
  end
  page:heading(("Loss (%s), of each output against its target"):format(text.plain(loss.name)))
  page:flow("  loss = ", 9, page.followed_by(pieces, "= " .. page:number(result)))
end

---Calls `write_weights` with a function that gives the arithmetic for one parameter.
---@param page nn.Page
---@param net nn.Network
---@param pass {set: nn.Examples, gradient: nn.Tensor, loss: number}
---@param rate? number
---@param write_weights fun(step: fun(number: integer): string[])
function losses.write_update(page, net, pass, rate, write_weights)
  local optimizer, weights = core.state(net).optimizer, net:parameters()
  local is_plain = rate
    or optimizers.kind(optimizer) == "sgd" and optimizer.momentum + optimizer.weight_decay == 0
  rate = rate or optimizer.lr
  page:heading("UPDATE")
  page:say(
    ("Gradient descent turns each weight w into w - rate×gradient, here with a rate of %s.%s"):format(
      page:number(rate),
      is_plain and ""
        or (" The network's own %s would move them by other amounts."):format(
          optimizers.kind(optimizer)
        )
    )
  )
  for _, operation in ipairs(core.state(net).program.operations) do
    if operation.op == "dropout" or operation.op == "noise" then
      page:say("Dropout and noise are left out here, so a step of training would differ.")
      break
    end
  end
  local updated = weights - pass.gradient * rate
  write_weights(function(number)
    local change = page:product(rate, pass.gradient:get(1, number))
    return {
      page:number(weights:get(1, number)),
      "- " .. change,
      "= " .. page:number(updated:get(1, number)),
    }
  end)
  if (updated * 0):sum() ~= 0 then return end
  local loss = core.mean_loss(net:clone():set_parameters(updated), pass.set.x, pass.set.y)
  page:say(
    ("With every weight updated, this row's loss goes from %s to %s."):format(
      page:number(pass.loss),
      page:number(loss)
    )
  )
end

return losses
