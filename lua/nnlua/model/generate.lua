-- net:generate

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local seeds = require "nnlua.support.seeds"
local streams = require "nnlua.model.stream"
local tables = require "nnlua.support.tables"
local vocabularies = require "nnlua.model.vocabulary"

local generate = {}

local RULES = {
  length = check.whole(0, 1 << 24),
  temperature = check.not_negative,
  top_k = check.whole(1),
  seed = check.integer,
}

---Gives a function from the tokens so far to the probabilities of the next. Where the positions run
---out, a stream starts again with the latest half of them.
---@param net nn.Network
---@return fun(tokens: integer[]): number[]
local function predictor(net)
  local state, stream, out, done = core.state(net), streams.try(net), {}, 0
  if not stream then
    return function(tokens)
      local latest = table.move(tokens, math.max(#tokens - state.inputs + 1, 1), #tokens, 1, {})
      local outputs = net:forward(latest)
      local last = state.steps > 1 and #latest * #outputs // state.steps or #outputs
      return table.move(outputs, last - #outputs // state.steps + 1, last, 1, out)
    end
  end
  return function(tokens)
    if stream.most and stream.taken + #tokens - done > stream.most then
      done = #tokens - (done == 0 and stream.most or (stream.most + 1) // 2)
      streams.methods.reset(stream)
    end
    for place = done + 1, #tokens do
      streams.methods.step(stream, tokens[place], out)
    end
    done = #tokens
    return out
  end
end

---@param probabilities number[]
---@param options table
---@return integer
local function draw(probabilities, options)
  local most = options.temperature == 0 and 1 or options.top_k
  if not most and options.temperature == 1 then return core.sample(probabilities) end
  local order = tables.ranking(probabilities)
  if most == 1 then return order[1] end
  local weights, total = {}, 0
  for place = 1, math.min(most or #order, #order) do
    weights[place] = (probabilities[order[place]] / probabilities[order[1]])
      ^ (1 / options.temperature)
    total = total + weights[place]
  end
  return order[core.sample(tables.map(weights, function(weight) return weight / total end))]
end

---@param net nn.Network
---@param prompt? string|integer[]
---@param given? table
---@return string|integer[]
function generate.generate(net, prompt, given)
  local state = core.state(net)
  if given == nil and type(prompt) == "table" and prompt[1] == nil then
    prompt, given = nil, prompt
  end
  local options, vocabulary =
    check.options(given, "generate", RULES, { length = 200, temperature = 1 }), state.vocabulary
  local kinds, last =
    state.program.operations[1].tokens, state.program.layers[#state.program.layers]
  if
    kinds ~= state.outputs // state.steps or last.activation ~= catalog.rows.activation.softmax
  then
    check.fail("generate needs a network that takes tokens, and gives a softmax over the same ones")
  end
  if not vocabulary and type(prompt) ~= "table" then
    check.fail("this network has no vocabulary: train it on nn.data.text, or give a list of tokens")
  end
  local tokens = vocabulary
      and vocabularies.encode(vocabulary, check.string(prompt or "", "the prompt"))
    or check.list_of(check.whole(1, kinds))(prompt, "the prompt")
  local new_line, first = vocabulary and vocabularies.tokens(vocabulary)["\n"], 1
  if not tokens[1] or (vocabulary and vocabulary.by_line) then
    table.insert(tokens, 1, new_line or 1)
    first = 2
  end
  local _ <close> = options.seed and seeds.use(options.seed)
  local predict = predictor(net)
  for _ = 1, options.length do
    local token = draw(predict(tokens), options)
    if token == new_line and assert(vocabulary).by_line then break end
    tokens[#tokens + 1] = token
  end
  if not vocabulary then return tokens end
  return table.concat(
    tables.map(tokens, function(token) return vocabulary.characters[token] end),
    "",
    first
  )
end

return generate
