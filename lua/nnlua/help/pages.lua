-- Reads the annotations in meta/, the one source of the editor's hints, the help and the reference.

local pages = {}

pages.NAMES = {
  "general",
  "tensors",
  "activations",
  "networks",
  "values",
  "images",
  "sequences",
  "training",
  "inspection",
  "graphs",
  "agents",
  "data",
  "files",
  "plots",
  "sweeps",
}

---@class nn.HelpField
---@field name string
---@field type string
---@field text string

---@class nn.HelpEntry
---@field name string such as "nn.network" or "net:fit"
---@field signature string
---@field text string[] lines of Markdown
---@field example string[]
---@field parameters nn.HelpField[]
---@field tables {title: string, fields: nn.HelpField[]}[] of its options and results

---@class nn.HelpPage
---@field title string
---@field introduction string[]
---@field entries nn.HelpEntry[]

---Splits "name type text", where the type may hold spaces inside brackets or after a colon.
---@param line string
---@return nn.HelpField
local function field_of(line)
  local name, rest = line:match("^(%S+) ?(.*)$")
  local masked = rest:gsub("%b()", function(part) return ("x"):rep(#part) end)
  for _, pattern in ipairs { "%b{}", "%b<>", ": " } do
    masked = masked:gsub(pattern, function(part) return ("x"):rep(#part) end)
  end
  local length = #masked:match("^%S*")
  name = name:find("^%[") and "..." or name:gsub("%?$", "")
  return { name = name, type = rest:sub(1, length), text = rest:sub(length + 2) }
end

---@param block string[] the lines of one comment, and the declaration under it
---@param classes table<string, nn.HelpField[]>
---@return nn.HelpEntry?
local function read_block(block, classes)
  local entry, in_example, fields =
    { text = {}, example = {}, parameters = {}, tables = {} }, false, nil
  local function link(title, type)
    local linked = classes[type:match("^[%w.]*")]
    if linked and linked[1] and linked[1].text .. linked[#linked].text ~= "" then
      table.insert(entry.tables, { title = title, fields = linked })
    end
  end
  for _, line in ipairs(block) do
    local tag, rest = line:match("^%-%-%-@(%a+) ?(.*)")
    if tag == "class" then
      fields = {}
      classes[rest:match("^[%w.]+")] = fields
    elseif tag == "field" and fields then
      table.insert(fields, field_of(rest))
    elseif tag == "param" then
      table.insert(entry.parameters, field_of(rest))
      link("option", entry.parameters[#entry.parameters].type:match("^[%w.]*Options") or "")
    elseif tag == "return" or tag == "type" then
      link(tag == "type" and "name" or "result", rest)
    elseif line:find("^%-%-%-```") then
      in_example = not in_example
    elseif not tag and line:find("^%-%-%-") then
      table.insert(in_example and entry.example or entry.text, line:sub(4))
    end
  end
  local declaration = block[#block]
  entry.signature = declaration:match("^function (.*) end$") or declaration:match("^([%w_.]+) = ")
  entry.name = entry.signature and entry.signature:match("^[^(]+")
  return entry.name and entry.text[1] and entry or nil
end

---@param name string
---@return string
local function source_of(name)
  local module = "nnlua.meta." .. name
  local embedded = package.preload[module] -- the program carries these files as text
  if embedded then return embedded() end
  local path =
    debug.getinfo(1, "S").source:sub(2):gsub("help/pages%.lua$", "meta/" .. name .. ".lua")
  local file <close> = assert(io.open(path))
  return file:read("a")
end

---@return nn.HelpPage[]
function pages.read()
  local all, classes = {}, {}
  for number, name in ipairs(pages.NAMES) do
    local page, block = { introduction = {}, entries = {} }, {}
    for line in (source_of(name) .. "\n"):gmatch("(.-)\n") do
      if line:find("^%-%- # ") then
        page.title = line:sub(6)
      elseif line == "--" or line:find("^%-%- ") then
        table.insert(page.introduction, line:sub(4))
      elseif line ~= "" then
        block[#block + 1] = line
      elseif block[1] then
        page.entries[#page.entries + 1], block = read_block(block, classes), {}
      end
    end
    all[number] = page
  end
  return all
end

return pages
