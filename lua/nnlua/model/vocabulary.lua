-- The characters that a network's tokens stand for.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"

local vocabularies = {}

---@class nn.Vocabulary
---@field characters string[]
---@field by_line boolean whether each row is a line, which starts and ends with "\n"

---@param text string
---@return string with one way to write each accent and each end of a line
function vocabularies.clean(text)
  if text:find("\r", 1, true) then text = text:gsub("\r\n?", "\n") end
  return core.normalize(text)
end

---@param character string
---@param place string
---@return any never
function vocabularies.fail_for_unknown(character, place)
  return check.fail(
    "%s has the character %s (U+%04X), which the network does not know",
    place,
    core.describe(character),
    utf8.codepoint(character)
  )
end

local tokens_of = setmetatable({}, { __mode = "k" })

---@param vocabulary nn.Vocabulary
---@return table<string, integer>
function vocabularies.tokens(vocabulary)
  tokens_of[vocabulary] = tokens_of[vocabulary] or labels.numbers(vocabulary.characters)
  return tokens_of[vocabulary]
end

---@param vocabulary nn.Vocabulary
---@param text string
---@return integer[]
function vocabularies.encode(vocabulary, text)
  local tokens, list = vocabularies.tokens(vocabulary), {}
  if not utf8.len(text) then check.fail("the text is not UTF-8") end
  for character in vocabularies.clean(text):gmatch(utf8.charpattern) do
    list[#list + 1] = tokens[character] or vocabularies.fail_for_unknown(character, "the text")
  end
  return list
end

---@param characters string[]
---@param state nn.State
function vocabularies.check_fit(characters, state)
  local kinds = state.program.operations[1].tokens
  if kinds ~= #characters or state.output_shape[2] ~= kinds or not state.program.keeps_steps then
    check.fail(
      "the text has %d characters, so the network needs nn.tokens(steps, %d) and a softmax of %d at every step",
      #characters,
      #characters,
      #characters
    )
  end
end

return vocabularies
