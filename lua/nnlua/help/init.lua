-- nn.help, from the same annotations that editors and the reference use.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local pages = require "nnlua.help.pages"
local text = require "nnlua.support.text"

local help = {}

local WIDTH = 79

local TOUR = [[
Build   net = nn.network{2, 8, 1, activation = "tanh", output = "sigmoid"}
Train   history = net:fit(nn.data.xor(), {epochs = 500, optimizer = "rmsprop"})
Use     net:forward{1, 0}    net:predict{1, 0}    net:evaluate(nn.data.xor())
Look    net:explain({1, 0}, {1})    net:nodes()    net:connections()
Draw    nn.plot.loss(history)    nn.plot.boundary(net, nn.data.xor())

Your own table
        train, test = nn.data.csv("my.csv", {target = "kind"}):split(0.8)
        net = nn.network_for(train, {32, 16})
        net:fit(train, {validation = 0.15, patience = 20})
        net:save("my.safetensors")    net:export("my.lua")

More    help(nn.network), help "fit" or ?net.fit for one call; help(net) for
        an object's methods; help "PAGE" for one of these:
$pages

At the prompt, _ is the last result and a local lasts. Ctrl-C stops a call.]]

---@param start string
---@param words string
---@return string
local function wrapped(start, words)
  local lines, indent = { start }, text.width(start)
  for word in words:gsub("`", ""):gsub("%[(.-)%]%((.-)%)", "%1 (docs/%2)"):gmatch("%S+") do
    local width = text.width(lines[#lines])
    if width > indent and width + 1 + text.width(word) > WIDTH then
      lines[#lines + 1], width = (" "):rep(indent), indent
    end
    lines[#lines] = lines[#lines] .. (width > indent and " " or "") .. word
  end
  return table.concat(lines, "\n")
end

---@param lines string[] of Markdown
---@return string
local function rewrapped(lines)
  local blocks = {}
  for block in (table.concat(lines, "\n"):gsub("\n%- ", "\n\n- ") .. "\n\n"):gmatch("%s*(.-)\n\n") do
    blocks[#blocks + 1] = block:find("^```")
        and block:gsub("\n?```%a*", ""):gsub("\n", "\n  "):sub(2)
      or wrapped("", block)
  end
  return "\n" .. table.concat(blocks, "\n\n")
end

---@param title string
---@param fields nn.HelpField[]
---@return string?
local function field_list(title, fields)
  local lines, width = { title }, 0
  for _, field in ipairs(fields) do
    width = math.max(width, #field.name)
  end
  for i, field in ipairs(fields) do
    lines[i + 1] = wrapped(
      "  " .. field.name .. (" "):rep(width + 2 - #field.name),
      field.text ~= "" and field.text
        or field.type
          :gsub("^nn%.%a*Options$", "a table of options")
          :gsub("nn%.", "")
          :gsub("|", " or ")
    )
  end
  return lines[2] and table.concat(lines, "\n")
end

local TITLES = { option = "Options:", result = "Gives:", name = "Names:" }

---@param entry nn.HelpEntry
---@return string
local function describe(entry)
  local parts = { entry.signature .. "\n" .. wrapped("  ", table.concat(entry.text, " ")) }
  parts[2] = field_list("Takes:", entry.parameters)
  for _, part in ipairs(entry.tables) do
    parts[#parts + 1] = field_list(TITLES[part.title], part.fields)
  end
  parts[#parts + 1] = entry.example[1] and "Example:\n  " .. table.concat(entry.example, "\n  ")
  return table.concat(parts, "\n\n")
end

---@param entries nn.HelpEntry[]
---@return string
local function overview(entries)
  local rows = {}
  for i, entry in ipairs(entries) do
    rows[i] = {
      entry.name,
      text.shorten(table.concat(entry.text, " "):gsub("`", ""):match("^.-%f[.:]"), 56),
    }
  end
  return table.concat(text.columns(rows, "ll"), "\n")
end

---Every public function and table, by the name under which it is documented.
---@return table<string, any>
function help.public()
  local found = {}
  local function add(prefix, fields)
    for name, value in pairs(fields) do
      if type(value) == "function" or prefix == "nn." then
        found[prefix .. name] = not name:find("^__") and value or nil
      end
      if prefix == "nn." and type(value) == "table" then add(prefix .. name .. ".", value) end
    end
  end
  add("nn.", require "nnlua")
  add("net:", core.network_metatable.__index)
  add("tensor:", core.tensor_metatable.__index)
  add("value:", require "nnlua.model.value_methods")
  for prefix, module in pairs {
    ["data:"] = "data.dataset",
    ["search:"] = "evolve",
    ["buffer:"] = "data.replay_buffer",
    ["stream:"] = "model.stream",
    ["figure:"] = "plot.figure",
    ["results:"] = "sweep.results",
  } do
    add(prefix, require("nnlua." .. module).methods)
  end
  return found
end

local PREFIXES = {
  network = "net:",
  tensor = "tensor:",
  ["data set"] = "data:",
  search = "search:",
  ["replay buffer"] = "buffer:",
  stream = "stream:",
  figure = "figure:",
  results = "results:",
}

---@param topic any
---@return string
local function name_of(topic)
  if type(topic) == "string" then return topic end
  for name, value in pairs(help.public()) do
    if value == topic then return name end
  end
  local metatable = debug.getmetatable(topic)
  return PREFIXES[metatable and rawget(metatable, "__name")]
    or check.fail("there is no help for %s: help() gives a tour", core.describe(topic))
end

---A whole name wins. Otherwise the last word counts, since `model.fit` means `net:fit`.
---@param entries nn.HelpEntry[]
---@param name string
---@return nn.HelpEntry[]
local function matches(entries, name)
  local whole, by_word, word = name:gsub(":", "."), {}, name:match("[%w_]*$")
  for _, entry in ipairs(entries) do
    local dotted = entry.name:gsub(":", ".")
    local has_field = entry.tables[1]
      and entry.tables[1].title == "name"
      and require("nnlua.model.catalog").rows[entry.name:sub(4)][word]
    if dotted == whole or (dotted == "nn." .. whole and whole ~= word) then return { entry } end
    by_word[#by_word + 1] = (dotted:match("[%w_]*$") == word or has_field) and entry or nil
  end
  return by_word
end

---@param entries nn.HelpEntry[]
---@param words string
---@return string? the calls whose description has a word that starts so
local function mentions(entries, words)
  local found, pattern = {}, "%f[%w]" .. words:lower():gsub("%p", "%%%0")
  for _, entry in ipairs(#words > 3 and entries or {}) do
    local all = { table.concat(entry.text, " ") }
    for _, part in ipairs(entry.tables) do
      for _, field in ipairs(part.fields) do
        all[#all + 1] = field.name .. " " .. field.text
      end
    end
    found[#found + 1] = table.concat(all, " "):lower():find(pattern) and entry or nil
  end
  return found[1]
    and ("These calls mention %s:\n\n%s"):format(core.describe(words), overview(found))
end

---@param topic? any
---@return string
function help.text(topic)
  local entries, titles, words = {}, {}, {}
  local name = topic ~= nil and topic ~= require "nnlua" and name_of(topic)
  for i, page in ipairs(pages.read()) do
    if name == pages.NAMES[i] then
      local introduction = rewrapped(page.introduction)
      return ("%s\n%s\n\n%s"):format(page.title, introduction, overview(page.entries))
    end
    titles[i] = pages.NAMES[i]
    table.move(page.entries, 1, #page.entries, #entries + 1, entries)
  end
  if not name then
    return (TOUR:gsub("%$pages", wrapped((" "):rep(8), table.concat(titles, ", "))))
  end

  local found, members = {}, {}
  for i, entry in ipairs(name:find(":$") and {} or matches(entries, name)) do
    found[i] = describe(entry)
  end
  for i, entry in ipairs(entries) do
    words[i] = entry.name:match("[%w_]*$")
    members[#members + 1] = entry.name:match("^.*[.:]") == name:gsub("[^:]$", "%0.") and entry
      or nil
  end
  found[#found + 1] = members[1] and overview(members)
  found[1] = found[1] or mentions(entries, name)
  local nearest = not found[1] and check.nearest(name:match("[%w_]*$"), words)
  return found[1] and table.concat(found, "\n\n")
    or check.fail(
      "there is no help for %s%s",
      core.describe(name),
      nearest and ('. Did you mean "%s"?'):format(nearest) or ": help() gives a tour"
    )
end

---@param topic? any
function help.help(topic) print(help.text(topic)) end

return help
