-- Goes through a graph's nodes, gives each to its rule, and collects all that we lack.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local progress = require "nnlua.import.progress"
local tables = require "nnlua.support.tables"
local tensors = require "nnlua.import.tensors"
local text = require "nnlua.support.text"

-- The commonest come first, and each is loaded only if those before it lack an operator.
local FAMILIES = { "dense", "arithmetic", "shapes", "images", "indexing", "recurrent", "resize" }
local loaded = {}

---@param operator string
---@return nn.OnnxRule?
local function rule_for(operator)
  for _, family in ipairs(FAMILIES) do
    loaded[family] = loaded[family] or require("nnlua.import.rules." .. family)
    if loaded[family][operator] then return loaded[family][operator] end
  end
end

local NONE = {}

---@class nn.OnnxWalk
---@field path string
---@field opset integer
---@field context string that starts each message
---@field lacks table in order, and as a set
---@field tests_for_nan? boolean
---@field uses table<string, integer>
---@field users table<string, table>
local Walk = {}
Walk.__index = Walk

---@param lack string
function Walk:note(lack)
  if self.lacks[lack] then return end
  self.lacks[lack], self.lacks[#self.lacks + 1] = true, lack
end

---Gives a function's results in a list, or else notes what it lacked.
---@param subject? string
---@param f function
---@param ... any
---@return any[]
function Walk:try(subject, f, ...)
  local results = table.pack(pcall(f, ...))
  if results[1] then return table.move(results, 2, results.n, 1, {}) end
  if not (type(results[2]) == "table" and results[2].lacks) then error(results[2], 0) end
  self:note((subject and subject .. " with " or "") .. results[2].lacks)
  return NONE
end

---Counts the uses of each name, going back from the outputs, so that what they do not need has none.
---@param graph table
function Walk:count_uses(graph)
  local uses = self.uses
  for _, output in ipairs(graph.output or NONE) do
    uses[output.name or ""] = (uses[output.name or ""] or 0) + 1
  end
  for place = #(graph.node or NONE), 1, -1 do
    local node = graph.node[place]
    for _, name in ipairs(node.output or NONE) do
      node.is_needed = node.is_needed or (name ~= "" and uses[name] ~= nil)
    end
    for _, name in ipairs(node.is_needed and node.input or NONE) do
      uses[name], self.users[name] = (uses[name] or 0) + 1, node
    end
    for _, attribute in ipairs(node.is_needed and node.attribute or NONE) do
      if attribute.g then self:count_uses(attribute.g) end
    end
    self.tests_for_nan = self.tests_for_nan or node.op_type == "IsNaN"
  end
end

-- An attribute's type, as the field that holds it; and what that is when it is left out.
local FIELDS = { "f", "i", "s", "t", "g", "floats", "ints", "strings" }
local UNSAID =
  { f = 0.0, i = 0, s = "", t = NONE, g = NONE, floats = NONE, ints = NONE, strings = NONE }

---@param stored table a NodeProto
---@param found nn.OnnxRule
---@return table? attributes unless we lack one
function Walk:attributes(stored, found)
  local node, is_whole = {}, true
  for name, kind in pairs(found.attributes) do
    node[name] = type(kind) == "number" and kind or kind.default
  end
  for _, attribute in ipairs(stored.attribute or NONE) do
    local name, kind = attribute.name or "", found.attributes[attribute.name or ""]
    local field = kind
      and (type(kind) == "table" and kind.field or math.type(kind) == "integer" and "i" or "f")
    if kind and attribute.type and FIELDS[attribute.type] ~= field then
      check.fail("its attribute %s has the wrong type", name)
    end
    local value = field and (attribute[field] or UNSAID[field])
    if not kind or (type(kind) == "table" and kind.choices and not kind.choices[value]) then
      self:note(
        ("%s with the attribute %s%s"):format(
          stored.op_type,
          name,
          kind and " = " .. core.describe(value) or ""
        )
      )
      is_whole = false
    elseif field == "t" then
      node[name] = self:try(nil, tensors.read, value, self.path)[1]
      is_whole = is_whole and node[name] ~= nil
    else
      node[name] = value
    end
  end
  return is_whole and node or nil
end

---A product or a convolution may take over the bias that the next node adds.
---@param name string of its result
---@param scope table<string, nn.Array|false>
---@return fun(rank: integer, axis: integer, size: integer): nn.Array?
function Walk:bias_taker(name, scope)
  return function(rank, axis, size)
    local sum = self.uses[name] == 1 and self.users[name]
    if
      not (sum and sum.op_type == "Add" and #sum.input == 2)
      or sum.attribute
      or (sum.domain or "") ~= ""
    then
      return nil
    end
    local bias = scope[sum.input[sum.input[1] == name and 2 or 1]]
    if not (bias and bias.base.tensor and #bias.shape <= rank) then return nil end
    if bias:count() ~= size or (bias.shape[axis - rank + #bias.shape] or 1) ~= size then
      return nil
    end
    sum.op_type, sum.input = "Identity", { name }
    return bias:reshaped { size }
  end
end

---@param stored table
---@param found nn.OnnxRule
---@param scope table<string, nn.Array|false>
---@return nn.Array[]? unless one is the result of something that we lack
local function inputs_of(stored, found, scope)
  local inputs, names, facts = {}, stored.input or NONE, debug.getinfo(found.run, "u")
  for place = 1, math.max(#names, found.inputs) do
    local name = names[place] or ""
    if name == "" and (place <= found.inputs or facts.isvararg) then
      check.fail("it lacks input %d", place)
    end
    if name ~= "" and place >= facts.nparams and not facts.isvararg then
      check.fail("it has too many inputs")
    end
    if name ~= "" and scope[name] == nil then
      check.fail("nothing before it gives its input %s", core.describe(name))
    end
    if scope[name] == false then return nil end
    inputs[place] = name ~= "" and scope[name] or nil
  end
  return inputs
end

local DOMAINS = { [""] = "", ["ai.onnx"] = "" }
local MOST_INPUTS = 100000

---@param stored table
---@param scope table<string, nn.Array|false>
---@return nn.Array[]
function Walk:run(stored, scope)
  local operator = (DOMAINS[stored.domain or ""] or stored.domain .. ".") .. (stored.op_type or "")
  local found, count = rule_for(operator), #(stored.input or NONE)
  core.set_context(
    self.context .. text.plain(operator .. " " .. (stored.name or stored.output[1])) .. ": "
  )
  if not found then
    self:note(operator)
    return NONE
  end
  if math.max(count, #stored.output) > MOST_INPUTS then
    check.fail("the limit is %d inputs or outputs", MOST_INPUTS)
  end
  local node = self:attributes(stored, found)
  local inputs = node and inputs_of(stored, found, scope)
  local function run_graph(graph) return self:graph(graph, setmetatable({}, { __index = scope })) end
  if not (node and inputs) then
    for _, attribute in ipairs(stored.attribute or NONE) do
      if attribute.g then run_graph(attribute.g) end
    end
    return NONE
  end
  node.opset, node.run_graph, node.take_bias =
    self.opset, run_graph, self:bias_taker(stored.output[1], scope)
  node.tests_for_nan = self.tests_for_nan
  node.wants = tables.map(
    stored.output,
    function(name) return name ~= "" and self.uses[name] ~= nil end
  )
  local current = progress.current()
  current.node, current.heading = node, found.heads_layer and (stored.name or "")
  local results = self:try(operator, found.run, node, table.unpack(inputs, 1, count))
  for place, is_wanted in ipairs(results ~= NONE and node.wants or NONE) do
    if is_wanted and results[place] == nil then
      self:note(("%s with output %d"):format(operator, place))
    end
  end
  return results
end

---@param graph table
---@param scope table<string, nn.Array|false> with its inputs; false stands for what we lack
---@return (nn.Array|false)[] outputs
function Walk:graph(graph, scope)
  if graph.sparse_initializer then self:note("sparse initializers") end
  for _, sparse in ipairs(graph.sparse_initializer or NONE) do
    scope[sparse.values and sparse.values.name or ""] = false
  end
  for _, stored in ipairs(graph.initializer or NONE) do
    if self.uses[stored.name] and stored.name ~= "" then
      local array = self:try(nil, tensors.read, stored, self.path)[1]
      scope[stored.name] = array or false
      if array then array.base.name = stored.name end
    end
  end
  for _, stored in ipairs(graph.node or NONE) do
    local results = stored.is_needed and self:run(stored, scope)
    for place, name in ipairs(results and stored.output or NONE) do
      if name ~= "" then scope[name] = results[place] or false end
    end
  end
  core.set_context(self.context)
  return tables.map(graph.output or NONE, function(output)
    if scope[output.name or ""] == nil then
      check.fail("nothing gives its output %s", core.describe(output.name))
    end
    return scope[output.name]
  end)
end

---@param path string
---@param opset integer
---@param graph table
---@param context string that starts each message
---@return nn.OnnxWalk
return function(path, opset, graph, context)
  local walk = { path = path, opset = opset, context = context, lacks = {}, uses = {}, users = {} }
  setmetatable(walk, Walk):count_uses(graph)
  return walk
end
