-- Checks on options and names, with errors that say what would be right.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local check = {}

---A rule raises an error unless the value is right, and returns the value to use.
---@alias nn.Rule fun(value: any, name: string): any

---Raises an error at the user's line.
---@param format string
---@param ... any
---@return any never
function check.fail(format, ...) return core.fail(format:format(...)) end

---Edits from one word to another; swapping two neighbours is one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local before, above = {}, {}
  for j = 0, #b do
    above[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] =
        math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], before[j - 2] + 1)
      end
    end
    before, above = above, row
  end
  return above[#b]
end

-- What other libraries call the same thing.
local SYNONYMS = {
  learning_rate = "lr",
  rate = "lr",
  epsilon = "eps",
  identity = "linear",
  logistic = "sigmoid",
  swish = "silu",
  xavier = "glorot",
  kaiming = "he",
  cross_entropy = "categorical_cross_entropy",
  verbose = "progress",
}

---@param word any
---@param names string[]
---@return string? nearest
---@return integer edits
function check.nearest(word, names)
  if type(word) ~= "string" or #word > 100 then return nil, 0 end
  word = word:lower()
  local best, fewest = nil, math.maxinteger
  for _, name in ipairs(names) do
    local lower = name:lower():sub(1, 100)
    local edits = SYNONYMS[word] == name and 0 or distance(word, lower)
    local extends = math.min(#word, #name) >= 3
      and (word:find(lower, 1, true) == 1 or lower:find(word, 1, true) == 1)
    if extends then edits = math.min(edits, 2) end
    if edits < fewest then
      best, fewest = name, edits
    end
  end
  return fewest <= math.max(2, #word // 3) and best or nil, fewest
end

---@param kind string such as "activation"
---@param word any
---@param names string[]
---@return any never
function check.unknown(kind, word, names)
  local nearest = check.nearest(word, names)
  local offer = nearest and (' Did you mean "%s"?'):format(nearest) or ""
  local choices = table.concat(names, ", ", 1, math.min(#names, 50))
    .. (#names > 50 and ", ..." or "")
  return check.fail(
    "unknown %s: %s.%s The choices are: %s",
    kind,
    core.describe(word),
    offer,
    choices
  )
end

---Makes a misspelt field of a table an error. Other absent fields stay nil, so they can be tested.
---@generic T: table
---@param fields T
---@param owner string
---@return T
function check.guard(fields, owner)
  local harmless = {} -- looking for a near name is slow
  return setmetatable(fields, {
    __index = function(_, key)
      if type(key) ~= "string" or harmless[key] then return nil end
      local nearest, edits = check.nearest(key, tables.names(fields))
      if nearest and edits <= 1 and #key > 3 then
        check.fail('%s has no "%s". Did you mean "%s"?', owner, key, nearest)
      end
      harmless[key] = true
    end,
  })
end

---Makes a public function refuse arguments that it has no parameter for.
---@param name string as the manual has it, such as "net:fit"
---@param f function
---@return function
function check.strict(name, f)
  local facts = debug.getinfo(f, "u")
  local count, most = facts.nparams, facts.nparams - (name:find(":") and 1 or 0)
  if facts.isvararg then return f end
  return function(...)
    if select("#", ...) > count then core.check_arguments(name, most, ...) end
    return f(...)
  end
end

---The same for each method of a class.
---@param prefix string such as "data:"
---@param methods table<string, function>
function check.strict_methods(prefix, methods)
  for name, method in pairs(methods) do
    methods[name] = check.strict(prefix .. name, method)
  end
end

---Checks the object that a method is called on.
---@param metatable table
---@param description string
---@return fun(object: any): any
function check.instance(metatable, description)
  return function(object)
    if getmetatable(object) ~= metatable then
      check.fail("expected %s, not %s", description, core.describe(object))
    end
    return object
  end
end

---@param expectation string
---@param test fun(value: any): any
---@return nn.Rule
function check.rule(expectation, test)
  return function(value, name)
    if not test(value) then
      check.fail("%s must be %s, not %s", name, expectation, core.describe(value))
    end
    return value
  end
end

---@param type_name type
---@param expectation string
---@return nn.Rule
local function of_type(type_name, expectation)
  return check.rule(expectation, function(value) return type(value) == type_name end)
end

---@param expectation string
---@param test fun(value: number): boolean
---@return nn.Rule
function check.number(expectation, test)
  return check.rule(
    expectation,
    function(value) return type(value) == "number" and value - value == 0 and test(value) end
  )
end

---@param lowest integer
---@param highest? integer
---@return nn.Rule
function check.whole(lowest, highest)
  local range = highest and ("from %d to %d"):format(lowest, highest)
    or ("of at least %d"):format(lowest)
  local rule = check.number(
    "a whole number " .. range,
    function(value)
      return math.tointeger(value) ~= nil and value >= lowest and value <= (highest or value)
    end
  )
  return function(value, name) return math.tointeger(rule(value, name)) end
end

---@param names string[]
---@return nn.Rule
function check.one_of(names)
  return function(value, name)
    for _, choice in ipairs(names) do
      if value == choice then return value end
    end
    check.unknown(name, value, names)
  end
end

---@type nn.Rule
function check.any(value) return value end

check.boolean = of_type("boolean", "true or false")
check.string = of_type("string", "a string")
check.table = of_type("table", "a table")
check.callable = of_type("function", "a function")
check.finite = check.number("a finite number", function() return true end)
check.positive = check.number("a number above 0", function(value) return value > 0 end)
check.not_negative = check.number("a number of at least 0", function(value) return value >= 0 end)
check.below_one = check.number(
  "at least 0 and below 1",
  function(value) return value >= 0 and value < 1 end
)
check.probability = check.number(
  "from 0 to 1",
  function(value) return value >= 0 and value <= 1 end
)
check.fraction = check.number("between 0 and 1", function(value) return value > 0 and value < 1 end)

local is_whole = check.number("a whole number", math.tointeger)

---@type nn.Rule
function check.integer(value, name) return math.tointeger(is_whole(value, name)) end

---A list must have no gaps and no named entries, which `ipairs` would pass over.
---@param value any
---@param name string
---@param length? integer that it must have
---@return any[]
function check.list(value, name, length)
  local count = #check.table(value, name)
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > count then
      check.fail("%s must be a list, but it has the key %s", name, core.describe(key))
    end
  end
  for place = 1, count do
    if value[place] == nil then check.fail("entry %d of %s is nil", place, name) end
  end
  if length and count ~= length then
    check.fail("%s must have %d entries, not %d", name, length, count)
  end
  return value
end

---@param rule nn.Rule for each entry
---@return nn.Rule
function check.list_of(rule)
  return function(list, name)
    local checked, entry_name = {}, "an entry of " .. name
    for i = 1, #check.list(list, name) do
      checked[i] = rule(list[i], entry_name)
    end
    return checked
  end
end

---A table with fields of these kinds and no others.
---@param required table<string, nn.Rule>
---@param optional? table<string, nn.Rule>
---@return nn.Rule
function check.record(required, optional)
  local rules = tables.merged(required, optional)
  return function(value, name)
    local checked = check.options(check.table(value, name), name, rules)
    for field in pairs(required) do
      if checked[field] == nil then check.fail('%s lacks "%s"', name, field) end
    end
    return checked
  end
end

---Starts every message with some text, until the result is closed.
---@param context string
---@return any
function check.within(context)
  local before = core.set_context(context)
  return setmetatable({}, { __close = function() core.set_context(before) end })
end

---@param value any
---@return boolean
function check.is_dataset(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and metatable.__name == "data set"
end

---Checks each option by its rule, and fills in the defaults.
---@param given any
---@param owner string
---@param rules table<string, nn.Rule>
---@param defaults? table
---@param listed? integer how many entries without names the table may have
---@return table
function check.options(given, owner, rules, defaults, listed)
  local options = defaults and tables.merged(defaults) or {}
  if given == nil then return options end
  local class = getmetatable(given)
  local is_value = type(class) == "table" and class.record
  if type(given) ~= "table" or is_value or check.is_dataset(given) then
    check.fail("%s takes its options by name, in a table, not %s", owner, core.describe(given))
  end
  for name, value in next, given do
    if rules[name] then
      options[name] = rules[name](value, name)
    elseif not (math.type(name) == "integer" and name >= 1 and name <= (listed or 0)) then
      check.unknown("option of " .. owner, name, tables.names(rules))
    end
  end
  return options
end

return check
