rockspec_format = "3.0"
package = "nnlua"
version = "dev-1"

-- `luarocks make` builds the folder that it is run in. For `luarocks build`, name your clone here.
source = { url = "git+file:///usr/local/src/nnlua" }

description = {
  summary = "A neural-network workbench: a fast CPU engine in which every number can be seen",
  license = "MIT",
}

-- The C libraries come from the system: `make deps` installs them, and the build names any that is
-- missing.
dependencies = { "lua >= 5.4, < 5.6" }

build = {
  type = "make",
  variables = {
    BUILD = "build/rock",
    PROGRAM = "build/rock/bin",
    CFLAGS = "$(CFLAGS)",
    LUA = "$(LUA)",
    LUA_CFLAGS = "-I$(LUA_INCDIR)",
    BINDIR = "$(BINDIR)",
    LIBDIR = "$(LIBDIR)",
    LUADIR = "$(LUADIR)",
  },
  copy_directories = { "docs", "examples" },
}
