-- Numbers and columns as text, the same in every locale.

local core = require "nnlua.core"

local text = {}

---@param format string for one number
---@param value number
---@return string
function text.format(format, value)
  if value ~= value then return "NaN" end
  return (format:format(value + 0.0):gsub("[^%w%+%- ]+", "."))
end

---@param value number
---@param digits? integer significant ones; 4 by default
---@return string
function text.number(value, digits)
  digits = digits or 4
  local size = math.abs(value)
  if size >= 10 ^ digits and size < 1e9 then return text.format("%.0f", value) end
  return text.format("%." .. digits .. "g", value)
end

---As `tostring`, with a decimal point in every locale.
---@param value any
---@return string
function text.of(value)
  if math.type(value) ~= "float" then return tostring(value) end
  return (tostring(value):gsub("[^%w%+%-]+", "."))
end

---As `text.of`, with as many digits as a float needs to read back the same.
---@param value any
---@return string
function text.exact(value)
  return math.type(value) == "float" and core.exact(value) or tostring(value)
end

---@param count integer
---@param noun? string in the singular
---@return string
function text.count(count, noun)
  local digits = tostring(count):reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^,", "")
  if not noun then return digits end
  return digits .. " " .. noun .. (count == 1 and "" or noun:find("s$") and "es" or "s")
end

---A user's value as valid UTF-8 on one line, with no control codes.
---@param value any
---@return string
function text.plain(value)
  local words = text.of(value)
  if not words:find("[^ -~]") then return words end
  if not utf8.len(words) then words = words:gsub("[\128-\255]", "?") end
  return (
    words:gsub("[\0-\31\127]", " "):gsub("\194[\128-\159]", " "):gsub("\239\191[\190\191]", "?")
  )
end

---@param descriptor integer 1 for stdout, 2 for stderr
---@return boolean
function text.allows_color(descriptor)
  return core.terminal(descriptor) ~= nil
    and (os.getenv("NO_COLOR") or "") == ""
    and os.getenv("TERM") ~= "dumb"
end

---Columns on a terminal.
---@type fun(words: string): integer
text.width = core.width

---@param words string valid UTF-8
---@param most integer columns
---@return string
function text.shorten(words, most)
  if text.width(words) <= most then return words end
  local kept = words:sub(1, (utf8.offset(words, most) or #words + 1) - 1)
  while text.width(kept) >= most and kept ~= "" do
    kept = kept:sub(1, utf8.offset(kept, -1) - 1)
  end
  return kept .. "…"
end

---The first values of a list, or one field of each, in about one line.
---@param values any[]
---@param field? string
---@param most? integer columns; 56 by default
---@param count? integer of the whole list, if `values` is only its start
---@return string
function text.list(values, field, most, count)
  local shown = ""
  for i, value in ipairs(values) do
    local name = text.shorten(text.plain(field and value[field] or value), 24)
    if i > 1 and text.width(shown .. name) > (most or 56) then
      return ("%s and %s more"):format(shown, text.count((count or #values) - i + 1))
    end
    shown = i > 1 and shown .. ", " .. name or name
  end
  return shown
end

---Lines up rows of cells.
---@param rows any[][]
---@param alignment? string a letter for each column, "l" or "r"; the rest go right
---@param gap? string
---@return string[] lines
function text.columns(rows, alignment, gap)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, text.width(text.of(cell)))
    end
  end
  for number, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      local words = text.of(cell)
      local padding = (" "):rep(widths[column] - text.width(words))
      cells[column] = (alignment or ""):sub(column, column) == "l" and words .. padding
        or padding .. words
    end
    lines[number] = table.concat(cells, gap or "  "):gsub(" +$", "")
  end
  return lines
end

---The places to show of a long list: its start and its end, with `false` for the gap.
---@param count integer
---@param most integer
---@return (integer|false)[]
function text.abridge(count, most)
  local places = {}
  for place = 1, math.min(count, most) do
    places[place] = (count <= most or place <= most // 2) and place
      or place > most // 2 + 1 and count - most + place
  end
  return places
end

return text
