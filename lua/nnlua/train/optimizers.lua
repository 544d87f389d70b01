-- Optimizers are settings only, with PyTorch's names and defaults. The network keeps the moments.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local optimizers = {}

local DEFAULTS = {
  sgd = { lr = 1e-3, momentum = 0, dampening = 0, nesterov = false, weight_decay = 0 },
  rmsprop = {
    lr = 1e-2,
    alpha = 0.99,
    eps = 1e-8,
    momentum = 0,
    centered = false,
    weight_decay = 0,
  },
  adam = { lr = 1e-3, betas = { 0.9, 0.999 }, eps = 1e-8, amsgrad = false, weight_decay = 0 },
  adamw = { lr = 1e-3, betas = { 0.9, 0.999 }, eps = 1e-8, amsgrad = false, weight_decay = 1e-2 },
}

---@type table<string, nn.Rule>
local RULES = {
  lr = check.not_negative,
  weight_decay = check.not_negative,
  momentum = check.not_negative,
  dampening = check.probability,
  alpha = check.below_one,
  eps = check.number("a number of at least 1e-30", function(eps) return eps >= 1e-30 end),
  nesterov = check.boolean,
  centered = check.boolean,
  amsgrad = check.boolean,
  betas = function(betas)
    check.list(betas, "betas", 2)
    return { check.below_one(betas[1], "betas[1]"), check.below_one(betas[2], "betas[2]") }
  end,
}

---@param value any
---@return string
local function written(value)
  return type(value) == "table" and ("{%s, %s}"):format(text.of(value[1]), text.of(value[2]))
    or text.of(value)
end

---The rate, and whatever differs from the defaults.
---@param settings table
---@return string
local function describe(settings)
  local kind, parts = getmetatable(settings).kind, { "lr = " .. written(settings.lr) }
  for _, name in ipairs(tables.names(settings)) do
    if name ~= "lr" and written(settings[name]) ~= written(DEFAULTS[kind][name]) then
      parts[#parts + 1] = name .. " = " .. written(settings[name])
    end
  end
  return ("nn.%s{%s}"):format(kind, table.concat(parts, ", "))
end

for _, kind in ipairs(catalog.names.optimizer) do
  local metatable = { __name = "optimizer", __tostring = describe, kind = kind }
  local rules = {}
  for name in pairs(DEFAULTS[kind]) do
    rules[name] = RULES[name]
  end
  optimizers[kind] = function(options)
    local settings = check.options(options, "nn." .. kind, rules, DEFAULTS[kind])
    settings.betas = settings.betas and { table.unpack(settings.betas) }
    if settings.nesterov and (settings.momentum == 0 or settings.dampening ~= 0) then
      check.fail("nesterov needs a momentum above 0, and no dampening")
    end
    return setmetatable(settings, metatable)
  end
end

local check_kind = check.one_of(catalog.names.optimizer)

---@param optimizer nn.Optimizer
---@return string
function optimizers.kind(optimizer) return getmetatable(optimizer).kind end

---Takes an optimizer or its name, and gives a checked copy that later edits cannot reach.
---@param given any
---@return table
function optimizers.check(given)
  if type(given) == "string" then return optimizers[check_kind(given, "optimizer")]() end
  local metatable = getmetatable(given)
  if type(metatable) ~= "table" or metatable.__tostring ~= describe then
    check.fail("optimizer must be one such as nn.adam{lr = 0.01}, not %s", core.describe(given))
  end
  return optimizers[metatable.kind](metatable.sealed or given)
end

local function refuse_write()
  check.fail(
    "a network has copied this optimizer, and would not see a change. Make a new one, as in net:set_optimizer(nn.adam{lr = 0.01})"
  )
end

---Makes a write to an optimizer an error, once a network has taken its settings.
---@param given any the optimizer as the user gave it, or its name, or nil
function optimizers.seal(given)
  if type(given) ~= "table" or (getmetatable(given) or {}).sealed then return end
  local old = getmetatable(given)
  local fields = setmetatable(tables.merged(given), old)
  for key, value in pairs(fields) do
    if type(value) == "table" then
      fields[key] = { table.unpack(value) }
      optimizers.seal(fields[key])
    end
    given[key] = nil
  end
  setmetatable(
    given,
    tables.merged(old or {}, {
      sealed = fields,
      __index = fields,
      __newindex = refuse_write,
      __len = function() return #fields end,
      __pairs = function() return next, fields end,
    })
  )
end

---@param net nn.Network
---@param optimizer nn.Optimizer from `optimizers.check`
function optimizers.attach(net, optimizer)
  core.set_optimizer(net, catalog.rows.optimizer[optimizers.kind(optimizer)].id, optimizer)
  core.state(net).optimizer = optimizer
end

---@param net nn.Network
---@param given nn.Optimizer|string
---@return nn.Network
function optimizers.set_optimizer(net, given)
  optimizers.attach(net, optimizers.check(given))
  optimizers.seal(given)
  return net
end

return optimizers
