-- What a network for a table makes of its columns, and what it tells an analyst.
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestTables = {}

local random, NAN = math.random, 0 / 0

function TestTables.setUp()
  math.randomseed(1)
  nn.seed(1)
end

local function table_of(rows, make, target)
  return nn.data.rows(plain.list(rows, make), { target = target or "y" })
end

local function csv(text, options) return nn.data.csv(shell.file("t.csv", text), options) end

local function fitted(data, hidden)
  local net = nn.network_for(data, hidden)
  return net, net:fit(data)
end

local function score(data, split)
  local train, test = data:split(0.8, split)
  local report = fitted(train, { 32, 16 }):evaluate(test)
  return report.accuracy or report.r2
end

local function day(number) return os.date("!%Y-%m-%d", 1000000000 + number * 86400) end

function TestTables.test_a_line_is_learned_out_to_the_ends_of_a_long_tail()
  for _, draw in ipairs { random, function() return math.exp(1.2 * nn.randn(1, 1):get(1, 1)) end } do
    for _, rows in ipairs { 20, 1000 } do
      local data = table_of(rows, function()
        local x = draw()
        return { x = x, y = 3 * x + 2 }
      end)
      local net, history = fitted(data)
      local highest = math.max(table.unpack(data:column("x")))
      lu.assertTrue(net:evaluate(data).r2 > 0.995, rows)
      expect.near(net:predict { x = highest }, 3 * highest + 2, 0.05)
      lu.assertEquals({ history.stopped, history.val_loss ~= nil }, { "patience", rows > 20 })
    end
  end
end

function TestTables.test_wild_values_gaps_and_many_categories_do_no_harm()
  local function with(field)
    return score(table_of(1000, function(i)
      local level = random()
      local row = { level = level, y = 10 * level }
      field(row, i)
      return row
    end))
  end
  lu.assertTrue(with(function(row, i) row.level = i % 100 == 0 and 1e9 or row.level end) > 0.95)
  lu.assertTrue(with(function(row) row.shop = "shop" .. random(300) end) > 0.99)
  lu.assertTrue(with(function(row, i)
    row.note, row.y = i % 3 > 0 and random() or nil, row.y + (i % 3 > 0 and 0 or 20)
  end) > 0.99)
  lu.assertTrue(with(function(row)
    local shop = random(60)
    row.shop, row.y = "shop" .. shop, row.y + shop * 7 % 20
  end) > 0.95)
end

function TestTables.test_dates_give_their_cycles()
  local function later(rows, date_of, y_of)
    local data = table_of(rows, function(i) return { at = date_of(i), y = y_of(i) + random() } end)
    return score(data, { shuffle = false })
  end
  lu.assertTrue(
    later(2000, day, function(i) return 10 * math.sin(i / 365.25 * 2 * math.pi) end) > 0.95
  )
  lu.assertTrue(later(300, day, function(i) return i % 7 < 2 and 10 or 0 end) > 0.95)
  local function hour(i) return os.date("!%Y-%m-%d %H:%M", 1000000000 + i * 3600) end
  lu.assertTrue(later(1000, hour, function(i) return 10 * math.cos(i / 12 * math.pi) end) > 0.95)
end

function TestTables.test_a_positive_target_is_never_predicted_negative()
  local net = fitted(table_of(50, function(i) return { x = i / 2, y = i + 0.5 } end))
  lu.assertEquals(net:predict { x = -10 }, 0)
  lu.assertEquals(net:input_gradient({ -10 }, { 1 }), { 0 })
  lu.assertTrue(
    fitted(table_of(50, function(i) return { x = i / 2, y = i - 1.5 } end)):predict { x = -10 }
      < -15
  )
end

local function mixed()
  local data = nn.data.rows(
    plain.list(
      400,
      function(i)
        return {
          ["Floor area"] = i % 11 > 0 and math.exp(5 * random() ^ 3) or -1,
          town = i > 390 and "New" or ({ "Århus", "Bonn", "Cádiz" })[i % 3 + 1],
          lit = i % 2,
          sold = ({ "yes", "no" })[i % 5 % 2 + 1],
          when = day(i),
          y = random(),
        }
      end
    ),
    { target = "y", missing = -1 }
  )
  return nn.network_for(
    data:split(0.9, { shuffle = false }),
    { 8 },
    { dtype = "float64", activation = "tanh" }
  )
