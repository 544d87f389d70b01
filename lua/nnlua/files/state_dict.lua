-- net:load_weights: the state dict of a PyTorch MLP.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local format = require "nnlua.files.format"
local json = require "nnlua.support.json"
local safetensors = require "nnlua.files.safetensors"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local state_dict = {}

local OUR_GROUPS = { optimizer = true, scaling = true, run = true } -- of tensors that are no layers

---The prefixes of the linear layers, with "10" after "2". Any other tensor would be lost.
---@param archive nn.Archive
---@return string[]
local function layer_prefixes(archive)
  local prefixes, keys = {}, {}
  for _, name in ipairs(tables.names(archive.entries)) do
    local prefix = name:match("^(.*)weight$")
    local weights = archive.entries[(prefix or name:match("^(.*)bias$") or "\0") .. "weight"]
    local is_ours = archive.metadata.nnlua_format and OUR_GROUPS[name:match("^(%a+)%.")]
    if not (is_ours or weights and #weights.shape == 2) then
      archive:fail(
        "tensor %s does not belong to a linear layer, so the network has no place for it",
        core.describe(name)
      )
    elseif prefix then
      prefixes[#prefixes + 1], keys[prefix] =
        prefix, prefix:gsub("%d+", function(digits) return ("0"):rep(20 - #digits) .. digits end)
    end
  end
  table.sort(prefixes, function(a, b) return keys[a] < keys[b] end)
  return prefixes
end

---@param archive nn.Archive
---@param prefix string
---@param layer nn.DenseLayer
---@return boolean
local function fits(archive, prefix, layer)
  local shape = archive.entries[prefix .. "weight"].shape
  return shape[1] == layer.units and shape[2] == layer.inputs
end

---The one prefix that can come next, if there is just one. With `by_number`, names that differ only
---in their numbers must come in the order of those.
---@param archive nn.Archive
---@param remaining string[]
---@param layer nn.DenseLayer
---@param by_number boolean
---@return integer? place
---@return boolean any_fits
local function only_choice(archive, remaining, layer, by_number)
  local families, choices, any_fits = {}, {}, false
  for place, prefix in ipairs(remaining) do
    local family = prefix:gsub("%d+", "#")
    if fits(archive, prefix, layer) then
      any_fits, choices[#choices + 1] = true, not (by_number and families[family]) and place or nil
    end
    families[family] = true
  end
  return #choices == 1 and choices[1] or nil, any_fits
end

---The shapes settle the order if they all differ. Otherwise the names must help.
---@param archive nn.Archive
---@param prefixes string[]
---@param weighted nn.DenseLayer[]
---@return string[]
local function find_order(archive, prefixes, weighted)
  for _, by_number in ipairs { false, true } do
    local remaining, order = tables.merged(prefixes), {}
    for number, layer in ipairs(weighted) do
      local place, any_fits = only_choice(archive, remaining, layer, by_number)
      if any_fits and not place then break end
      order[number] = table.remove(remaining, place or 1) -- reading will name one that does not fit
    end
    if #order == #weighted then return order end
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

---@param archive nn.Archive
---@param net nn.Network
---@param number integer
---@param prefix string
---@return nn.Tensor weights
---@return nn.Tensor? bias
local function read_layer(archive, net, number, prefix)
  local layer, weights, bias =
    core.state(net).chain[number],
    archive.entries[prefix .. "weight"],
    archive.entries[prefix .. "bias"]
  if not weights then archive:fail("it has no tensor %s", core.describe(prefix .. "weight")) end
  if weights.shape[1] ~= layer.units or weights.shape[2] ~= layer.inputs then
    archive:fail(
      "%s has the shape [%s], but layer %d needs [%d, %d] (outputs, inputs)",
      core.describe(weights.name),
      table.concat(weights.shape, ", "),
      number,
      layer.units,
      layer.inputs
    )
  end
  if
    (bias ~= nil) ~= layer.bias or (bias and (#bias.shape ~= 1 or bias.shape[1] ~= layer.units))
  then
    archive:fail(
      "layer %d has %s, which %s does not match",
      number,
      layer.bias and "a bias of " .. layer.units or "no bias",
      core.describe(prefix .. "bias")
    )
  end
  return core.as_parameters(
    net,
    archive:read(weights):transpose(),
    weights.name,
    layer.inputs,
    layer.units
  ),
    bias and core.as_parameters(net, archive:read(bias), bias.name, 1, layer.units)
end

---@param net nn.Network
---@param path string
---@param given? table
---@return nn.Network
function state_dict.load_weights(net, path, given)
  local names, weighted, read =
    check.options(given, "load_weights", { layers = check.list }).layers, core.state(net).chain, {}
  if not weighted then
    return check.fail(
      "load_weights needs a chain of dense layers, not a graph or functions: open a model of ours with nn.load"
    )
  end
  safetensors.with_file(path, function(archive)
    local prefixes = layer_prefixes(archive)
    if #prefixes ~= #weighted then
      archive:fail(
        "it has %s, but the network has %d",
        text.count(#prefixes, "linear layer"),
        #weighted
      )
    end
    if names then check.list(names, "layers", #weighted) end
    check_same_encoding(archive, net)
    local order = names and listed_order(archive, names) or find_order(archive, prefixes, weighted)
    for number, prefix in ipairs(order) do
      read[number] = { read_layer(archive, net, number, prefix) }
    end
  end)
  for number, tensors in ipairs(read) do
    net:set_weights(number, tensors[1], tensors[2])
  end
  return net
end

return state_dict
