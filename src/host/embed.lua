-- Writes the C file that carries Lua modules inside the program, and their bytecode into a folder
-- beside it: lua5.4 embed.lua FOLDER FILE... > out.c

local folder, entries = table.remove(arg, 1), {}

---@param module string
---@param chunk_name string
---@param path string
local function embed(module, chunk_name, path)
  local file <close> = assert(io.open(path, "rb"))
  local text = file:read("a")
  -- Annotation files are read by the help, not run.
  if module:find("%.meta%.") then text = ("return %q"):format(text) end
  local array = "text" .. #entries
  local bytecode <close> = assert(io.open(folder .. "/" .. module, "wb"))
  bytecode:write(string.dump(assert(load(text, chunk_name)))) -- compiling would be most of the start-up
  local name = folder:match("[^/]*$") .. "/" .. module
  print(('static const unsigned char %s[] = {\n#embed "%s"\n};'):format(array, name))
  table.insert(entries, ('{"%s", "%s", %s, sizeof %s},'):format(module, chunk_name, array, array))
end

print('#include "host/library.h"')
for _, path in ipairs(arg) do
  local name = path:gsub("^lua/nnlua/", ""):gsub("^src/", "")
  local module = ("nnlua/" .. name):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  embed(module, "@[nnlua]/" .. name, path)
end
print(("const EmbeddedFile embedded_files[] = {\n%s\n{}};"):format(table.concat(entries, "\n")))
