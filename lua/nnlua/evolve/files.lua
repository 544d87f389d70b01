-- search:save, and nn.load of what it wrote. docs/files.md describes the format.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local evolution = require "nnlua.evolve"
local json = require "nnlua.support.json"
local judges = require "nnlua.evolve.judge"
local safetensors = require "nnlua.files.safetensors"
local tables = require "nnlua.support.tables"

local files = {}

local VERSION = 1

---Moves the tensors and networks out of a table. A tensor leaves its name, and a network its number.
---@param value any
---@param path string
---@param tensors nn.NamedTensor[]
---@param dumps string[]
---@return any
local function described(value, path, tensors, dumps)
  if core.is_tensor(value) then
    tensors[#tensors + 1] = { name = path, tensor = value }
    return path
  elseif type(value) == "userdata" then
    dumps[#dumps + 1] = ("<s8"):pack(value:dump())
    return #dumps
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for _, key in ipairs(tables.sorted_keys(value)) do
    copy[key] = described(value[key], path == "" and key or path .. "." .. key, tensors, dumps)
  end
  return copy
end

---@param search nn.Breeder
---@param path string
function files.save(search, path)
  local method, history, tensors, dumps = evolution.method(search.method), {}, {}, {}
  for name, list in pairs(search.history) do
    history[name] = type(list) ~= "table" and list or list[1] and core.tensor(list) or nil
  end
  local brood = method.pack and method.pack(search.brood) or search.brood
  local whole =
    described(tables.merged(search, { history = history, brood = brood }), "", tensors, dumps)
  tensors[#tensors + 1] = { name = "networks", bytes = table.concat(dumps) }
  local metadata =
    { nnlua_search_format = tostring(VERSION), nnlua_search = json.encode(json.pack(whole)) }
  core.write_file(path, safetensors.pieces(tensors, metadata))
end

---Rules that fetch what a description refers to.
---@class nn.SearchRules
---@field network nn.Rule
---@field tensor fun(rows: integer|false, columns: integer): nn.Rule false is for any number

---@param archive nn.Archive
---@param options? table of nn.load
---@return nn.Network[]
local function networks_in(archive, options)
  local entry = archive.entries.networks or archive:fail("it is inconsistent: it has no networks")
  local bytes, networks, at = archive:bytes(entry), {}, 1
  while at <= #bytes do
    local length = #bytes - at >= 8 and ("<i8"):unpack(bytes, at) or -1
    if length < 0 or length > #bytes - at - 7 then
      archive:fail("it is inconsistent: a network is cut short")
    end
    local part = safetensors.from_bytes(bytes:sub(at + 8, at + 7 + length), archive.name)
    networks[#networks + 1], at =
      require("nnlua.files.load").network(part, options), at + 8 + length
  end
  return networks
end

---@param archive nn.Archive
---@param networks nn.Network[]
---@return nn.SearchRules
local function rules_for(archive, networks)
  local rules = {}
  function rules.network(number, name) return networks[check.whole(1, #networks)(number, name)] end
  function rules.tensor(rows, columns)
    return function(key, name)
      local entry = archive.entries[key] or check.fail("the tensor of %s is missing", name)
      local shape = entry.shape
      if
        entry.dtype ~= "F64"
        or #shape ~= 2
        or shape[1] ~= (rows or shape[1])
        or shape[2] ~= columns
      then
        check.fail('tensor "%s" does not fit the search', key)
      end
      return archive:read(entry)
    end
  end
  return rules
end

local count = check.whole(0, 1 << 53)
local score = check.rule(
  "a number",
  function(value) return type(value) == "number" and value == value end
)

---@param stored any
---@param rules nn.SearchRules
---@return nn.Judge
local function judge_of(stored, rules)
  local judge = check.record {
    contenders = check.list_of(check.record {
      net = rules.network,
      first = score,
      mean = check.finite,
      variance = check.not_negative,
      repeats = count,
      repeated = score,
    }),
    trials = check.list_of(check.record { net = rules.network, contender = check.any }),
    noise = check.not_negative,
    usual = check.finite,
    repeats = count,
    mean = check.finite,
    variance = check.not_negative,
  }(stored, "its judge")
  for _, trial in ipairs(judge.trials) do
    trial.contender = check.whole(1, #judge.contenders)(trial.contender, "a trial's contender")
  end
  return judges.new(judge)
end

---@param stored any
---@param rules nn.SearchRules
---@param generations integer
---@return nn.SearchHistory
local function history_of(stored, rules, generations)
  local function list(key, name) return rules.tensor(1, generations)(key, name):totable()[1] end
  local lists = generations > 0 and { best = list, highest = list, mean = list } or {}
  local history = check.record(
    tables.merged(lists, { evaluations = count }),
    { sigma = list, species = list }
  )(stored, "its history")
  history.species = history.species
    and tables.map(history.species, function(number) return count(number, "a count of species") end)
  return tables.merged({ best = {}, highest = {}, mean = {} }, history)
end

---@param archive nn.Archive
---@param options? table
---@return nn.Breeder
function files.load(archive, options)
  local version = archive.metadata.nnlua_search_format
  if version ~= tostring(VERSION) then
    archive:fail(
      "it comes from a newer nnlua: its format is version %s, and this one reads %d",
      core.describe(version),
      VERSION
    )
  end
  local stored = json.decode(archive.metadata.nnlua_search)
    or archive:fail("it is inconsistent: its description cannot be read")
  local rules = rules_for(archive, networks_in(archive, options))
  local _ <close> = check.within(("cannot load %s: it is inconsistent: "):format(archive.name))
  local search = check.record({
    method = evolution.check_method,
    members = check.list_of(rules.network),
    generation = count,
    generator = check.integer,
    brood = check.table,
    judge = check.table,
    history = check.table,
  }, { asked = check.boolean })(json.unpack(stored), "the search")
  search.judge, search.history =
    judge_of(search.judge, rules), history_of(search.history, rules, search.generation)
  if not search.members[2] then check.fail("it has fewer than two networks") end
  search.brood = evolution.method(search.method).restore(search.brood, rules, search.members)
  return evolution.new(search)
end

return files