end

function TestTables.test_every_form_of_a_row_is_read_alike()
  local net, path = nn.undump(mixed():dump()), shell.path("m.lua")
  net:export(path)
  local model, head = dofile(path), "floor_area,lit,sold,town,when\n"
  for _, case in ipairs {
    {
      { 2.5, 1, 2, 4, 11600.5 },
      "2.5,1,yes,Århus,2001-10-05 12:00",
      { 2.5, 1, "yes", "Århus", 11600.5 },
    },
    {
      { 900, 1, 2, 4, 21600 },
      "900,True,1,åRHUS,2029-02-20",
      { " 900", true, true, "A\u{30A}RHUS", "2029-02-20" },
    },
    { { NAN, 0, 1, NAN, NAN }, "-1,no,False,New,NA", { -1, "No", 0, "New", NAN } },
    { { NAN, NAN, 1, 1, 0 }, ",,0,BONN,1970-01-01", { nil, "", "FALSE", "bonn ", "1970-01-01" } },
  } do
    local wanted, list = net:forward(nn.tensor(case[1], "float64")), case[3]
    local record =
      { floor_area = list[1], LIT = list[2], sold = list[3], town = list[4], when = list[5] }
    expect.same(net:forward(csv(head .. case[2], { header = true })), wanted, case[2])
    for _, row in ipairs { list, record } do
      expect.same(net:forward(row), wanted, case[2])
      expect.same(net:predict { row, row }, { wanted, wanted }, case[2])
      expect.near(model.predict(row), wanted, 1e-12, case[2])
    end
  end
  for _, row in ipairs {
    { 1, 1, "no" },
    { lit = "maybe" },
    { floor_area = true },
    { when = "2001-02-30" },
    { tonw = "Bonn" },
    { lit = 1, LIT = 1 },
  } do
    expect.error(function() net:predict(row) end)
    lu.assertError(model.predict, row)
  end
  local row, out = { 2.5, 1, "yes", "Bonn", 11600 }, {}
  expect.no_allocation(function() net:forward(row, out) end)
end

function TestTables.test_input_gradients_go_through_the_encoding()
  local net = mixed():mutate { sigma = 0.01 }
  for _, row in ipairs { { 2.5, 1, "no", "Bonn", 11700.3 }, { 900, 7, "no", "Bonn", 13000 } } do
    local gradient = net:input_gradient(row, { 1 })
    for _, place in ipairs { 1, 2, 5 } do
      local function at(change)
        local moved = { table.unpack(row) }
        moved[place] = moved[place] + change
        return net:forward(moved)[1]
      end
      expect.near(gradient[place], (at(1e-4) - at(-1e-4)) / 2e-4, 1e-6)
    end
  end
end

function TestTables.test_a_column_with_nothing_known_is_named()
  local net = fitted(csv("sex,y\n" .. ("male,1.5\nfemale,2\n"):rep(9), { target = "y" }))
  expect.error(
    function() net:predict(csv("sex,y\nM,1\nF,2\n")) end,
    'column "sex"',
    "F, M",
    "female, male"
  )
  lu.assertEquals(net:predict(csv("sex,y\nother,1\n")), { net:predict { NAN } })
  local early =
    csv("a,b,y\n1.5,,1.5\n2,,2\n3,4,5\n", { target = "y" }):split(0.6, { shuffle = false })
  expect.error(function() nn.network_for(early) end, 'column "b" has no value')
  expect.error(
    function() net:blend(fitted(csv("sex,y\nm,7.5\nf,2\n", { target = "y" })), 0.5) end,
    "scale"
  )
end

