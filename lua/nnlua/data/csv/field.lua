-- Values as the fields of a CSV file.

local missing = require "nnlua.data.missing"
local text = require "nnlua.support.text"

---Text that a spreadsheet would run as a formula gets an apostrophe, which the reader removes.
---Quotes keep a word from being read as a comment or as missing.
---@param value any
---@return string
return function(value)
  if type(value) == "number" then return value == value and text.exact(value) or "" end
  local words = value == nil and "" or tostring(value)
  if words:find("^['%s]*[=+@-]") or words:find("^'*[\t\r]") then
    words = (words:find("^[=+@-].*'$") and "' " or "'") .. words -- or it would look enclosed
  end
  local needs_quotes = words:find('[",;\t\r\n|]')
    or words:find("^#")
    or (words ~= "" and missing.DEFAULT[words] == true)
  return needs_quotes and '"' .. words:gsub('"', '""') .. '"' or words
end
