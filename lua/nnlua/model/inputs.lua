-- Reads the inputs that the core cannot take as they are: records, data sets, and lists with other
-- spellings or with gaps.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"

local row_reader = assert(
  load(require "nnlua.model.row_source" .. "return row_reader", debug.getinfo(1, "S").source)
)()

---@param scaling nn.Scaling
---@return fun(name: any): integer? its place, or 0 for a name that the network knows and does not use
local function finder_for(scaling)
  local known = {}
  for place, input in ipairs(scaling.inputs) do
    known[place] = { name = input.name, place = place }
  end
  for _, names in ipairs { scaling.targets, scaling.ignored } do
    for _, name in ipairs(names) do
      known[#known + 1] = { name = name, place = 0 }
    end
  end
  local find = columns.finder(known)
  return function(name)
    local field = find(name)
    return field and field.place
  end
end

---@param scaling nn.Scaling
---@return table
local function host_for(scaling)
  local host =
    { canonical = labels.canonical, date = core.parse_date, place_of = finder_for(scaling) }
  function host.fail(message) check.fail("%s", message) end

  function host.number(word, input)
    local number = core.parse_number(word, ".")
    local with_comma = input and scaling.decimal and core.parse_number(word, ",")
    if number and with_comma and number ~= with_comma then
      check.fail(
        'the field "%s" is "%s", which could have a decimal mark or grouped thousands: give it as a number',
        input.name,
        word
      )
    end
    return number or with_comma or nil
  end

  function host.refuse_value(input, value)
    local kind = input.kind:match("^%a+")
    check.fail('the field "%s" must be a %s, not %s', input.name, kind, core.describe(value))
  end

  function host.refuse_field(name)
    local names = columns.names(scaling.inputs)
    if name ~= nil then check.unknown("field", name, names) end
    check.fail("the record has none of the fields: %s", table.concat(names, ", "))
  end
  return host
end

local readers = setmetatable({}, { __mode = "k" })

---@param net nn.Network
---@param x table
---@return nn.Rows
---@return "flat"|"nested"|"tensor" form of the result that suits them
return function(net, x)
  local state = core.state(net)
  local scaling = state.scaling
  if check.is_dataset(x) then return require("nnlua.data.tensors").inputs(x, state), "tensor" end
  if next(x) == nil then return x, "flat" end
  if state.ports then return core.row_by_name(net, x), "flat" end
  if not scaling and rawget(x, 1) ~= nil then
    return require("nnlua.model.padding").inputs(state, x)
  end
  if not scaling then
    return check.fail(
      "this network has no column names: give it a list of numbers, or use nn.network_for"
    ),
      "flat"
  end
  readers[scaling] = readers[scaling] or row_reader(scaling, host_for(scaling))
  local read, numbers = readers[scaling], {}
  if type(rawget(x, 1)) ~= "table" then
    read(x, numbers, 0)
    return core.tensor(numbers), "flat"
  end
  local _ <close> = check.within("")
  for number = 1, rawlen(x) do
    core.set_context("row " .. number .. ": ")
    read(check.table(rawget(x, number), "it"), numbers, #numbers)
  end
  return core.slice(core.tensor(numbers), 1, rawlen(x), scaling.columns), "nested"
end
