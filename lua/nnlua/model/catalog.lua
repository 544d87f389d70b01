-- The built-in activations, losses and optimizers by name, and the checks on a user's own.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

---@class nn.CatalogRow
---@field name string
---@field id? integer absent for a user's own
---@field call? function
---@field init? string the initialiser that suits an activation
---@field f? function a user's own, on values
---@field program? nn.Program such a loss, once it is recorded
---@field [integer] function a user's own value and derivative

local catalog = {
  names = {}, ---@type table<string, string[]>
  rows = {}, ---@type table<string, table<string, nn.CatalogRow>>
}

local lists = { core.catalog() }
for number, kind in ipairs { "activation", "loss", "optimizer" } do
  catalog.names[kind], catalog.rows[kind] = {}, {}
  for place, row in ipairs(lists[number]) do
    catalog.names[kind][place], catalog.rows[kind][row.name] = row.name, row
  end
end

---@param kind "activation"|"loss"
---@return table<string, function>
function catalog.callables(kind)
  local callables = {}
  for name, row in pairs(catalog.rows[kind]) do
    callables[name] = row.call
  end
  return setmetatable(callables, {
    __index = function(_, name) check.unknown(kind, name, catalog.names[kind]) end,
  })
end

---@param kind "activation"|"loss"
---@param main string the name of a user's function for the value
---@return fun(given: any): nn.CatalogRow
local function finder(kind, main)
  local rules = { [main] = check.callable, derivative = check.callable, name = check.string }
  return function(given)
    if type(given) == "table" then
      local own = check.options(given, "your " .. kind, rules, { name = "custom" })
      if not (own[main] and own.derivative) then
        check.fail("your own %s needs two functions: {%s = ..., derivative = ...}", kind, main)
      end
      return { own[main], own.derivative, name = own.name, init = "glorot" }
    end
    for name, row in pairs(catalog.rows[kind]) do
      if given == name or given == row.call then return row end
    end
    if type(given) == "function" then return { f = given, name = "custom", init = "glorot" } end
    return check.unknown(kind, given, catalog.names[kind])
  end
end

catalog.activation = finder("activation", "forward")
catalog.loss = finder("loss", "value")

---@param activation nn.CatalogRow
---@param units integer
function catalog.check_softmax(activation, units)
  if activation == catalog.rows.activation.softmax and units == 1 then
    check.fail('a softmax with one unit always gives 1: use "sigmoid", or one unit for each class')
  end
end

---@param f function
---@return boolean
function catalog.is_built_in(f)
  for _, row in ipairs(lists[1]) do
    if f == row.call then return true end
  end
  return false
end

---@param loss? nn.CatalogRow
---@return boolean
function catalog.is_recorded(loss) return loss ~= nil and (loss.f or loss.program) ~= nil end

---A loss as the core takes it. Nil stands for the network's own.
---@param loss? nn.CatalogRow
---@return integer|nn.CatalogRow|nil
function catalog.loss_code(loss) return loss and (loss.id or loss) end

return catalog
