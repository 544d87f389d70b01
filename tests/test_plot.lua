local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"
local text = require "nnlua.support.text"

local TestPlot = {}

local ODD = '</text><script>&"\27[31m\xff\n日本'

local function gallery()
  nn.seed(1)
  local data = nn.data.rows(
    { { 0.5, 0, ODD }, { 1, 1, "b" }, { 0, 1, "c" } },
    { header = { ODD, "y", "kind" } }
  )
  local net, many = nn.network_for(data, { 3 }), nn.data.blobs(200, { classes = 40 })
  local history = net:fit(data, { validation = data })
  return {
    nn.plot.loss(history, history, { labels = { ODD, "other" }, title = ODD:rep(9) }),
    nn.plot.loss(net:fit(data, { epochs = 0 })),
    nn.plot.activation("gelu", "softmax", { forward = math.sin, derivative = math.cos }),
    nn.plot.boundary(net, data),
    nn.plot.boundary(nn.network { 2, 1 }, { { 1, 1 } }, { 7 }),
    nn.plot.scatter(data),
    nn.plot.confusion(net:evaluate(data)),
    nn.plot.confusion(nn.network_for(many):evaluate(many)),
    nn.plot.network(net, { 1, 0 }, { heat = data }),
    nn.plot.network(net:tograph():connect(1, 7), { heat = true }),
    nn.plot.network(nn.network { 784, 300, 9, 9, 9, 9, 9, 9, 9, 10 }, nn.rand(1, 784)),
    nn.plot.line { 5 },
    nn.plot.line { 3, 3, 3 },
    nn.plot.line { 0 / 0, math.huge },
    nn.plot.line { -1e308, 1e308 },
    nn.plot.line { 1e-310, 3e-310 },
    nn.plot.line({ 0, -1, 1e-9, 1 }, { log = true, xlabel = ODD, ylabel = ODD }),
    nn.plot.line(nn.randn(1e6, 1)),
    nn.plot.line(nn.randn(1e5, 1), nn.randn(1e5, 1)),
  }
end

function TestPlot.test_every_figure_fits_its_width_with_no_control_codes()
  for number, figure in ipairs(gallery()) do
    for _, width in ipairs { 40, 80 } do
      local drawn = figure:text { width = width, color = false }
      lu.assertTrue(utf8.len(drawn) and not drawn:find("[\0-\9\11-\31]"), drawn)
      for line in drawn:gmatch("[^\n]+") do
        lu.assertTrue(text.width(line) <= width, ("figure %d:\n%s"):format(number, drawn))
      end
    end
    lu.assertNil(figure:text({ color = true }):gsub("\27%[0[%d;]*m", ""):find("\27"))
  end
end

function TestPlot.test_every_svg_is_well_formed_small_and_keeps_text_as_text()
  for number, figure in ipairs(gallery()) do
    local path = shell.path(number .. ".svg")
    figure:save(path)
    local svg = shell.read(path)
    lu.assertTrue(#svg < 1e6 and not svg:find("NaN") and not svg:find("inf"), path)
    lu.assertEquals(
      shell.output("xmllint --xpath 'count(//*[local-name()=\"script\"])' " .. path),
      "0\n"
    )
  end
end

function TestPlot.test_points_land_where_the_axes_say()
  local svg = nn.plot.line({ 0, 5, 10 }, { 100, 300, 200 }):svg()
  local function y_of(label)
    return svg:match('y="([%d.]+)"[^>]*"end"[^>]*>' .. label .. "<") - 0.35 * 13
  end
  local path = { svg:match('d="M(%S+) (%S+)h0L(%S+) (%S+)L(%S+) ([%d.]+)"') }
  for i, expected in ipairs { 0, y_of(100), 280, y_of(300), 560, y_of(200) } do
    lu.assertAlmostEquals(tonumber(path[i]), expected, 0.11)
  end
end

function TestPlot.test_thinning_keeps_a_lone_spike()
  local y = nn.zeros(1, 1e6)
  y:set(1, 654321, 1)
  lu.assertStrMatches(nn.plot.line(y):text { width = 80, color = false }, " +1 ┤ +[^ \n].*")
end

function TestPlot.test_the_boundary_is_where_the_network_puts_it()
  local net = nn.network({ 2, 1, output = "sigmoid" }):set_parameters { 1, 0, 0 }
  local drawn = nn.plot.boundary(net, { { -1, -1 }, { 1, 1 } }, { 0, 1 }):text { color = false }
  local blank, shaded = drawn:match("\n[^\n]*│( +)([·]+)\n")
  lu.assertAlmostEquals(#blank, utf8.len(shaded), 1)
end

function TestPlot.test_the_worked_example_shows_its_numbers()
  local net = nn.network({ 2, 3, 1, activation = "sigmoid", bias = false })
    :set_parameters { 0.8, 0.4, 0.3, 0.2, 0.9, 0.5, 0.3, 0.5, 0.9 }
  local figure = nn.plot.network(net, { 1, 1 })
  for _, words in ipairs { "N[1][2]", "1.3", "0.786", "1.23", "0.8", "0.2" } do
    lu.assertStrContains(figure:svg(), ">" .. words .. "<")
    lu.assertStrContains(figure:text { width = 80, height = 22 }, words)
  end
end

function TestPlot.test_a_loss_that_spans_decades_gets_a_log_axis()
  lu.assertStrContains(tostring(nn.plot.loss { loss = { 1, 0.1, 0.001 } }), "log scale")
  lu.assertNotStrContains(tostring(nn.plot.loss { loss = { 1, 0.5 } }), "log scale")
end

function TestPlot.test_mistakes()
  expect.error(function() nn.plot.line({ 1, 2 }, { 1 }) end, "2 values of x", "1 of y")
  expect.error(function() nn.plot.line({ 1 }, { titel = "" }) end, '"title"')
  expect.error(function() nn.plot.line({ 1 }):save("a.png") end, ".svg")
  expect.error(
    function() nn.plot.boundary(nn.network { 3, 1 }, { 1, 2, 3 }, 1) end,
    "2 inputs, not 3"
  )
end

return { TestPlot = TestPlot }
