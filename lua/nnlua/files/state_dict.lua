-- net:load_weights: the state dict of a PyTorch MLP.

local check = require "nnlua.check"
local core = require "nnlua.core"
local safetensors = require "nnlua.files.safetensors"
local text = require "nnlua.text"

local state_dict = {}

---The prefixes of the linear layers, with "10" after "2".
---@param archive nn.Archive
---@return string[]
local function layer_prefixes(archive)
  local prefixes, keys = {}, {}
  for name, entry in pairs(archive.entries) do
    local prefix = name:match("^(.*)weight$")
    local is_ours = archive.metadata.nnlua_format
      and (name:find("^optimizer%.") or name:find("^scaling%."))
    if prefix and #entry.shape == 2 then
      prefixes[#prefixes + 1], keys[prefix] =
        prefix, prefix:gsub("%d+", function(digits) return ("0"):rep(20 - #digits) .. digits end)
    elseif not (is_ours or name:find("bias$") and archive.entries[name:sub(1, -5) .. "weight"]) then
      archive:fail("tensor %s does not belong to a linear layer", core.describe(name))
    end
  end
  table.sort(prefixes, function(a, b) return keys[a] < keys[b] end)
  return prefixes
end

---Names that differ only in their numbers give the order. Others are told apart by their shapes.
---@param archive nn.Archive
---@param remaining string[] loses the one that is chosen
---@param layer nn.PlacedLayer
---@return string
local function next_prefix(archive, remaining, layer)
  local families, chosen = {}, nil
  for place, prefix in ipairs(remaining) do
    local family, shape = prefix:gsub("%d+", ""), archive.entries[prefix .. "weight"].shape
    if not families[family] and shape[1] == layer.units and shape[2] == layer.inputs then
      if chosen then
        archive:fail(
          'the names do not tell the layers\' order: list them, as in {layers = {"input", "output"}}'
        )
      end
      chosen = place
    end
    families[family] = true
  end
  return table.remove(remaining, chosen or 1)
end

---@param archive nn.Archive
---@param net nn.Network
---@param number integer
---@param prefix string
---@return nn.Tensor weights
---@return nn.Tensor? bias
local function read_layer(archive, net, number, prefix)
  local layer, weights, bias =
    core.state(net).weighted[number],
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
    check.options(given, "load_weights", { layers = check.table }).layers,
    core.state(net).weighted,
    {}
  if not weighted[1] then check.fail("a graph has no layers to load a state dict into") end
  safetensors.with_file(path, function(archive)
    local remaining = names or layer_prefixes(archive)
    if #remaining ~= #weighted then
      archive:fail(
        "it has %s, but the network has %d",
        text.count(#remaining, "linear layer"),
        #weighted
      )
    end
    for number, layer in ipairs(weighted) do
      local prefix = names and check.string(names[number], "a layer's name") .. "."
        or next_prefix(archive, remaining, layer)
      read[number] = { read_layer(archive, net, number, prefix) }
    end
  end)
  for number, tensors in ipairs(read) do
    net:set_weights(number, tensors[1], tensors[2])
  end
  return net
end

return state_dict
