-- A figure is a description. It is drawn on demand, for the terminal or as SVG.

local check = require "nnlua.support.check"
local core = require "nnlua.core"

---@class nn.Description
---@field kind "chart"|"matrix"|"diagram"|"bars"|"gallery"|"blocks"|"heat"
---@field title? string

local methods = {}
local Figure = { __name = "figure", __index = check.guard(methods, "a figure") }

local checked = check.instance(Figure, "a figure")

local RULES = { width = check.whole(30, 1000), height = check.whole(8, 500), color = check.boolean }

---@param figure nn.Description
---@param given? table
---@return string
function methods.text(figure, given)
  local columns, lines = core.terminal(1)
  local options = check.options(given, "text", RULES, {
    width = math.min(math.max(columns or 80, 30), 110),
    height = math.min(math.max((lines or 24) - 2, 8), 24),
    color = require("nnlua.support.text").allows_color(1),
  })
  return require("nnlua.plot.terminal." .. checked(figure).kind)(
    figure,
    options.width,
    options.height
  ):text(options.color)
end

Figure.__tostring = methods.text

local SIZE_RULES = { width = check.whole(200, 4000), height = check.whole(200, 4000) }

---@param figure nn.Description
---@param given? table
---@return string
function methods.svg(figure, given)
  local size = check.options(given, "a figure as SVG", SIZE_RULES)
  return require("nnlua.plot.svg." .. checked(figure).kind)(figure, size):text(size)
end

---@param figure nn.Description
---@param path string
---@param options? table
function methods.save(figure, path, options)
  if path ~= "-" and not check.string(path, "the path"):lower():find("%.svg$") then
    check.fail(
      "a figure is saved as SVG, so its path must end in .svg, unlike %s",
      core.describe(path)
    )
  end
  core.write_file(path, { methods.svg(figure, options) })
end

check.strict_methods("figure:", methods)

return {
  methods = methods,
  ---@type fun(description: table): nn.Figure
  new = function(description) return setmetatable(description, Figure) end,
}
