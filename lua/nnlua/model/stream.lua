-- net:stream

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local one_step = require "nnlua.model.one_step"

local stream = { methods = {} }

---@class nn.Stream
---@field whole nn.Network
---@field net nn.Network of one step
---@field most? integer steps
---@field taken integer
---@field changes? integer to the whole network's weights, when they were last copied
---@field row number[] for a step that is one number
---@field width integer of a step
local Stream = { __name = "stream", __index = check.guard(stream.methods, "a stream") }

local checked = check.instance(Stream, "a stream")

---@param net nn.Network
---@return nn.Stream?
---@return string? why there is none
function stream.try(net)
  local step, most = one_step(net)
  if not step then return nil, tostring(most) end
  local fields = {
    whole = net,
    net = step,
    most = most or false,
    taken = 0,
    changes = 0,
    row = {},
    width = core.state(step).inputs,
  }
  return (setmetatable(fields, Stream))
end

---@param net nn.Network
---@return nn.Stream
function stream.stream(net)
  local running, problem = stream.try(net)
  return running or check.fail("this network cannot stream: %s", problem)
end

---@param self nn.Stream
---@param x any
---@return any one row
local function row_of(self, x)
  local vocabulary = type(x) == "string" and core.state(self.whole).vocabulary
  if vocabulary then
    local tokens = require("nnlua.model.vocabulary").encode(vocabulary, x)
    x = #tokens == 1 and tokens[1] or x
  end
  if type(x) == "number" and self.width == 1 then
    self.row[1] = x
    return self.row
  end
  local is_row = type(x) == "table" and rawlen(x) == self.width and type(x[1]) ~= "table"
  if not (is_row or core.is_tensor(x) and x:shape() == 1) then
    check.fail(
      "a stream takes one step at a time, of %d number(s), not %s",
      self.width,
      core.describe(x)
    )
  end
  return x
end

---@param self nn.Stream
---@param x any
---@param out? table|nn.Tensor
---@return any
function stream.methods.step(self, x, out)
  if checked(self).taken == self.most then
    check.fail(
      "the stream has had all %d steps that its network has positions for: call reset, and give it the latest ones again",
      self.most
    )
  end
  self.changes = core.follow(self.net, self.whole, self.changes)
  out = self.net:forward(row_of(self, x), out)
  self.taken = self.taken + 1
  return out
end

---@param self nn.Stream
---@return nn.Stream
function stream.methods.reset(self)
  core.clear_state(checked(self).net)
  self.taken = 0
  return self
end

check.strict_methods("stream:", stream.methods)

return stream