function TestTables.test_true_yes_and_1_are_one_value()
  local data =
    csv("on,y\n" .. ("True,no\nyes,No\n1,0\nFALSE,1\n0,yes\nyes,no\n"):rep(4), { target = "y" })
  lu.assertEquals(
    { table.unpack(data:column("on"), 1, 6) },
    { "yes", "yes", "yes", "FALSE", "FALSE", "yes" }
  )
  lu.assertEquals(#data:classes(), 2)
  local other = csv("on,y\n1,False\n0,True\n", { target = "y" })
  lu.assertEquals(fitted(data):evaluate(other).accuracy, 1)
end

local function plain_auc(scores, is_positive)
  local wins, count = 0, 0
  for i, high in ipairs(scores) do
    for j, low in ipairs(is_positive(i) and scores or {}) do
      if not is_positive(j) then
        wins, count = wins + (high > low and 1 or high == low and 0.5 or 0), count + 1
      end
    end
  end
  return wins / count
end

function TestTables.test_auc_and_guessing()
  for classes = 2, 4 do
    local data = table_of(
      90,
      function(i) return { x = random(6) / 2, y = "c" .. (i % 9 == 0 and 1 or random(classes)) } end
    )
    local net, actual, total = nn.network_for(data, { 4 }), data:column("y"), 0
    local report, probabilities = net:evaluate(data), net:probabilities(data)
    for _, label in ipairs(data:classes()) do
      local scores = plain.map(probabilities, function(row) return row[label] end)
      total = total + plain_auc(scores, function(i) return actual[i] == label end)
    end
    expect.near(report.auc, total / classes, 1e-12)
    local most =
      math.max(report.support.c1, report.support.c2, report.support.c3 or 0, report.support.c4 or 0)
    lu.assertEquals(report.baseline.accuracy, most / 90)
    lu.assertStrContains(
      tostring(report),
      ("guessing the commonest: accuracy %.2f%%"):format(most / 0.9)
    )
    lu.assertStrContains(nn.plot.roc(net, data):svg(), "c2, AUC")
  end
  local report = nn.network({ 1, 1 }):evaluate({ { 0 }, { 0 } }, { 1, 5 })
  lu.assertEquals(report.baseline, { rmse = 2 })
  lu.assertNil(nn.network({ 1, 1, output = "sigmoid" }):evaluate({ { 0 }, { 1 } }, { 1, 1 }).auc)
end

function TestTables.test_a_threshold_holds_everywhere()
  local data = nn.data.moons(100)
  local net, path = nn.undump(fitted(data):set_threshold(0.05):dump()), shell.path("m.lua")
  net:export(path)
  local model, chosen, between = dofile(path), 0, 0
  for row = 1, #data do
    local x = data:row(row)
    local yes = net:probabilities(x)[1]
    lu.assertEquals({ (net:predict(x)), (model.predict(x)) }, yes >= 0.05 and { 1, 1 } or { 0, 0 })
    chosen, between =
      chosen + (yes >= 0.05 and 1 or 0), between + (yes >= 0.05 and yes < 0.5 and 1 or 0)
  end
  local confusion = net:evaluate(data).confusion
  lu.assertEquals({ confusion[0][1] + confusion[1][1], between > 0 }, { chosen, true })
  expect.error(function() nn.network_for(nn.data.blobs()):set_threshold(0.5) end, "two classes")
end

function TestTables.test_several_yes_or_no_targets()
  local data = table_of(400, function()
    local a, b = random(), random()
    return { a = a, b = b, high = a > 0.5, wide = b > 0.8 and "Yes" or "No" }
  end, { "high", "wide" })
  local net, path = nn.undump(fitted(data, { 8 }):dump()), shell.path("m.lua")
  local report = net:evaluate(data)
  lu.assertTrue(report.accuracy > 0.97 and report.f1.wide > 0.9 and report.aucs.high > 0.99)
  expect.near(report.baseline.accuracy, 0.65, 0.04)
  lu.assertStrMatches(tostring(report), ".*target +precision +recall +F1 +yes +AUC\nhigh .*")
  net:export(path)
  lu.assertEquals(
    { (net:predict { a = 1, b = 0 }), (dofile(path).predict { 1, 0 }) },
    { { true, "No" }, { true, "No" } }
  )
  lu.assertTrue(net:probabilities({ a = 0, b = 1 }).wide > 0.9)
  data:save(path, { predictions = net })
  lu.assertStrContains(
    shell.read(path),
    "predicted_high,predicted_wide,probability_high,probability_wide\n"
  )
end

function TestTables.test_a_scored_file_has_each_probability()
  local data, path =
    nn.data.csv("examples/data/iris.csv", { target = "species" }), shell.path("s.csv")
  local net = nn.network_for(data)
  data:save(path, { predictions = net })
  local scored = nn.data.csv(path)
  expect.same(scored:column("probability_virginica"), net:forward(data):columns(3))
  scored:save(path, { predictions = net })
  lu.assertEquals(nn.data.csv(path):column("predicted_new"), (net:predict(data)))
end

function TestTables.test_importance_finds_what_matters()
  local data = table_of(500, function()
    local a, shop = random(), random(3)
    return { noise = random(), a = a, ["<shop>"] = "s" .. shop, y = a + shop }
  end)
  local importance = fitted(data):importance(data)
  lu.assertEquals({ table.unpack(importance) }, { "<shop>", "a", "noise" })
  -- Shuffling adds twice a term's variance, in units of the target's.
  expect.near(
    { importance["<shop>"], importance.a, importance.noise },
    { 2 * 8 / 9, 2 / 9, 0 },
    0.06
  )
  lu.assertStrMatches(tostring(importance), "column +rise in loss\n<shop> +1%.%d+ +█.*")
  lu.assertStrContains(nn.plot.importance(importance):svg(), "&lt;shop&gt;")
  lu.assertStrContains(tostring(nn.plot.importance(importance)), "<shop> █")
  lu.assertStrContains(tostring(nn.plot.predictions(fitted(data), data)), "exactly right")
end

function TestTables.test_names_filter_and_derive()
  local data = csv("size,town,y\n1.5,Bonn,10.5\n,Rome,20\n4,Bonn,40\n", { target = "y" })
  lu.assertEquals(data:names(), { "size", "town", "y" })
  lu.assertEquals(
    data:filter(function(row) return row.town == "Bonn" end):column("y"),
    { 10.5, 40 }
  )
  lu.assertEquals(#data:filter(function(row, number) return row.size == nil and number == 2 end), 1)
  local derived = data
    :derive("big", function(row) return row.size and row.size > 2 end)
    :derive("y", function(row) return row.y * 2 end)
    :derive("town", function(row) return row.town:sub(1, 1) end)
  lu.assertEquals({ derived:row(3) }, { { 4, "B", true }, 80 })
  lu.assertEquals({ data:row(3) }, { { 4, "Bonn" }, 40 })
  lu.assertEquals(data:derive("y", function(row) return row.y > 15 end):classes(), { false, true })
  expect.error(function()
    data:filter(function(row) return row.twon end)
  end, 'Did you mean "town"')
  expect.error(function()
    data:filter(function() end)
  end, "none of the 3 rows")
  expect.error(function()
    data:derive("z", function() return {} end)
  end, "row 1")
end

function TestTables.test_quartiles_agree_with_sorting()
  for rows = 1, 60 do
    local numbers = plain.list(
      rows,
      function() return random(rows % 2 == 0 and 4 or 1000) + 0.0 end
    )
    local found = require("nnlua.core").quartiles(nn.tensor(numbers):transpose(), 1, rows)
    table.sort(numbers)
    for name, share in pairs { lower = 0.25, median = 0.5, upper = 0.75 } do
      local place = 1 + share * (rows - 1)
      local below, above = numbers[math.floor(place)], numbers[math.ceil(place)]
      expect.near(found[name], below + (above - below) * (place % 1), 1e-12)
    end
  end
  local data = table_of(101, function(i) return { x = i > 2 and i / 2 or -9999, y = 0.5 } end)
  lu.assertStrContains(
    data:describe(),
    "median 25.5, mean -172.5, 2 wild values outside 1.5 to 50.5"
  )
end

function TestTables.test_a_history_says_if_the_loss_was_still_falling()
  local x, y = { { 0 }, { 1 }, { 2 } }, { 5, 4, 9 }
  local net = nn.network { 1, 1 }
  lu.assertStrContains(tostring(net:fit(x, y)), "still falling")
  lu.assertNil(net:fit(x, y, { epochs = 300, optimizer = nn.sgd { lr = 0.1 } }).still_falling)
  local old = nn.load("tests/fixtures/format1/regression.safetensors")
  local animal = require("support.zoo").all().regression
  lu.assertEquals(#nn.undump(old:dump()):fit(animal.data[1]).loss, 100)
end

return { TestTables = TestTables }
