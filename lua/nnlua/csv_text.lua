-- Values as the fields of a CSV file.

local core = require "nnlua.core"

---Text that a spreadsheet would run as a formula gets an apostrophe, which the reader removes.
---@param value any
---@return string
return function(value)
  if type(value) == "number" then
    return math.type(value) == "integer" and tostring(value)
      or value == value and core.exact(value)
      or ""
  end
  local words = value == nil and "" or tostring(value)
  if words:find("^['%s]*[=+@-]") or words:find("^'*[\t\r]") then words = "'" .. words end
  return words:find('[",;\t\r\n|]') and '"' .. words:gsub('"', '""') .. '"' or words
end
