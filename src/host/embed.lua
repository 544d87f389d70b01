-- Writes the C file that carries Lua modules inside the program: lua5.4 embed.lua FILE... > out.c

local entries = {}

---@param module string
---@param chunk_name string
---@param path string
local function embed(module, chunk_name, path)
  local file <close> = assert(io.open(path, "rb"))
  local text = file:read("a")
  -- Annotation files are read by the help, not run.
  if module:find("%.meta%.") then text = ("return %q"):format(text) end
  text = string.dump(assert(load(text, chunk_name))) -- compiling would be most of the start-up
  local bytes = text:gsub(
    ".",
    function(byte) return byte:byte() .. (byte == "\n" and ",\n" or ",") end
  )
  local array = "text" .. #entries
  print(("static const unsigned char %s[] = {%s};"):format(array, bytes))
  table.insert(entries, ('{"%s", "%s", %s, sizeof %s},'):format(module, chunk_name, array, array))
end

print('#include "host/library.h"')
for _, path in ipairs(arg) do
  local name = path:gsub("^lua/nnlua/", ""):gsub("^src/", "")
  local module = ("nnlua/" .. name):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  embed(module, "@[nnlua]/" .. name, path)
end
embed("dkjson", "@dkjson.lua", assert(package.searchpath("dkjson", package.path)))
print(("const EmbeddedFile embedded_files[] = {\n%s\n{0}};"):format(table.concat(entries, "\n")))
