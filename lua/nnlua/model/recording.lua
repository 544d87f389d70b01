-- A program while it is being recorded. Operations are known by their place in its list.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"

local recordings = {}

local MOST_LAYERS, MOST_OPERATIONS = 10000, 100000

---Its list is its inputs, and its other fields are the settings that src/ops/ names.
---@class nn.Operation
---@field op string
---@field shape nn.Shape
---@field is_shared boolean whether it is the same for all examples
---@field init? table of a parameter
---@field name? string of a parameter, or of the layer inside another whose result it is
---@field numbers? nn.Tensor of a constant, or a parameter's first values
---@field graph? nn.Graph of a wiring and of its parameter
---@field wiring? userdata that graph as the core takes it
---@field [integer] integer
---@field [string] any

---A layer is the operations after the one before it, up to `last`.
---@class nn.RecordedLayer
---@field last integer
---@field output integer
---@field name? string
---@field penalties? integer[]

---@class nn.Recording
---@field operations nn.Operation[]
---@field layers nn.RecordedLayer[]
---@field pairs nn.CatalogRow[] the user's activations that are pairs of functions on numbers
---@field options table of the network
---@field penalties integer[] of the layer so far
---@field copies table<integer, nn.Tensor> the weights that parameters take from other networks
---@field frozen table<integer, true> parameters that were frozen there
---@field memo table<any, any> what graphs, shared layers and outside parameters have become
---@field scope? {parameters: integer[], used: integer} of the shared layer that is being called
---@field owners table<string, any> of the layers' names
---@field entry? integer of the network's list, that is being recorded
---@field entry_function? function
---@field is_loss? boolean
---@field keeps_steps? boolean whether a loss is given the steps of a sequence
---@field has_drawn? boolean whether the layer so far has something random
---@field misfit? integer[] the inputs of an operation that their shapes did not suit
local Recording = {}
Recording.__index = Recording

---@type nn.Recording?
local current

---Makes a recording the current one, until the result is closed.
---@param recording nn.Recording
---@return any
function recordings.enter(recording)
  local before = current
  current = recording
  return setmetatable({}, { __close = function() current = before end })
end

---@return nn.Recording?
function recordings.current() return current end

---@param options? table
---@return nn.Recording
function recordings.new(options)
  return setmetatable({
    operations = {},
    layers = {},
    pairs = {},
    options = options or {},
    penalties = {},
    copies = {},
    frozen = {},
    memo = {},
    owners = {},
  }, Recording)
end

---@param inputs integer[]
---@param what string
---@param fit string what would fit
function Recording:fail_for_shapes(inputs, what, fit)
  local texts = tables.map(
    inputs,
    function(input) return shapes.text(self.operations[input].shape) end
  )
  self.misfit = inputs
  if self.entry then -- after a tail call, the line is only that of the network
    local source = self.entry_function and debug.getinfo(self.entry_function, "S")
    fit = ("%s (in entry %d of the network%s)"):format(
      fit,
      self.entry,
      source and ", the function at line " .. source.linedefined or ""
    )
  end
  check.fail(
    "%s cannot take %s%s: %s",
    what,
    texts[2] and "the shapes " or "the shape ",
    table.concat(texts, " and "),
    fit
  )
end

---@param operation table
---@return integer
function Recording:append(operation)
  if #self.operations == MOST_OPERATIONS then
    check.fail("the network has too many operations: the limit is %d", MOST_OPERATIONS)
  end
  local problem = core.infer(self.operations, operation)
  if problem and not operation[1] then
    check.fail("cannot make this %s: %s", operation.op, problem)
  end
  if problem then self:fail_for_shapes(operation, operation.op, problem) end
  self.operations[#self.operations + 1] = operation
  return #self.operations
end

---@param index integer
---@return boolean
function Recording:is_one(index)
  local operation = self.operations[index]
  while operation.op == "broadcast" or operation.op == "reshape" do
    operation = self.operations[operation[1]]
  end
  return operation.value == 1
end

---The logarithm of a probability comes from the sums, since the probability may round to zero.
---@param index integer
---@return integer?
function Recording:log_from_sums(index)
  local operation, sums = self.operations[index], nil
  if operation.op == "softmax" then return self:append { op = "log_softmax", operation[1] } end
  if operation.op == "sigmoid" then
    sums = self:append { op = "negate", operation[1] }
  elseif operation.op == "subtract" and self:is_one(operation[1]) then
    sums = self.operations[operation[2]].op == "sigmoid" and self.operations[operation[2]][1]
  end
  return sums and self:append { op = "negate", self:append { op = "softplus", sums } } or nil
end

---@param operation table
---@return integer
function Recording:add(operation)
  if operation.op == "dropout" or operation.op == "noise" then
    operation.stream = self.has_drawn and (1 << 20) + #self.operations or #self.layers + 1
    self.has_drawn = true
  elseif operation.graph then
    operation.wiring = self:compile(operation.graph).wiring
  end
  return operation.op == "log" and self:log_from_sums(operation[1]) or self:append(operation)
end

---The number of a user's pair of functions in this program.
---@param activation nn.CatalogRow
---@return integer
function Recording:pair(activation)
  for number, known in ipairs(self.pairs) do
    if known[1] == activation[1] and known[2] == activation[2] then return number end
  end
  if self.is_loss then check.fail("a loss cannot call a pair of functions on numbers") end
  table.insert(self.pairs, activation)
  return #self.pairs
end

---@param graph nn.Graph
---@return nn.CompiledGraph
function Recording:compile(graph)
  self.memo[graph] = self.memo[graph] or require("nnlua.model.graph.compile")(graph, self)
  return self.memo[graph]
end

---In a later call of a shared layer, this gives the parameters of the first, in their order.
---@param operation table with its shape, and perhaps how it starts
---@return integer
function Recording:parameter(operation)
  if self.is_loss then
    check.fail("a loss cannot have parameters: make them in a layer, and pass them on as outputs")
  end
  local scope = self.scope
  local index = scope and scope.parameters[scope.used + 1]
  if not index then
    operation.op = "parameter"
    index = self:add(operation)
  elseif not shapes.equal(self.operations[index].shape, operation.shape) then
    check.fail(
      "a shared layer has weights of %s from its first use, but this use needs %s: give it inputs of the same width",
      shapes.text(self.operations[index].shape),
      shapes.text(operation.shape)
    )
  end
  if scope then
    scope.used = scope.used + 1
    scope.parameters[scope.used] = index
  end
  return index
end

---Each layer ends in an operation of its own, which differs between examples.
---@param output integer
---@param name? string
---@param owner? any of the name. Of several uses, the first has it
function Recording:end_layer(output, name, owner)
  local before = self.layers[#self.layers]
  if #self.layers == MOST_LAYERS then
    check.fail("the network has too many layers: the limit is %d", MOST_LAYERS)
  end
  if self.operations[output].is_shared or output <= (before and before.last or 1) then
    output = self:append { op = "linear", output }
  end
  if name and (self.owners[name] or owner) ~= owner then
    check.fail('two layers are named "%s"', name)
  end
  local is_repeat = self.owners[name] ~= nil
  if name then self.owners[name] = owner or true end
  local penalties = self.penalties[1] and self.penalties
  table.insert(self.layers, {
    last = #self.operations,
    output = output,
    name = not is_repeat and name or nil,
    penalties = penalties,
  })
  self.penalties, self.has_drawn = penalties and {} or self.penalties, false
end

return recordings
