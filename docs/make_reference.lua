-- Prints reference.md from the annotations in lua/nnlua/meta/. `make docs` runs it.

local pages = require("nnlua.help.pages").read()

---@param lines string[]
local function paragraph(lines)
  local text = table.concat(lines, "\n"):gsub("^\n", "")
  if text ~= "" then print("\n" .. text) end
end

---@param title string
---@param fields nn.HelpField[]
local function list_fields(title, fields)
  local lines = { ("| %s | meaning |"):format(title), "|---|---|" }
  for _, field in ipairs(fields) do
    assert(field.text ~= "", field.name .. " has no meaning")
    lines[#lines + 1] = ("| `%s` | %s |"):format(field.name, field.text)
  end
  paragraph(lines)
end

print("# Reference\n\n<!-- Written by `make docs` from lua/nnlua/meta/. Edit those files. -->")
local links = {}
for number, page in ipairs(pages) do
  links[number] = ("[%s](#%s)"):format(page.title, page.title:lower():gsub(" ", "-"))
end
paragraph { table.concat(links, " · ") }

for _, page in ipairs(pages) do
  paragraph { "## " .. page.title }
  paragraph(page.introduction)
  for _, entry in ipairs(page.entries) do
    paragraph { "### `" .. entry.signature .. "`" }
    paragraph(entry.text)
    local notes = {}
    for _, parameter in ipairs(entry.parameters) do
      notes[#notes + 1] = parameter.text ~= ""
          and ("- `%s`: %s"):format(parameter.name, parameter.text)
        or nil
    end
    paragraph(notes)
    for _, part in ipairs(entry.tables) do
      list_fields(part.title, part.fields)
    end
    if entry.example[1] then paragraph { "```lua", table.concat(entry.example, "\n"), "```" } end
  end
end
