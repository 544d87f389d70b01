-- ONNX's constants, its operators that only change a view, and If.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local rule = require "nnlua.import.rule"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local weights = require "nnlua.import.weights"

local integers, new = rule.integers, rule.new

---@type table<string, nn.OnnxRule>
local rules = {}

rules.Constant = new(0, {
  value = rule.TENSOR,
  value_float = rule.FLOAT,
  value_floats = rule.FLOATS,
  value_int = rule.INTEGER,
  value_ints = rule.INTEGERS,
}, function(node)
  local kind = (node.value_int or node.value_ints) and "integer" or "float"
  local number, list = node.value_float or node.value_int, node.value_floats or node.value_ints
  return node.value
    or arrays.of_list(list or { number or check.fail("it has no value") }, kind, number and {})
end)

rules.ConstantOfShape = new(
  1,
  { value = rule.TENSOR },
  function(node, shape)
    return (node.value or arrays.of_list({ 0 }, "float"))
      :reshaped({})
      :expanded(integers(shape, "a shape"))
  end
)

---@param place integer which may count back from the end
---@param length integer
---@param lowest integer
---@param highest integer
---@return integer
local function within(place, length, lowest, highest)
  return math.min(math.max(place < 0 and place + length or place, lowest), highest)
end

rules.Shape = new(1, { start = 0, ["end"] = rule.INTEGER }, function(node, x)
  local rank = #x.shape
  local first, last =
    within(node.start, rank, 0, rank) + 1, within(node["end"] or rank, rank, 0, rank)
  return arrays.of_list(table.move(x.shape, first, last, 1, {}), "integer")
end)

rules.Size = new(1, {}, function(_, x) return arrays.of_list({ x:count() }, "integer", {}) end)

rules.Range = new(3, {}, function(_, start, limit, delta)
  local function number(x) return rule.numbers(x:reshaped {}, "a range")[1] end
  local first, step = number(start), number(delta)
  local count = math.tointeger(math.ceil((number(limit) - first) / step))
    or check.fail("it has no end")
  return arrays.of_list(
    arrays.tabulate(math.max(count, 0), function(place) return first + place * step end),
    start.kind
  )
end)

---Exporters store equal weights once, and give each layer an Identity of them.
rules.Identity = new(1, {}, function(_, x)
  if not x.base.name then return x end
  return x:with { base = tables.merged(arrays.base(x.base.tensor), { name = x.base.name }) }
end)

rules.Dropout = new(
  1,
  { ratio = 0.5, seed = 0, is_test = rule.FLAG },
  function(node, x, _, is_training)
    if
      is_training and rule.numbers(is_training, "a training mode")[1] ~= 0
      or node.opset < 7 and node.is_test == 0
    then
      rule.refuse("the training mode")
    end
    return x, arrays.of_list({ 1 }, "boolean", {}):expanded(x.shape)
  end
)

-- A table of probabilities by class is just their row.
rules["ai.onnx.ml.ZipMap"] = new(
  1,
  { classlabels_int64s = rule.INTEGERS, classlabels_strings = rule.STRINGS },
  function(_, x) return x end
)

rules.Reshape = new(2, { allowzero = rule.FLAG }, function(node, x, given)
  local shape, free = integers(given, "a shape"), nil
  for axis, size in ipairs(shape) do
    if size == 0 and node.allowzero == 0 then shape[axis] = x.shape[axis] or 0 end
    if size == -1 and not free then
      free, shape[axis] = axis, 1
    end
  end
  if free then shape[free] = x:count() // math.max(arrays.check_shape(shape), 1) end
  return x:reshaped(shape)
end)

rules.Flatten = new(1, { axis = 1 }, function(node, x)
  local axis = node.axis == #x.shape and #x.shape + 1 or x:axis(node.axis)
  return x:reshaped {
    shapes.count { table.unpack(x.shape, 1, axis - 1) },
    shapes.count { table.unpack(x.shape, axis) },
  }
end)

