-- net:load_weights: the state dict of a PyTorch model.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local modules_of = require "nnlua.files.modules"
local orders = require "nnlua.files.orders"
local safetensors = require "nnlua.files.safetensors"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local state_dict = {}

local OUR_GROUPS = { optimizer = true, scaling = true, run = true } -- of tensors that are no layers

local KINDS = { "normalisation", "linear", "convolution", "convolution" } -- by the weight's rank
local SUFFIXES = {
  weight = true,
  bias = true,
  weight_hh = true,
  bias_hh = true,
  running_mean = true,
  running_var = true,
  num_batches_tracked = true,
}

---Each layer and direction of a recurrence becomes a module of its own, as does attention's projection.
---@param archive nn.Archive
local function rename_parts(archive)
  local renamed = {}
  for key, entry in pairs(archive.entries) do
    local name = key
    local prefix, kind, side, layer, way = name:match("^(.-)(%a+)_([ih])h_l(%d+)([_%a]*)$")
    if prefix then
      name = ("%s%s.%s.%s"):format(
        prefix,
        layer,
        way == "" and 0 or way == "_reverse" and 1 or way,
        side == "h" and kind .. "_hh" or kind
      )
    end
    renamed[name:gsub("in_proj_(%a+)$", "in_proj.%1")] = entry
  end
  archive.entries = renamed
end

---The prefixes of the modules, with "10" after "2". Any other tensor would be lost.
---@param archive nn.Archive
---@param modules nn.Module[]
---@return string[]
local function module_prefixes(archive, modules)
  local prefixes, keys, wanted, found = {}, {}, {}, {}
  for _, module in ipairs(modules) do
    wanted[module.kind] = (wanted[module.kind] or 0) + 1
  end
  for _, name in ipairs(tables.names(archive.entries)) do
    local prefix, suffix = name:match("^(.-)([^.]*)$")
    local weights = SUFFIXES[suffix] and archive.entries[prefix .. "weight"]
    local kind = weights
      and (archive.entries[prefix .. "weight_hh"] and "recurrent" or KINDS[#weights.shape])
    local is_ours = archive.metadata.nnlua_format and OUR_GROUPS[name:match("^(%a+)%.")]
    if not (is_ours or wanted[kind]) then
      archive:fail(
        "the network has no layer with a place for tensor %s%s",
        core.describe(name),
        archive.metadata.nnlua_format and ": open it with nn.load" or ""
      )
    elseif suffix == "weight" and not is_ours then
      prefixes[#prefixes + 1], found[kind] = prefix, (found[kind] or 0) + 1
      keys[prefix] = prefix:gsub(
        "%d+",
        function(digits) return ("0"):rep(20 - #digits) .. digits end
      )
    end
  end
  for _, kind in ipairs(tables.names(wanted)) do
    if found[kind] ~= wanted[kind] then
      archive:fail(
        "it has %s, but the network has %d",
        text.count(found[kind] or 0, kind .. " layer"),
        wanted[kind]
      )
    end
  end
  table.sort(prefixes, function(a, b) return keys[a] < keys[b] end)
  return prefixes
end

---The weights of one of our own models mean something only with its scaling and its classes.
---@param archive nn.Archive
---@param net nn.Network
local function check_same_encoding(archive, net)
  local version = archive.metadata.nnlua_format
  local theirs = version and json.decode(archive.metadata.nnlua_model)
  if not theirs or not (theirs.scaling or theirs.classes) then return end
  local own = safetensors.from_bytes(net:dump { training = false })
  local ours = assert(json.decode(own.metadata.nnlua_model))
  local function scaling_of(source, model)
    local parts = { json.encode { type(model.scaling) == "table" and model.scaling.inputs } }
    for _, name in ipairs(format.SCALING_TENSORS) do
      local entry = source.entries["scaling." .. name]
      parts[#parts + 1] = entry and source:bytes(entry)
    end
    return table.concat(parts)
  end
  local lost = theirs.scaling and scaling_of(archive, theirs) ~= scaling_of(own, ours) and "scaling"
  if
    theirs.classes
    and ours.classes
    and json.encode(theirs.classes) ~= json.encode(ours.classes)
  then
    lost = "classes"
  end
  if lost then
    archive:fail(
      "its weights need its own %s, which this network lacks: open it with nn.load",
      lost
    )
  end
end

---@param order nn.Order
---@return integer[] for each of our places, PyTorch's
local function places_in(order)
  local places = {}
  for position = 1, order.positions do
    for channel = 0, order.channels - 1 do
      places[#places + 1] = channel * order.positions + position
    end
  end
  return places
end

---@param archive nn.Archive
---@param net nn.Network
---@param module nn.Module
---@param prefix string
---@param read table<integer, nn.Tensor> by the number of their first parameter
local function read_module(archive, net, module, prefix, read)
  local unread = tables.merged(SUFFIXES)
  unread.num_batches_tracked = nil
  for _, wanted in ipairs(module) do
    local name = prefix .. wanted.suffix
    local entry = archive.entries[name]
      or archive:fail(
        "it has no tensor %s, which layer %d needs",
        core.describe(name),
        module.layer
      )
    if not shapes.equal(entry.shape, wanted.shape) then
      archive:fail(
        "%s has the shape [%s], but layer %d needs [%s]",
        core.describe(entry.name),
        table.concat(entry.shape, ", "),
        module.layer,
        table.concat(wanted.shape, ", ")
      )
    end
    local tensor = archive:read(entry)
    if wanted.rows then tensor = tensor:rows(places_in(wanted.rows)) end
    if wanted.columns then tensor = tensor:columns(places_in(wanted.columns)) end
    if wanted.shape[2] and not wanted.is_table then tensor = tensor:transpose() end
    read[wanted.parameter.first + (wanted.skipped or 0)], unread[wanted.suffix] =
      core.as_parameters(net, tensor, name, tensor:shape()), nil
  end
  for _, suffix in ipairs(tables.names(unread)) do
    if archive.entries[prefix .. suffix] then
      archive:fail("layer %d has no place for %s", module.layer, core.describe(prefix .. suffix))
    end
  end
end

---@param net nn.Network
---@param path string
---@param given? table
---@return nn.Network
function state_dict.load_weights(net, path, given)
  local names = check.options(given, "load_weights", { layers = check.list }).layers
  local modules, read = modules_of(core.state(net).program), {}
  safetensors.with_file(path, function(archive)
    check_same_encoding(archive, net)
    rename_parts(archive)
    local prefixes = module_prefixes(archive, modules)
    local order = names and orders.listed(archive, prefixes, names)
      or orders.find(archive, prefixes, modules)
    for number, prefix in ipairs(order) do
      read_module(archive, net, modules[number], prefix, read)
    end
  end)
  for first, tensor in pairs(read) do
    core.write_parameters(net, first, tensor)
  end
  return net
end

return state_dict
