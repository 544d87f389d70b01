local lu = require "luaunit"
local shell = require "support.shell"

local TestDocs = {}

function TestDocs.test_the_reference_is_up_to_date()
  local written = shell.output(shell.program .. " docs/make_reference.lua")
  lu.assertTrue(written == shell.read("docs/reference.md"), "run make docs")
end

-- A page's snippets run in order, as one script, in a folder of their own.
function TestDocs.test_every_snippet_runs()
  local snippets = 0
  for page in shell.output("ls README.md docs/*.md"):gmatch("%S+") do
    local parts = {}
    for code in shell.read(page):gmatch("```lua\n(.-)```") do
      parts[#parts + 1] = code
    end
    snippets = snippets + #parts
    local script = shell.file(page:gsub("%W", "_") .. ".lua", table.concat(parts, ";"))
    local folder = shell.folder()
    shell.output(
      ("cp -r examples %s && cd %s && %s %s"):format(folder, folder, shell.program, script)
    )
  end
  lu.assertTrue(snippets > 10)
end

return { TestDocs = TestDocs }
