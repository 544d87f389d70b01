-- nn.data.text: rows of characters, each with the next one as its target.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local grids = require "nnlua.data.grids"
local labels = require "nnlua.model.labels"
local tables = require "nnlua.support.tables"
local vocabularies = require "nnlua.model.vocabulary"

local texts = {}

local MOST_STEPS = 1 << 16
local RULES =
  { length = check.whole(1, MOST_STEPS), lines = check.boolean, encoding = check.string }

---@param text string
---@param place integer
---@return integer
local function line_at(text, place) return select(2, text:sub(1, place):gsub("\n", "")) + 1 end

---@param path string
---@param encoding? string
---@return string
local function read(path, encoding)
  local text, problem = core.read_text(path, encoding or "UTF-8")
  if problem and text == "" and not encoding and path ~= "-" then -- UTF-16 starts with a mark that is no UTF-8
    local wide, its_problem = core.read_text(path, "UTF-16LE")
    if not wide:find("^\u{feff}") then
      wide, its_problem = core.read_text(path, "UTF-16BE")
    end
    if wide:find("^\u{feff}") then
      text, problem = wide, its_problem
    end
  end
  if problem then check.fail("cannot read %s, line %d: %s", path, line_at(text, #text), problem) end
  return vocabularies.clean(text:find("^\u{feff}") and text:sub(4) or text)
end

---@param text string
---@param path string
---@param most integer steps
---@return string with a "\n" before and after each line, and no empty ones
local function as_lines(text, path, most)
  for start, line in text:gmatch("()([^\n]+)") do
    if #line >= most and utf8.len(line) >= most then
      check.fail(
        "%s, line %d has %d characters, which with its end is more than the length of %d. For running text, leave out lines",
        path,
        line_at(text, start --[[@as integer]]),
        utf8.len(line),
        most
      )
    end
  end
  return (("\n" .. text .. "\n"):gsub("\n\n+", "\n"))
end

---@param path string
---@param given? table
---@return nn.Dataset
function texts.text(path, given)
  local options = check.options(given, "nn.data.text", RULES, { lines = false })
  local text = read(check.string(path, "the path"), options.encoding)
  if options.lines then text = as_lines(text, path, options.length or 1024) end
  if utf8.len(text) < 2 then check.fail("%s has too little text to learn from", path) end
  local x, y, codes =
    core.cut_text(text, options.length or options.lines and 1 or 64, options.lines)
  if #codes < 2 or #codes > labels.MOST then
    check.fail(
      "%s has %d different characters: a network takes from 2 to %d",
      path,
      #codes,
      labels.MOST
    )
  end
  local targets = grids.targets(y)
  return grids.new({
    parts = { x, y },
    targets = targets,
    task = "text",
    vocabulary = { characters = tables.map(codes, utf8.char), by_line = options.lines },
    gap = 0,
    path = path,
  }, targets)
end

---@param data nn.Dataset
---@param vocabulary nn.Vocabulary
---@return nn.Dataset with the tokens of that
function texts.with_vocabulary(data, vocabulary)
  local own, known, parts = assert(data.vocabulary).characters, vocabularies.tokens(vocabulary), {}
  if table.concat(own) == table.concat(vocabulary.characters) then return data end
  for part, tokens in ipairs(data.parts) do
    local map, column = { 0 }, tokens:reshape(-1, 1)
    for token, character in ipairs(own) do
      local is_unknown = not known[character] and core.find_cell(column, 1, token)
      map[token + 1] = is_unknown and vocabularies.fail_for_unknown(character, data.path)
        or known[character]
        or 0
    end
    local order = core.tensor(column + 1, "float64")
    parts[part] = core
      .take(core.tensor(map, "float32"):transpose(), order, 1, (order:shape()))
      :reshape(#data, -1)
  end
  return require("nnlua.data.dataset").new(
    tables.merged(data, { parts = parts, vocabulary = vocabulary })
  )
end

local is_causal = setmetatable({}, { __mode = "k" })

---A test, since functions can mix steps in any way. Other weights than its own hide nothing behind zeros.
---@param net nn.Network
---@return boolean
local function sees_ahead(net)
  local state = core.state(net)
  if is_causal[state.program] or require("nnlua.model.one_step")(net) then return false end
  local _ <close> = require("nnlua.support.seeds").use(1)
  local probe, kinds =
    require("nnlua.model.state").twin(net):reset():mutate(), state.output_shape[2]
  local x = core.rand(1, state.inputs):map(function(share) return math.floor(share * kinds) + 1 end)
  for _, cut in ipairs { 1, state.inputs // 2, state.inputs - 1 } do
    if cut >= 1 and cut < state.inputs then
      local later = x:columns(cut + 1, state.inputs)
        :map(function(token) return token % kinds + 1 end)
      local change = probe:forward(core.concat({ x:columns(1, cut), later }, 2)) - probe:forward(x)
      if change:columns(1, cut * kinds):abs():max() > 1e-7 then return true end
    end
  end
  is_causal[state.program] = true
  return false
end

---@param net nn.Network
function texts.check_causal(net)
  if not sees_ahead(net) then return end
  check.fail(
    "each target is the next character, which this network could simply copy: %s",
    select(2, require("nnlua.model.one_step")(net))
  )
end

---@param data nn.Dataset
---@param state nn.State
---@return nn.Tensor x
---@return nn.Tensor y
function texts.for_network(data, state)
  local vocabulary, rows, length =
    state.vocabulary or assert(data.vocabulary), data.parts[1]:shape()
  vocabularies.check_fit(vocabulary.characters, state)
  if length > state.inputs then
    check.fail(
      "the network takes %d steps, but the rows of %s have %d: read it with that length",
      state.inputs,
      data.path,
      length
    )
  end
  local function padded(tokens)
    return length == state.inputs and tokens
      or core.concat({ tokens, core.zeros(rows, state.inputs - length) }, 2)
  end
  local parts = texts.with_vocabulary(data, vocabulary).parts
  return padded(parts[1]), padded(parts[2])
end

return texts
