-- The built-in activations, losses and optimizers by name, and the checks on a user's own.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

---@class nn.CatalogRow
---@field name string
---@field id? integer absent for a user's own
---@field call? function
---@field init? string the initialiser that suits an activation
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
    if type(given) == "function" then
      check.fail(
        "your own %s is a table of two functions: {%s = ..., derivative = ...}",
        kind,
        main
      )
    end
    return check.unknown(kind, given, catalog.names[kind])
  end
end

catalog.activation = finder("activation", "forward")
catalog.loss = finder("loss", "value")

---A loss as the core takes it. Nil stands for the network's own.
---@param loss? nn.CatalogRow
---@return integer|nn.CatalogRow|nil
function catalog.loss_code(loss) return loss and (loss.id or loss) end

return catalog
