-- nn.import: an ONNX file as a network, whose row is all the file's inputs end to end.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local core = require "nnlua.core"
local new_walk = require "nnlua.import.walk"
local ports = require "nnlua.model.ports"
local progress = require "nnlua.import.progress"
local recordings = require "nnlua.model.recording"
local shapes = require "nnlua.model.shapes"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"
local tensors = require "nnlua.import.tensors"
local text = require "nnlua.support.text"
local values = require "nnlua.model.value"

local FIRST_OPSET, LAST_OPSET = 6, 26

local RULES = { shapes = check.table }

---@param model table
---@return integer
local function opset_of(model)
  if not (model.graph and model.graph.output) then
    check.fail("it is not an ONNX model with outputs")
  end
  local opset = LAST_OPSET
  for _, set in ipairs(model.opset_import or {}) do
    if (set.domain or "") == "" or set.domain == "ai.onnx" then opset = set.version or 0 end
  end
  if opset < FIRST_OPSET or opset > LAST_OPSET then
    check.fail("it has opset %d, and nnlua reads %d to %d", opset, FIRST_OPSET, LAST_OPSET)
  end
  return opset
end

local check_sizes = check.list_of(check.whole(1, 1 << 30))

---@param name string
---@param declared? table a TensorShapeProto
---@param given any
---@return integer[]
local function shape_of(name, declared, given)
  local shape = given ~= nil and check_sizes(given, "the shape of " .. core.describe(name)) or nil
  if not declared then
    return shape
      or check.fail(
        "it gives no shape for its input %s: add one to the option shapes",
        core.describe(name)
      )
  end
  local sizes, fits = {}, not shape or #shape == #(declared.dim or {})
  for axis, dim in ipairs(declared.dim or {}) do
    local is_fixed = dim.dim_value and dim.dim_value > 0
    if dim.dim_value == 0 and not shape then
      check.fail("its input %s is empty: give its sizes in the option shapes", core.describe(name))
    end
    sizes[axis] = is_fixed and dim.dim_value or shape and "any" or 1
    fits = fits and not (shape and is_fixed and shape[axis] ~= dim.dim_value)
  end
  if not fits then
    check.fail(
      "its input %s is {%s}, which {%s} does not fit",
      core.describe(name),
      table.concat(sizes, ", "),
      table.concat(assert(shape), ", ")
    )
  end
  return shape or sizes
end

---Older files list their weights among the inputs.
---@param graph table
---@param given table<string, any> shapes
---@return nn.Port[]
---@return table[] their types
local function inputs_of(graph, given)
  local is_weight, list, types, unused = {}, {}, {}, tables.merged(given)
  for _, stored in ipairs(graph.initializer or {}) do
    is_weight[stored.name or ""] = true
  end
  for _, input in ipairs(graph.input or {}) do
    local name, tensor_type = input.name or "", input.type and input.type.tensor_type
    if not is_weight[name] then
      if not tensor_type then check.fail("its input %s is not a tensor", core.describe(name)) end
      table.insert(list, { name = name, shape = shape_of(name, tensor_type.shape, given[name]) })
      types[#list], unused[name] = tensor_type, nil
    end
  end
  if not list[1] then check.fail("it has no inputs") end
  if next(unused) ~= nil then
    check.unknown(
      "input in shapes",
      next(unused),
      tables.map(list, function(port) return port.name end)
    )
  end
  return list, types
end

---@param walk nn.OnnxWalk
---@param list nn.Port[]
---@param types table[]
---@return table<string, nn.Array|false> scope
local function record_inputs(walk, list, types)
  local total, scope = 0, {}
  for _, port in ipairs(list) do
    total = total + arrays.check_shape(port.shape)
  end
  local base = arrays.base(values.emit { op = "input", shape = { total } })
  for place = #list, 1, -1 do
    local port, found = list[place], walk:try(nil, tensors.type, types[place].elem_type)[1]
    total = total - shapes.count(port.shape)
    scope[port.name] = found and arrays.new(base, port.shape, found.kind):with { offset = total }
      or false
  end
  return scope
end

---A row has no room for text, such as the labels that scikit-learn gives beside the probabilities.
---@param graph table
local function drop_text_outputs(graph)
  local kept = {}
  for _, output in ipairs(graph.output) do
    local tensor_type = output.type and output.type.tensor_type
    local is_repeat = kept[output.name or ""]
    kept[#kept + 1] = not is_repeat
        and (tensor_type and tensor_type.elem_type) ~= tensors.TEXT
        and output
      or nil
    kept[output.name or ""] = true
  end
  graph.output = kept[1] and kept or graph.output
end

---@param outputs nn.Array[]
---@return nn.Value
local function row_of(outputs)
  local only = not outputs[2] and outputs[1]
  if only and only.base.value and only:is_whole(only:runs()) then return only.base.value end
  local latest ---@type nn.Value?
  for _, y in ipairs(outputs) do
    latest = y.base.value and y.base.value.index > (latest and latest.index or 0) and y.base.value
      or latest
  end
  if latest then progress.end_layer(latest) end
  local row =
    compute.concat(tables.map(outputs, function(y) return y:reshaped { y:count() } end), 1)
  return row:value(row.shape)
end

---@param walk nn.OnnxWalk
local function refuse_lacks(walk)
  if not walk.lacks[1] then return end
  check.fail("nnlua lacks %s", table.concat(tables.map(walk.lacks, text.plain), "; "))
end

---@param input nn.Operation
local function mark_indexes(input)
  for place, length in pairs(progress.current().lengths) do
    input.numbers = input.numbers or core.zeros(1, input.shape[1], "float64")
    input.numbers:set(1, place, length)
  end
end

---@param path string
---@param options? table
---@return nn.Network
local function import(path, options)
  local given = check.options(options, "nn.import", RULES, { shapes = {} }).shapes
  local model = core.read_onnx(path)
  local context = ("cannot import %s: "):format(path == "-" and "standard input" or path)
  local _ <close> = check.within(context)
  local opset, graph = opset_of(model), model.graph
  drop_text_outputs(graph)
  local recording, inputs, types = recordings.new(), inputs_of(graph, given)
  local _ <close> = recordings.enter(recording)
  local walk, outputs = new_walk(path, opset, graph, context), {}
  local results = walk:graph(graph, record_inputs(walk, inputs, types))
  refuse_lacks(walk) ---@cast results nn.Array[]
  for place, y in ipairs(results) do
    outputs[place] = { name = graph.output[place].name, shape = y.shape }
    if y:count() == 0 then
      check.fail("its output %s is empty", core.describe(outputs[place].name))
    end
  end
  progress.end_layer(row_of(results), true)
  mark_indexes(recording.operations[1])
  local net = states.build(recording, { dtype = progress.current().dtype })
  for index, numbers in pairs(recording.copies) do
    core.write_parameters(net, core.state(net).program.parameter_at[index].first, numbers)
  end
  ports.attach(net, { inputs = inputs, outputs = outputs })
  return net
end

return { import = import }
