-- One of the networks that nn.learn averages.

local activations = require("nnlua.model.catalog").callables("activation")
local core = require "nnlua.core"
local dense = require("nnlua.layers.dense").dense
local dropout = require("nnlua.layers.dropout").dropout
local losses = require("nnlua.model.catalog").callables("loss")
local network = require("nnlua.model.network").network
local parameter = require("nnlua.model.functions").parameter
local scaling = require "nnlua.model.scaling"
local suited = require "nnlua.data.network_for"

local members = {}

local WIDTH, DEPTH, DROPOUT = 128, 3, 0.1
local SCALE_PACE = 15 -- how much faster than the weights an input's scale is learned
local AVERAGING = 0.3 -- the share of the latest weights in the running average, at each check

---@class nn.Member
---@field ends nn.Ends
---@field net nn.Network that trains
---@field average nn.Network of its weights; it gives the last sums
---@field first_scales nn.Tensor of the inputs
---@field trainer userdata
---@field validation nn.Examples
---@field guess nn.Tensor
---@field reviews integer
---@field lowest number loss on the validation rows
---@field kept nn.Tensor the average that had it
---@field sharpness number the factor on the last sums that had it
local Member = {}
Member.__index = Member

---@param ends nn.Ends
---@return number
function members.rate_for(ends) return ends.output == "linear" and 0.003 or 0.002 end

---@param ends nn.Ends
---@return string
function members.describe(ends)
  return ("%d%s-%d"):format(ends.inputs, ("-" .. WIDTH):rep(DEPTH), ends.outputs)
end

---The inputs start at a size that makes the first layer learn as fast as the others, however many
---columns there are.
---@param ends nn.Ends
---@param seed integer
---@return nn.Member
function members.new(ends, seed)
  local scales = core.tensor(ends.sizes) * math.sqrt(WIDTH / ends.scaling.columns)
  local function layer(units, activation, gain)
    return dense(units, activation, { init = { "normal", 0, gain / math.sqrt(WIDTH) } })
  end
  ---@type table<any, any>
  local spec = {
    ends.inputs,
    function(x) return x * ((1 + SCALE_PACE * parameter(ends.inputs)) * scales) end,
    optimizer = require("nnlua.train.optimizers").adamw {
      betas = { 0.9, 0.95 },
      weight_decay = 0.15,
    },
    seed = seed,
  }
  for depth = 1, DEPTH do
    table.move(
      { layer(WIDTH, "silu", depth == 1 and 1 or 1.4), dropout(DROPOUT) },
      1,
      2,
      #spec + 1,
      spec
    )
  end
  spec[#spec + 1] = layer(ends.outputs, nil, 0.3)
  local average = network(spec)
  scaling.attach(average, ends.scaling)
  spec.output = ends.output
  local net = suited.attach(network(spec), ends)
  return setmetatable({
    ends = ends,
    net = net,
    average = average,
    first_scales = scales,
    reviews = 0,
    lowest = math.huge,
    kept = net:parameters(),
    sharpness = 1,
  }, Member)
end

---The last sums of a network that only knows how common each answer is.
---@param ends nn.Ends
---@param train nn.Examples
---@return nn.Tensor
local function guess_for(ends, train)
  if ends.output == "linear" then return core.zeros(1, ends.outputs) end
  if ends.output == "sigmoid" then
    local yes = train.y:sum(1) + 0.5
    return core.tensor((yes / (train.rows + 1 - yes)):log(), "float32")
  end
  local logs = ((core.tensor(core.count_codes(train.y, 1, ends.outputs)) + 0.5) / train.rows):log()
  return core.tensor(logs - logs:mean(), "float32")
end

---@param train nn.Examples
---@param validation nn.Examples
---@param batch integer
function Member:prepare(train, validation, batch)
  self.validation, self.guess = validation, guess_for(self.ends, train)
  self.net:set_weights(-1, self.net:weights(-1), self.guess)
  self.trainer =
    core.trainer(self.net, train.x, train.y, { batch = batch, shuffle = true, scale = train.scale })
end

---A classifier grows too sure of itself long before it stops getting better, so it is judged with its
---sums drawn towards a guess as far as that helps.
---@return number loss
---@return number sharpness
function Member:score()
  local output, x, y = self.ends.output, self.validation.x, self.validation.y
  if output == "linear" then return core.mean_loss(self.average, x, y), 1 end
  local loss_of = output == "softmax" and losses.categorical_cross_entropy
    or losses.binary_cross_entropy
  local sums, lowest, best = self.average:forward(x) - self.guess, math.huge, 1
  for softening = 0, 12 do
    local sharpness = 0.8 ^ softening
    local loss = loss_of(activations[output](sums * sharpness + self.guess), y)
    if loss >= lowest then break end
    lowest, best = loss, sharpness
  end
  return lowest, best
end

---@return boolean whether it has improved
function Member:review()
  self.reviews = self.reviews + 1
  self.average:blend(self.net, math.max(AVERAGING, 2 / (self.reviews + 1)))
  local loss, sharpness = self:score()
  local has_improved = loss < self.lowest
  if has_improved then
    self.lowest, self.sharpness, self.kept = loss, sharpness, self.average:parameters()
  end
  return has_improved
end

---At its best, as a dense chain with the scales and the sharpness folded into its weights.
---@return nn.Network
function Member:best()
  local spec, source =
    { self.ends.inputs, activation = "silu", output = self.ends.output, seed = 0 },
    self.average:set_parameters(self.kept)
  for depth = 1, DEPTH + 1 do
    spec[depth + 1] = depth > DEPTH and self.ends.outputs or WIDTH
  end
  local chain, scales = network(spec), (1 + SCALE_PACE * source:weights(1)) * self.first_scales
  for layer = 1, DEPTH + 1 do
    local weights, bias = source:weights(layer + 1)
    if layer == 1 then weights = weights * scales:transpose() end
    if layer > DEPTH then
      weights, bias = weights * self.sharpness, (bias - self.guess) * self.sharpness + self.guess
    end
    chain:set_weights(layer, weights, bias)
  end
  return chain
end

return members
