-- Which module of a state dict is which of a network's. The file keeps no order, so it is never
-- guessed: shapes and names must settle it, or the user.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local orders = {}

---Whether the first difference between two names is in a number.
---@param a string
---@param b string
---@return boolean
local function differ_by_number(a, b)
  local next_of_b = b:gmatch("(%D*)(%d*)")
  for words, digits in a:gmatch("(%D*)(%d*)") do
    local other_words, other_digits = next_of_b()
    if words ~= other_words then return false end
    if digits ~= other_digits then return digits ~= "" and other_digits ~= "" end
  end
  return false
end

---@param a string
---@param b string
---@return integer how many of the modules that hold them are the same
local function common_depth(a, b)
  local next_of_b, depth = b:gmatch("[^.]*%."), 0
  for part in a:gmatch("[^.]*%.") do
    if part ~= next_of_b() then break end
    depth = depth + 1
  end
  return depth
end

---As "bn1" follows "conv1", or "4" follows "3".
---@param prefix string
---@param previous string
---@return boolean
local function goes_with(prefix, previous)
  local parent, word, number = prefix:match("^(.-)([^.%d]*)(%d*)%.$")
  local its_parent, _, its_number = previous:match("^(.-)([^.%d]*)(%d*)%.$")
  return parent == its_parent
    and (number == its_number or word == "" and tonumber(its_number) == (tonumber(number) or 0) - 1)
end

---How well a name suits a place. A batch norm goes with the module before it, a layer norm with the
---one after it, and any other has a bias if ours has.
---@param archive nn.Archive
---@param prefix string
---@param modules nn.Module[]
---@param order string[] so far
---@param number integer
---@return integer
local function suitability(archive, prefix, modules, order, number)
  local module = modules[number]
  if module.op == "batch_norm" then
    return order[number - 1] and goes_with(prefix, order[number - 1]) and 1 or 0
  end
  if module.kind == "normalisation" then
    return order[number + 1] and common_depth(prefix, order[number + 1]) or 0
  end
  local has_bias = module[#module].suffix:find("^bias") ~= nil
  return has_bias == (archive.entries[prefix .. "bias"] ~= nil) and 1 or 0
end

---The places of the prefixes that can come next. With `by_name`, numbered names must come in their
---order, and only the most suitable count.
---@param archive nn.Archive
---@param remaining string[]
---@param module nn.Module
---@param rate? fun(prefix: string): integer if it goes by name
---@return integer[]
---@return boolean any_fits
local function choices_for(archive, remaining, module, rate)
  local choices, best, any_fits = {}, 0, false
  for place, prefix in ipairs(remaining) do
    local fits = shapes.equal(archive.entries[prefix .. "weight"].shape, module[1].shape)
    any_fits = any_fits or fits
    for earlier = 1, rate and fits and place - 1 or 0 do
      fits = fits and not differ_by_number(remaining[earlier], prefix)
    end
    local rating = fits and (rate and rate(prefix) or 0) or -1
    if rating > best then
      choices, best = {}, rating
    end
    choices[#choices + 1] = rating == best and place or nil
  end
  return choices, any_fits
end

---Places the normalisations, or else the rest.
---@param archive nn.Archive
---@param prefixes string[]
---@param modules nn.Module[]
---@param order string[]
---@param how {of_norms: boolean, by_name: boolean}
---@return boolean is_settled
local function place_some(archive, prefixes, modules, order, how)
  local remaining = {}
  for _, prefix in ipairs(prefixes) do
    remaining[#remaining + 1] = (#archive.entries[prefix .. "weight"].shape == 1) == how.of_norms
        and prefix
      or nil
  end
  for number, module in ipairs(modules) do
    if (module.kind == "normalisation") == how.of_norms then
      local function rate(prefix) return suitability(archive, prefix, modules, order, number) end
      local choices, any_fits = choices_for(archive, remaining, module, how.by_name and rate or nil)
      if any_fits and #choices ~= 1 then return false end
      order[number] = table.remove(remaining, choices[1] or 1) -- reading will name one that does not fit
    end
  end
  return true
end

---The shapes settle the order if they all differ. Otherwise the names must help.
---@param archive nn.Archive
---@param prefixes string[]
---@param modules nn.Module[]
---@return string[]
function orders.find(archive, prefixes, modules)
  local order = {}
  for _, of_norms in ipairs { false, true } do
    local function place(by_name)
      return place_some(
        archive,
        prefixes,
        modules,
        order,
        { of_norms = of_norms, by_name = by_name }
      )
    end
    if not (place(false) or place(true)) then
      archive:fail(
        'neither names nor shapes tell the order of its layers (%s): list them, as in {layers = {"input", "output"}}',
        text.list(prefixes):gsub("%.%f[,\0]", "")
      )
    end
  end
  return order
end

---A name also stands for the modules inside it, as a recurrence does for its layers.
---@param archive nn.Archive
---@param prefixes string[]
---@param names any[]
---@return string[]
function orders.listed(archive, prefixes, names)
  local order, unlisted = {}, require("nnlua.model.labels").numbers(prefixes)
  for _, name in ipairs(names) do
    local start, before = check.string(name, "a layer's name") .. ".", #order
    for _, prefix in ipairs(prefixes) do
      if prefix:sub(1, #start) == start then
        if not unlisted[prefix] then archive:fail("layers lists %s twice", core.describe(name)) end
        order[#order + 1], unlisted[prefix] = prefix, nil
      end
    end
    if #order == before then
      archive:fail("it has no tensor %s", core.describe(start .. "weight"))
    end
  end
  if next(unlisted) then archive:fail("layers leaves out %s", text.list(tables.names(unlisted))) end
  return order
end

return orders
