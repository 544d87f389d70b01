-- Writes the C file that carries Lua modules inside the program: lua5.4 embed.lua FILE... > out.c

local entries = {}
print('#include "host/library.h"')
for number, path in ipairs(arg) do
  local file <close> = assert(io.open(path, "rb"))
  local text = file:read("a")
  -- Annotation files are read by the help, not run.
  if path:find("/meta/") then text = ("return %q"):format(text) end
  local bytes = text:gsub(
    ".",
    function(byte) return byte:byte() .. (byte == "\n" and ",\n" or ",") end
  )
  print(("static const unsigned char text%d[] = {%s};"):format(number, bytes))

  local name = path:gsub("^lua/nnlua/", ""):gsub("^src/", "")
  local module = ("nnlua/" .. name):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  entries[number] = ('{"%s", "@[nnlua]/%s", text%d, sizeof text%d},'):format(
    module,
    name,
    number,
    number
  )
end
print(("const EmbeddedFile embedded_files[] = {\n%s\n{0}};"):format(table.concat(entries, "\n")))
