-- The ports of an imported model: the named parts of its row of inputs, and of its outputs.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local shapes = require "nnlua.model.shapes"

local ports = {}

---@alias nn.Port {name: string, shape: integer[]}

---@class nn.Ports
---@field inputs nn.Port[]
---@field outputs nn.Port[] none, if other layers have taken the place of the last

---@param list nn.Port[]
---@param total integer of the numbers in a row
---@return table the names in order, and each one's count of numbers
local function for_core(list, total)
  local side = {}
  for number, port in ipairs(list) do
    if side[port.name] then check.fail("two ports are named %s", core.describe(port.name)) end
    side[number], side[port.name] = port.name, shapes.count(port.shape)
    total = side[port.name] > 0 and total >= 0 and total - side[port.name] or -1
  end
  if list[1] and total ~= 0 then check.fail("its ports do not fit its shape") end
  return side
end

---@param net nn.Network
---@param given nn.Ports
function ports.attach(net, given)
  local state = core.state(net)
  if state.scaling or not given.inputs[1] then check.fail("its ports do not fit its inputs") end
  core.set_ports(
    net,
    { for_core(given.inputs, state.inputs), for_core(given.outputs, state.outputs) }
  )
  state.ports = given
end

---Pictures have their channels last, and most files want them first.
---@param given nn.Ports
---@param shape? nn.Shape of a data set's rows
function ports.check_order(given, shape)
  if not (shape and shape[3] and shape[3] > 1) then return end
  local port = given.inputs[1]
  if shapes.equal(shapes.with_rank(port.shape, 3), shape) then return end
  check.fail(
    "the data's rows are %s, with the channels last, but the model's input is %s. Put a function before it that moves them, such as function(x) return x:reshape(-1, %d):transpose():reshape(-1) end",
    shapes.text(shape),
    shapes.text(port.shape),
    shape[3]
  )
end

return ports
