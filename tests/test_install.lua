local lu = require "luaunit"
local shell = require "support.shell"

local TestInstall = {}

function TestInstall.setUp() lu.skipIf(shell.sanitized, "stock Lua cannot load a sanitized module") end

function TestInstall.test_install_and_uninstall()
  local root = shell.folder()
  local make = ("make -s BUILD=%s PROGRAM=%s DESTDIR=%s PREFIX=/opt -o all "):format(
    shell.build,
    shell.program,
    root
  )
  shell.output(make .. "install")
  local xor = shell.file("xor.lua", shell.read("examples/xor.lua"))
  local paths =
    "LUA_PATH='opt/share/lua/V/?.lua;opt/share/lua/V/?/init.lua' LUA_CPATH='opt/lib/lua/V/?.so' "
  local stock = paths:gsub("V", _VERSION:sub(5)) .. shell.lua
  local by_program = shell.output(("cd %s && env -i opt/bin/nnlua %s"):format(root, xor))
  lu.assertStrContains(by_program, "After training")
  lu.assertEquals(shell.output(("cd %s && %s %s"):format(root, stock, xor)), by_program)
  shell.output(make .. "uninstall")
  lu.assertEquals(shell.output("find " .. root .. " -type f"), "")
end

function TestInstall.test_make_names_a_missing_dependency()
  local _, errors, code =
    shell.run(("make BUILD=%s PROGRAM=%s LUA_CFLAGS="):format(shell.path(), shell.path()))
  lu.assertNotEquals(code, 0)
  lu.assertStrContains(errors, "liblua5.4-dev")
end

return { TestInstall = TestInstall }
