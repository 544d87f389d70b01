-- Text, and windows of a table.
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestSeries = {}

local function spelt(data, row)
  local characters = data:classes()
  return plain.map({ data:row(row) }, function(tokens)
    return table.concat(plain.map(tokens, function(token) return characters[token] or "_" end))
  end)
end

function TestSeries.test_text_as_people_save_it()
  local clean = "añ\n€😀b\n"
  local gzip = shell.file("text", clean)
  shell.output("gzip " .. gzip)
  for name, path in pairs {
    clean = shell.file("text", clean),
    windows = shell.file("text", "\u{feff}" .. clean:gsub("\n", "\r\n")),
    decomposed = shell.file("text", (clean:gsub("ñ", "n\u{303}"))),
    wide = shell.file("text", shell.output("iconv -f UTF-8 -t UTF-16", clean)),
    gzip = gzip .. ".gz",
  } do
    local data = nn.data.text(path, { length = 4 })
    lu.assertEquals(
      { #data, spelt(data, 1), spelt(data, 2) },
      { 2, { "añ\n€", "ñ\n€😀" }, { "😀b__", "b\n__" } },
      name
    )
    lu.assertEquals(spelt(nn.data.text(path, { lines = true }), 1), { "\nañ_", "añ\n_" }, name)
  end
  local latin = shell.file("text", "one\ntw\xf6")
  expect.error(function() nn.data.text(latin) end, "line 2", "encoding")
  lu.assertEquals(nn.data.text(latin, { encoding = "latin1" }):classes()[7], "ö")
  expect.error(
    function() nn.data.text(shell.file("text", "a\n\nlong"), { lines = true, length = 4 }) end,
    "line 3"
  )
  expect.error(function() nn.data.text(shell.file("text", "")) end, "too little")
end

local function writer(contents, options, hidden)
  local data = nn.data.text(shell.file("text", contents), options)
  local net = nn.network_for(data, hidden or { nn.embedding(8), nn.gru(16) }, { seed = 1 })
  net:fit(data, { epochs = 150, optimizer = nn.adam { lr = 0.02 } })
  return nn.undump(net:dump()), data
end

function TestSeries.test_the_vocabulary_travels_with_the_model()
  local net = writer(("añb€"):rep(20), { length = 6 })
  lu.assertEquals(net:classes(), { "a", "b", "ñ", "€" })
  lu.assertEquals(net:generate("b€", { length = 9, temperature = 0 }), "b€añb€añb€a")
  lu.assertEquals(
    net:evaluate(nn.data.text(shell.file("text", "ñb€"), { length = 3 })).accuracy,
    1
  )
  expect.error(function() net:generate("aé") end, "é", "U+00E9")
  expect.error(
    function() net:loss(nn.data.text(shell.file("text", "abz"), { length = 6 })) end,
    '"z"'
  )
  lu.assertTrue(net:stream():step("a")[3] > 0.9)
end

function TestSeries.test_generating_goes_past_the_last_position()
  local net = writer(
    ("abcdefg"):rep(20),
    { length = 4 },
    { nn.embedding(8), nn.positions(), nn.transformer(1) }
  )
  lu.assertEquals(net:generate("abcdef", { length = 15, top_k = 1 }), ("abcdefg"):rep(3))
end

function TestSeries.test_samples_follow_the_probabilities_and_repeat()
  local net = writer("ab\nab\nab\nc\n", { lines = true })
  local function share(options)
    local count = 0
    for _ = 1, 400 do
      count = count + (net:generate(nil, options) == "c" and 1 or 0)
    end
    return count / 400
  end
  nn.seed(1)
  expect.near({ share(), share { temperature = 0.5 }, share { top_k = 1 } }, { 0.25, 0.1, 0 }, 0.06)
  local function wild(options) return net:generate("a", options) .. net:generate("c", options) end
  lu.assertEquals(wild { temperature = 9, seed = 3 }, wild { temperature = 9, seed = 3 })
  nn.seed(2)
  local first = wild { temperature = 9 }
  nn.seed(2)
  lu.assertEquals(wild { temperature = 9 }, first)
end

local function dated(dates, value)
  local lines = plain.list(
    #dates,
    function(row) return dates[row] .. "," .. (value or tonumber)(row) + 0.5 end
  )
  return nn.data.csv(
    shell.file("series.csv", "when,level\n" .. table.concat(lines, "\n")),
    { target = "level" }
  )
end

local function days(count)
  return plain.list(count, function(day) return os.date("!%Y-%m-%d", (19000 + day) * 86400) end)
end

function TestSeries.test_no_window_crosses_a_split()
  local windows = dated(days(60)):windows { past = 4, ahead = 2 }
  lu.assertEquals({ #windows, windows:row(2) }, { 55, { 2.5, 3.5, 4.5, 5.5 }, { 6.5, 7.5 } })
  local function check_apart(train, test)
    lu.assertEquals(select(2, train:row(#train))[2] + 1, test:row(1)[1])
  end
  local train, test = windows:split(0.8)
  check_apart(train, test)
  lu.assertEquals({ #train, #test }, { 40, 10 })
  for before, after in windows:folds(3) do
    check_apart(before, after)
  end
  local net = nn.network { { 4, 1 }, nn.flatten(), 2 }
  local history = net:fit(windows, { epochs = 1, validation = 0.2, optimizer = nn.sgd { lr = 0 } })
  expect.near({ history.loss, history.val_loss }, { net:loss(train), net:loss(test) }, 1e-5)
  expect.error(function() windows:split(0.8, { shuffle = true }) end, "overlap")
  expect.error(function() dated(days(60)):split(0.8):windows { past = 4 } end, "shuffled")
end

function TestSeries.test_dates_are_checked_and_carried_on()
  for phrase, dates in pairs {
    ["out of order"] = { "2024-01-03", "2024-01-02", "2024-01-01" },
    repeated = { "2024-01-01", "2024-01-02", "2024-01-02" },
    ["line 4: 2024-01-05 follows 2024-01-02"] = { "2024-01-01", "2024-01-02", "2024-01-05" },
  } do
    expect.error(function() dated(dates):windows { past = 1 } end, phrase)
  end
  for expected, dates in pairs {
    ["2024-03-31 00:00"] = { "2023-12-31", "2024-01-31", "2024-02-29" },
    ["2025-01-01 00:00"] = { "2022-01-01", "2023-01-01", "2024-01-01" },
    ["2024-01-09 00:00"] = { "2024-01-04", "2024-01-05", "2024-01-08" },
    ["2024-01-02 00:10"] = { "2024-01-01 23:40", "2024-01-01 23:50", "2024-01-02 00:00" },
  } do
    local series = dated(dates)
    local _, next_dates = nn.network_for(series:windows { past = 1 }):forecast(series)
    lu.assertEquals(os.date("!%Y-%m-%d %H:%M", math.floor(next_dates[1] * 86400 + 0.5)), expected)
  end
  lu.assertEquals(
    #dated({ "2024-01-01", "2024-01-02", "2024-01-05" }):windows { past = 1, gaps = true },
    2
  )
end

function TestSeries.test_a_forecast_follows_a_trend_out_of_its_range()
  local function level(day) return 5000 + 3 * day + 20 * math.sin(day * 2 * math.pi / 7) end
  local series = dated(days(200), level)
  local train, test = series:windows({ past = 14, ahead = 2 }):split(0.7)
  local net = nn.network_for(train, { nn.gru(16), nn.last() }, { seed = 1 })
  net:fit(train, { epochs = 150, optimizer = nn.adam { lr = 0.01 } })
  net = nn.undump(net:dump())
  local report, squares = net:evaluate(test), 0
  for row = 1, #test do
    local x, y = test:row(row)
    squares = squares + (y[1] - x[14]) ^ 2 + (y[2] - x[14]) ^ 2
  end
  expect.near(report.baseline.rmse, math.sqrt(squares / #test / 2), 1e-9)
  lu.assertStrContains(tostring(report), "repeating the last value")
  lu.assertTrue(report.rmse < report.baseline.rmse / 5)
  expect.near(
    net:forecast(series, 5),
    plain.list(5, function(step) return level(200 + step) + 0.5 end),
    2e-3
  )
  expect.same(net:forecast(test, 5), (net:forecast(series, 5)))
end

function TestSeries.test_other_columns_are_inputs_whose_future_is_unknown()
  local rows = plain.list(
    30,
    function(row)
      return { sky = row % 2 == 0 and "sun" or "rain", price = row / 2, sales = row * 1.5 }
    end
  )
  local series = nn.data.rows(rows, { target = "sales" })
  local windows = series:windows { past = 2 }
  lu.assertEquals({ windows:row(1) }, { { 0.5, 1, 0, 1.5, 1, 0, 1, 3 }, 4.5 })
  expect.error(function() nn.network_for(windows):forecast(series, 2) end, "price", "ahead = 2")
  windows = nn.data.rows(rows, { target = "sky" }):windows { past = 2 }
  local net = nn.network_for(windows, { nn.gru(4), nn.last() })
  net:fit(windows, { epochs = 100, optimizer = nn.adam { lr = 0.05 } })
  lu.assertEquals(net:predict(windows), windows:column("sky"))
end

function TestSeries.test_a_date_axis_has_round_dates()
  for expected, last in pairs {
    ["01%-01 12:00.*01%-02 00:00"] = 19724,
    ["2024%-04.*2024%-07"] = 20100,
    ["2030.*2040"] = 28000,
  } do
    lu.assertStrMatches(
      nn.plot.line({ 19723, last }, { 1, 2 }, { dates = true }):svg(),
      ".*>" .. expected .. "<.*"
    )
  end
end

return { TestSeries = TestSeries }
