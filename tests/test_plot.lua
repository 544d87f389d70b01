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
    nn.plot.network(net, { 1, 0 }, { target = ODD, names = { [1] = ODD } }),
    nn.plot.network(
      nn.network { { 4, 4, 1 }, nn.conv(2, 3, { name = ODD }), nn.mean_pool(), 2 },
      nn.rand(1, 16),
      { target = { 0, 1 } }
    ),
    nn.plot.network(
      nn.network { 1, table.unpack(nn.zeros(1, 40):map(function() return 2 end):totable()[1]) },
      { blocks = true }
    ),
    nn.plot.features(nn.network { { 9, 30, 1 }, nn.conv(70, 3, { name = ODD }) }, nn.rand(1, 270)),
    nn.plot.features(nn.network { { 300, 2 }, nn.gru(3) }, nn.rand(1, 600)),
    nn.plot.attention(
      nn.network { { 2, 2 }, nn.attention(2) },
      nn.rand(1, 4),
      { labels = { ODD, 2 } }
    ),
    nn.plot.attention(nn.network { { 200, 2 }, nn.attention(1) }, nn.rand(1, 400)),
    nn.plot.line({ 1, 2 }, { ylim = { 5, 6 } }),
    nn.plot.line({ -1e308, 1e308, 0 }, { ylim = { 0, 1e-300 }, xlim = { 1.5, 9 } }),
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

-- The figures are those of worked example B, by hand.
function TestPlot.test_the_backward_pass_shows_each_delta_and_gradient()
  local net = nn.network({ 2, 3, 1, activation = "sigmoid", bias = false })
    :set_parameters { 0.8, 0.4, 0.3, 0.2, 0.9, 0.5, 0.3, 0.5, 0.9 }
  local svg = nn.plot.network(net, { 1, 1 }, { target = 0 }):svg()
  for _, words in ipairs {
    "δ 2.47",
    "δ 0.145",
    "δ 0.208",
    "δ 0.475",
    "1.8",
    "1.94",
    "1.7",
    "0.475",
    "w 0.9",
  } do
    lu.assertStrContains(svg, ">" .. words .. "<")
  end
  expect.error(function() nn.plot.network(net, { target = 0 }) end, "needs a row")
end

function TestPlot.test_nodes_go_by_their_class_and_scaling_is_marked()
  local data = nn.data.csv("examples/data/iris.csv", { target = "species" })
  local svg = nn.plot.network(nn.network_for(data, { 2 })):svg()
  for _, words in ipairs { "virginica", "petal_width", "inputs*" } do
    lu.assertStrContains(svg, ">" .. words .. "<")
  end
end

function TestPlot.test_a_tile_has_the_boundarys_colours()
  local palette = require "nnlua.plot.palette"
  local net = nn.network({ 2, 1, output = "sigmoid" }):set_parameters { 50, 0, 0 }
  local tile = nn.plot.network(net, { heat = true }).columns[2].units[1].heat
  for class, value in ipairs { tile[1], tile[#tile] } do -- the left is the first class
    lu.assertEquals(palette.heat(value), palette.tint(palette.series(class), palette.WHITE, 0.9))
  end
  local seen = {}
  for class = 1, 16 do
    lu.assertNil(seen[palette.series(class)])
    seen[palette.series(class)] = true
  end
end

function TestPlot.test_no_series_paints_over_another()
  local x, y = nn.rand(1, 2000), nn.rand(1, 2000)
  local drawn = nn.plot
    .scatter({ x = x, y = y }, { x = y, y = x })
    :text { width = 40, height = 12, color = false }
  local first, second = select(2, drawn:gsub("●", "")), select(2, drawn:gsub("▲", ""))
  lu.assertAlmostEquals(first / (first + second), 0.5, 0.15)
end

function TestPlot.test_a_line_is_cut_at_the_limits()
  local svg = nn.plot.line({ 0, 4, 8 }, { 0, 4, 0 }, { xlim = { 1, 9 }, ylim = { 0, 2 } }):svg()
  lu.assertStrContains(svg, 'd="M0 200h0L70 0M350 0h0L490 400"')
  lu.assertStrContains(
    nn.plot.line({ 1, 2 }):svg { width = 900, height = 250 },
    'width="900" height="250" viewBox="0 0 900 250"'
  )
  lu.assertStrContains(tostring(nn.plot.line({ "2024-01-05", "2024-09-09" }, { 1, 2 })), "2024-04")
  expect.error(function() nn.plot.line({ 1 }, { xlim = { 2, 1 } }) end, "low to high")
  expect.error(function() nn.plot.line({ "1/2/2024" }, { 1 }) end, "2024-03-31")
end

function TestPlot.test_feature_maps_and_attention_are_the_networks_own()
  local net, x = nn.network { { 2, 3, 1 }, nn.conv(2, 1, "linear") }, { 1, 2, 3, 4, 5, 6 }
  local figure = nn.plot.features(net:set_weights(1, { { 1, -2 } }, { 0, 0 }), x)
  expect.near(figure.panels[2].values, nn.tensor(x) * -2 / figure.high, 1e-6)
  -- With the identity as its values and as its last product, attention gives out its weights.
  net = nn.network { { 3, 3 }, nn.attention(1, { bias = false }), dtype = "float64" }
  local eye = nn.tensor { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }
  net:set_weights(1, nn.concat { nn.randn(3, 6), eye }, eye)
  x = expect.flatten(eye)
  expect.near(nn.plot.attention(net, x).panels[1].values, net:forward(x), 1e-12)
  expect.error(function() nn.plot.attention(nn.network { 2, 1 }, { 1, 2 }) end, "no attention")
end

function TestPlot.test_a_loss_that_spans_decades_gets_a_log_axis()
  lu.assertStrContains(tostring(nn.plot.loss { loss = { 1, 0.1, 0.001 } }), "log scale")
  lu.assertNotStrContains(tostring(nn.plot.loss { loss = { 1, 0.5 } }), "log scale")
end

function TestPlot.test_mistakes()
  expect.error(function() nn.plot.line({ 1, 2 }, { 1 }) end, "2 values of x", "1 of y")
  expect.error(function() nn.plot.line { 1, 2, title = "a" } end, '"title"')
  expect.error(function() nn.plot.line({ -1, -2 }, { log = true }) end, "above 0")
  expect.error(function() nn.plot.line({ 1.7e9 }, { 1 }, { dates = true }) end, "86400")
  expect.error(function() nn.plot.line({ 1 }, { titel = "" }) end, '"title"')
  expect.error(function() nn.plot.line({ 1 }):save("a.png") end, ".svg")
  expect.error(
    function() nn.plot.boundary(nn.network { 3, 1 }, { 1, 2, 3 }, 1) end,
    "2 inputs, not 3"
  )
end

return { TestPlot = TestPlot }