rules.Squeeze = new(1, { axes = rule.INTEGERS }, function(node, x, given)
  local list, shape = node.axes or integers(given, "axes"), {}
  local axes = list and list[1] and rule.axes(x, list)
  for axis, size in ipairs(x.shape) do
    shape[#shape + 1] = not (axes and axes[axis] or not axes and size == 1) and size or nil
  end
  return x:reshaped(shape)
end)

rules.Unsqueeze = new(1, { axes = rule.INTEGERS }, function(node, x, given)
  local list, shape = node.axes or integers(given, "axes") or {}, tables.merged(x.shape)
  local axes = rule.axes(x, list, #shape + #list)
  for axis = 1, #shape + #list do
    if axes[axis] then table.insert(shape, axis, 1) end
  end
  return x:reshaped(shape)
end)

rules.Transpose = new(1, { perm = rule.INTEGERS }, function(node, x)
  local rank, order = #x.shape, {}
  local perm = node.perm or arrays.tabulate(rank, function(place) return rank - 1 - place end)
  for axis, place in pairs(rule.axes(x, check.list(perm, "perm", rank))) do
    order[place] = axis
  end
  return x:transposed(order)
end)

rules.Expand = new(
  2,
  {},
  function(_, x, given) return x:expanded(compute.common_shape(integers(given, "a shape"), x.shape)) end
)

rules.Tile = new(2, {}, function(_, x, given)
  local lists = {}
  for axis, times in ipairs(check.list(integers(given, "repeats"), "the repeats", #x.shape)) do
    local size = x.shape[axis]
    lists[axis] = times ~= 1
        and arrays.tabulate(
          arrays.check_shape { size, times },
          function(place) return place % size end
        )
      or nil
  end
  return next(lists) and x:picked(lists) or x
end)

rules.DepthToSpace = new(1, { blocksize = 1, mode = rule.one_of("DCR", "CRD") }, function(node, x)
  local examples, channels, height, width = rule.sizes(x, 4, "its input")
  local size = check.whole(1, channels)(node.blocksize, "blocksize")
  channels = channels // size // size
  local blocks = node.mode == "DCR"
      and x:reshaped({ examples, size, size, channels, height, width })
        :transposed { 1, 4, 5, 2, 6, 3 }
    or x:reshaped({ examples, channels, size, size, height, width }):transposed { 1, 2, 5, 3, 6, 4 }
  return blocks:reshaped { examples, channels, height * size, width * size }
end)

rules.Concat = new(1, { axis = 1 }, function(node, ...)
  local parts = tables.map({ ... }, function(x) return weights.if_stored(x, weights.SHIFT) end)
  return compute.concat(parts, parts[1]:axis(node.axis))
end)

rules.Split = new(
  1,
  { axis = 0, split = rule.INTEGERS, num_outputs = rule.INTEGER },
  function(node, x, given)
    local axis, count, parts, first = x:axis(node.axis), #node.wants, {}, 0
    local length, sizes = x.shape[axis], node.split or integers(given, "sizes")
    for place = 1, count do
      local size = sizes and sizes[place]
        or not sizes and math.min((length + count - 1) // count, length - first)
      size = check.whole(0, length - first)(size, "the size of a part")
      parts[place], first = x:sliced(axis, first, size), first + size
    end
    if first ~= length then check.fail("its parts do not add up to %d", length) end
    return table.unpack(parts)
  end
)

rules.Slice = new(
  1,
  { starts = rule.INTEGERS, ends = rule.INTEGERS, axes = rule.INTEGERS },
  function(node, x, starts, ends, axes, steps)
    local firsts = node.starts or integers(starts, "starts") or {}
    local lasts = check.list(node.ends or integers(ends, "ends"), "the ends", #firsts)
    local list, strides =
      node.axes or integers(axes, "axes") or arrays.tabulate(#firsts, math.floor),
      integers(steps, "steps") or {}
    for axis, place in pairs(rule.axes(x, check.list(list, "the axes", #firsts))) do
      local length, step = x.shape[axis], strides[place] or 1
      if step == 0 then check.fail("a step cannot be 0") end
      local back = step < 0 and 1 or 0
      local first, last =
        within(firsts[place], length, 0, length - back),
        within(lasts[place], length, -back, length - back)
      x = x:sliced(axis, first, math.max(-((first - last) // step), 0), step)
    end
    return x
  end
)

---If the inputs decide, both branches run.
rules.If = new(1, { then_branch = rule.GRAPH, else_branch = rule.GRAPH }, function(node, given)
  local test = given:reshaped {}
  local function run(name) return node.run_graph(node[name] or check.fail("it lacks its %s", name)) end
  if test.base.tensor then
    return table.unpack(run(test:list()[1] ~= 0 and "then_branch" or "else_branch"), 1, #node.wants)
  end
  local yes, no, results = run "then_branch", run "else_branch", {}
  for place = 1, #node.wants do
    local a, b = yes[place], no[place]
    if a and b and not shapes.equal(a.shape, b.shape) then
      rule.refuse("shapes that the inputs decide")
    end
    results[place] = a and b and compute.where(test, a, b)
  end
  return table.unpack(results, 1, #node.wants)
end)

return rules
