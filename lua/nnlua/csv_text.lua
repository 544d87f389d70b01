-- Values as the fields of a CSV file.

local text = require "nnlua.text"

---Text that a spreadsheet would run as a formula gets an apostrophe, which the reader removes.
---@param value any
---@return string
return function(value)
  if type(value) == "number" then return value == value and text.exact(value) or "" end
  local words = value == nil and "" or tostring(value)
  if words:find("^['%s]*[=+@-]") or words:find("^'*[\t\r]") then words = "'" .. words end
  return words:find('[",;\t\r\n|]') and '"' .. words:gsub('"', '""') .. '"' or words
end
