-- What explanations and figures call a node: the user's name, its class or its target, or else its label.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local structure = require "nnlua.inspect.structure"
local text = require "nnlua.support.text"

---@param state nn.State
---@return string[]
local function output_names(state)
  local classes, scaling, names = state.labels and state.labels.list, state.scaling, {}
  if classes and state.outputs == 1 then return { ("P(%s)"):format(text.of(classes[2])) } end
  local has_targets = scaling and scaling.is_named and #scaling.targets == state.outputs
  for column, name in ipairs(classes or scaling and has_targets and scaling.targets or {}) do
    names[column] = classes and type(name) ~= "string" and "class " .. text.of(name) or name
  end
  return names
end

---@param topology nn.Structure
---@param given table by a node's index or label, or a list for each level
---@return table<nn.StructureNode, string>
local function users_names(topology, given)
  local names, by_label, labels = {}, {}, {}
  for _, node in ipairs(topology:list()) do
    by_label[topology:label(node)], labels[#labels + 1] = node, topology:label(node)
  end
  for key, name in pairs(given) do
    if type(name) == "table" then
      local units = topology.levels[check.whole(1, #topology.levels + 1)(
        key,
        "the place of a list in names"
      ) - 1].units
      if #check.list(name, "a list in names") > #units then
        check.fail("list %d in names has %d names, for %s", key, #name, text.count(#units, "node"))
      end
      for place, each in ipairs(name) do
        names[units[place]] = check.string(each, "a name")
      end
    else
      local node = type(key) ~= "string" and topology:node(key)
        or by_label[key]
        or check.unknown("node", key, labels)
      names[node] = check.string(name, "a name")
    end
  end
  return names
end

---@param net nn.Network
---@param given? table
---@return fun(node: nn.StructureNode): string
return function(net, given)
  local topology, outputs = structure.of(net), output_names(core.state(net))
  local names = given and users_names(topology, given) or {}
  return function(node)
    return names[node] or node.role == "outputs" and outputs[node.column] or topology:label(node)
  end
end
