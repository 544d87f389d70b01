-- net:load_weights: the state dict of a PyTorch model.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local modules_of = require "nnlua.files.modules"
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
  running_mean = true,
  running_var = true,
  num_batches_tracked = true,
}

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
    local kind = weights and KINDS[#weights.shape]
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

---@param prefix string
---@return string
local function parent_of(prefix) return (prefix:gsub("[^.]*%.$", "")) end

---The places of the prefixes that can come next. With `by_name`, numbered names must come in their
---order, and a normalisation lies beside the module before it.
---@param archive nn.Archive
---@param remaining string[]
---@param module nn.Module
---@param by_name boolean
---@param previous? string
---@return integer[]
---@return boolean any_fits
local function choices_for(archive, remaining, module, by_name, previous)
  local choices, neighbours, any_fits = {}, {}, false
  for place, prefix in ipairs(remaining) do
    local fits = shapes.equal(archive.entries[prefix .. "weight"].shape, module[1].shape)
    any_fits = any_fits or fits
    for earlier = 1, by_name and fits and place - 1 or 0 do
      fits = fits and not differ_by_number(remaining[earlier], prefix)
    end
    choices[#choices + 1] = fits and place or nil
    neighbours[#neighbours + 1] = fits
        and previous
        and parent_of(previous) == parent_of(prefix)
        and place
      or nil
  end
  return by_name and module.kind == "normalisation" and neighbours[1] and neighbours or choices,
    any_fits
end

---The shapes settle the order if they all differ. Otherwise the names must help.
---@param archive nn.Archive
---@param prefixes string[]
---@param modules nn.Module[]
---@return string[]
local function find_order(archive, prefixes, modules)
  for _, by_name in ipairs { false, true } do
    local remaining, order = tables.merged(prefixes), {}
    for number, module in ipairs(modules) do
      local choices, any_fits = choices_for(archive, remaining, module, by_name, order[number - 1])
      if any_fits and #choices ~= 1 then break end
      order[number] = table.remove(remaining, choices[1] or 1) -- reading will name one that does not fit
    end
    if #order == #modules then return order end
  end
  return archive:fail(
    'neither names nor shapes tell the order of its layers (%s): list them, as in {layers = {"input", "output"}}',
    text.list(prefixes):gsub("%.%f[,\0]", "")
  )
end

---@param archive nn.Archive
---@param names any[]
---@return string[]
local function listed_order(archive, names)
  local order, seen = {}, {}
  for number, name in ipairs(names) do
    order[number] = check.string(name, "a layer's name") .. "."
    if seen[name] then archive:fail("layers lists %s twice", core.describe(name)) end
    seen[name] = true
  end
  return order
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
        core.describe(name),
        table.concat(entry.shape, ", "),
        module.layer,
        table.concat(wanted.shape, ", ")
      )
    end
    local tensor = archive:read(entry)
    if wanted.rows then tensor = tensor:rows(places_in(wanted.rows)) end
    if wanted.columns then tensor = tensor:columns(places_in(wanted.columns)) end
    if wanted.shape[2] then tensor = tensor:transpose() end
    read[wanted.parameter.first], unread[wanted.suffix] =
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
    local prefixes = module_prefixes(archive, modules)
    if names then check.list(names, "layers", #modules) end
    check_same_encoding(archive, net)
    local order = names and listed_order(archive, names) or find_order(archive, prefixes, modules)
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
