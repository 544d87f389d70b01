-- The `validation` option of fit.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"

---The order depends on the network's seed and on the data alone, so every call cuts the same rows.
---@param net nn.Network
---@param all nn.Examples
---@return nn.Tensor
local function fair_order(net, all)
  local seed = core.counters(net).seed
  local classes = all.classes and core.state(net).steps == 1 and examples.classes(net, all) or nil
  return core.fair_order(all.rows, seed, classes, math.max(core.state(net).outputs, 2))
end

---@param net nn.Network
---@param all nn.Examples
---@param options table of fit
---@return nn.Examples training
---@return nn.Examples validation
return function(net, all, options)
  local given = options.validation
  if type(given) == "number" then
    check.fraction(given, "validation")
    if all.rows < 2 then check.fail("a validation fraction needs at least 2 rows") end
    local gap = all.data and all.data.gap
    local rows = gap and require("nnlua.data.dataset").divisible(all.rows, gap) or all.rows
    local held = math.min(math.max(math.floor(rows * given + 0.5), 1), rows - 1)
    local order = options.shuffle and not gap and fair_order(net, all) or nil
    return examples.take(all, order, 1, rows - held),
      examples.take(all, order, all.rows - held + 1, held)
  end

  local x, y = given, nil
  if not check.is_dataset(given) then
    if type(given) ~= "table" or #given ~= 2 then
      check.fail(
        "validation must be a fraction, a data set or {x, y}, not %s",
        core.describe(given)
      )
    end
    x, y = table.unpack(check.list(given, "validation"))
  end
  local own, other = all.data and all.data.vocabulary, check.is_dataset(x) and x.vocabulary
  if own and other and not core.state(net).vocabulary then -- the network is about to adopt it
    x = require("nnlua.data.text").with_vocabulary(x, own)
  end
  local reading = { strictness = "reachable", loss = options.loss, labels = all.labels }
  local read, result = pcall(examples.read, net, x, y, reading)
  if not read then
    error(type(result) == "string" and result .. " (in the validation data)" or result, 0)
  end
  if
    select(2, result.y:shape()) ~= select(2, all.y:shape()) and not (result.classes and all.classes)
  then
    check.fail("the validation targets must be as wide as the training targets")
  end
  return all, result
end
