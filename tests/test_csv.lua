local core = require "nnlua.core"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestCsv = {}

local function read(contents, options)
  return nn.data.csv(shell.file("table.csv", contents), options)
end

-- Every row as text, so that NaN compares equal.
local function contents(data)
  return plain.list(#data, function(i)
    local inputs, target = data:row(i)
    inputs[#inputs + 1] = target
    return table.concat(
      plain.map(inputs, function(v) return v ~= v and "missing" or tostring(v) end),
      "|"
    )
  end)
end

local CLEAN = "petal_length,colour,count,kind\n1.5,red,1200,a\n-0.25,blue,,b\n30,red,7,a\n"
local ROWS = { "1.5|red|1200.0|a", "-0.25|blue|missing|b", "30.0|red|7.0|a" }

function TestCsv.test_files_as_people_save_them()
  local semicolons = CLEAN:gsub(",", ";")
  local variants = {
    CLEAN,
    semicolons,
    CLEAN:gsub(",", "\t"),
    semicolons:gsub("%.", ","),
    CLEAN:gsub("(-?%d)%.(%d+)", '"%1,%2"'),
    "\u{feff}" .. CLEAN,
    CLEAN:gsub("\n", "\r\n"),
    CLEAN:gsub("\n", "\r"),
    CLEAN:sub(1, -2),
    CLEAN:gsub("[^,\n]+", '"%0"'),
    CLEAN:gsub(",", " , "),
    CLEAN:gsub("petal_length", " Petal Length"):gsub("kind", "KIND"),
    "\n" .. CLEAN:gsub("\n", "\n\n,,,\n"),
    "Flowers of 2024\n\n" .. CLEAN,
    "Flowers, by kind,,\nsecond line,,,\n" .. CLEAN,
    "sep=;\n" .. semicolons,
    CLEAN:gsub("\n", ",\n"),
    CLEAN:gsub("kind\n", "kind,\n"),
    CLEAN:gsub("1200", '"1,200"'),
    CLEAN:gsub("1200", "$1200.00"):gsub("%-0.25", "−25%%"),
    CLEAN:gsub("%-0.25", "(0.25)"),
    CLEAN:gsub("30,red", "30,Red"),
    shell.output("gzip", CLEAN),
  }
  for missing in ("NA N/A NaN null ? NULL #N/A"):gmatch("%S+") do
    variants[#variants + 1] = CLEAN:gsub(",,", "," .. missing .. ",")
  end
  for _, variant in ipairs(variants) do
    local data = read(variant, { target = "kind" })
    lu.assertEquals(contents(data), ROWS, variant)
    lu.assertEquals(data:column("petal_length"), { 1.5, -0.25, 30 })
  end
  lu.assertEquals(contents(read(CLEAN:match("\n(.*)"), { target = 4 })), ROWS)
  lu.assertEquals(
    contents(read(CLEAN:match("\n(.*)"), { header = { "a", "b", "c", "d" }, target = "d" })),
    ROWS
  )
end

function TestCsv.test_quotes()
  local data = read('a,b\n"x, ""y""",1\n"two\r\nlines",2\n5" nail,3\n', { columns = "a" })
  lu.assertEquals(data:column("a"), { 'x, "y"', "two\r\nlines", '5" nail' })
  expect.error(function() read('a,b\n"two\nlines",2\n\nx,oops\ny,1\n') end, "line 5")
  expect.error(function() read('a,b\nx,1\n"open,2\ny,3\n') end, "line 3", "never closed")
  expect.error(function() read('a,b\n"open,2\n"y",3\n') end, "line 2", "quote")
end

function TestCsv.test_encodings()
  local latin = "name,n\ncaf\xe9,1\n"
  expect.error(function() read(latin) end, "line 2", "encoding")
  lu.assertEquals(read(latin, { encoding = "windows-1252" }):column("name"), { "café" })
  local wide = "\xff\xfe" .. latin:gsub(".", "%0\0")
  expect.error(function() read(wide) end, "encoding")
  expect.error(function() read(("a,b\n1,2\n"):gsub(".", "%0\0") .. "") end, "encoding")
  lu.assertEquals(read(wide, { encoding = "UTF-16" }):column("name"), { "café" })
  expect.error(function() read(latin, { encoding = "runic" }) end, '"runic" is unknown')
end

function TestCsv.test_never_a_silent_misread()
  expect.error(
    function() read(CLEAN .. "1,red,a\n") end,
    "table.csv, line 5",
    "3 fields, not 4",
    '"kind"'
  )
  expect.error(function() read(CLEAN .. "1,red,2,a,more\n") end, "line 5", "column 5", '"more"')
  expect.error(function() read(CLEAN:gsub("\n", ",\n") .. "1,red,a,\n") end, "line 5")
  expect.error(function() read("a,b\n1,2,3\n4,5,6\n7,8,9\n") end, "line 2")
  expect.error(function() read("1,2\n3,4,5\n6,7,8\n") end, "line 1")
  expect.error(
    function() read(CLEAN .. "oops,red,2,a\n") end,
    "table.csv, line 5",
    '"petal_length"',
    '"oops"'
  )
  expect.error(
    function() read(CLEAN .. CLEAN:match("\n(.*)"):rep(3000) .. "1,red,12o,a\n") end,
    "line 9005",
    '"count"',
    '"12o"'
  )
  expect.error(function() read("x,y\n1.5,1\n2.5,1\n?!,1\n?!,1\n?!,1\n") end, "line 4", '"?!"')
  expect.error(function() read('a,b\n"1,234",1\n"2,500",2\n') end, "line 2", "1,234", "decimal")
  expect.error(function() read("1,oops,3\n4,5,6\n7,8,9\n") end, "header = true")
  expect.error(
    function() read(CLEAN, { target = "knid" }) end,
    'Did you mean "kind"',
    "petal_length, colour, count"
  )
  expect.error(function() read("a,a\n1,2\n") end, 'both named "a"')
  expect.error(function() read("") end, "no rows")
  expect.error(function() read("a,b\n") end, "no rows")
end

function TestCsv.test_a_decimal_mark_that_first_shows_late()
  local data = read("a;b\n" .. ("1;2\n"):rep(3000) .. "1;2,5\n")
  lu.assertEquals(data:row(3001), { 1, 2.5 })
end

function TestCsv.test_numbers_are_read_as_lua_reads_them()
  math.randomseed(1)
  local words = {
    "9007199254740993",
    "1e23",
    "4.9e-324",
    "1.7976931348623157e308",
    ".5",
    "5.",
    "+1E+2",
    "0.30000000000000004",
    "123456789012345678901234567890",
  }
  for i = #words + 1, 20000 do
    words[i] = ("%%.%d%s")
      :format(math.random(19), i % 2 == 0 and "e" or "g")
      :format((math.random() - 0.5) * 10.0 ^ math.random(-30, 30))
  end
  for digits = 0, 10 do
    for _ = 1, 20 do
      words[#words + 1] = ("%d"):format(math.random(-10 ^ digits, 10 ^ digits))
    end
  end
  local values = read("x\n" .. table.concat(words, "\n")):column("x")
  expect.same(values, plain.map(words, function(word) return tonumber(word) + 0.0 end))
  for _, value in ipairs(values) do
    lu.assertEquals(tonumber(core.exact(value)) + 0.0, value)
  end
end

function TestCsv.test_tasks()
  local function with_targets(list, task)
    return read("x,y\n0.5," .. list:gsub(" ", "\n0.5,"), { target = "y", task = task })
  end
  lu.assertEquals(with_targets("b a b"):classes(), { "a", "b" })
  lu.assertEquals(with_targets("TRUE false True"):classes(), { false, true })
  lu.assertEquals(with_targets("1 0 1.0"):classes(), { 0, 1 })
  lu.assertNil(with_targets("1 2.5 1 1 1 1"):classes())
  lu.assertNil(with_targets("5 8 13 21 34 55 89"):classes())
  expect.error(function() with_targets("1 2 3 1 2 3 1 2") end, 'task = "classify"', '"y"')
  lu.assertEquals(with_targets("1 2 3 1 2 3 1 2", "classify"):classes(), { 1, 2, 3 })
  lu.assertStrContains(tostring(with_targets("1 2 3 1 2 3 1 2", "regress")), "task: regress y")
  expect.error(function() with_targets("1 b", "regress") end, "line 3", '"b"')
end

function TestCsv.test_dates()
  local function days(list, kind)
    return read("d,n\n" .. list:gsub("|", ",1\n") .. ",1", { types = { d = kind } })
  end
  for _, list in ipairs {
    "1970-01-02|2024-02-29",
    "1970/1/2|2024-02-29T01:30:00+01:30",
    "02.01.1970|29.2.2024 00:00",
    "2/1/1970|29/02/2024",
    "1/2/1970|2/29/2024 12:00 AM",
    '2 Jan 1970|"February 29, 2024"',
  } do
    lu.assertEquals(days(list):column("d"), { 1, 19782 }, list)
  end
  lu.assertEquals(days("1970-01-01 18:00"):column("d"), { 0.75 })
  lu.assertEquals(days("1/2/70", "date_dmy"):column("d"), { 31 })
  expect.error(function() days("1/2/1970|3/4/1970"):tensors() end, "line 2", "date_dmy")
  expect.error(function() days("2023-02-28|2023-02-29|2023-03-01") end, "line 3", "not a date")
end

function TestCsv.test_columns_that_cannot_be_inputs()
  local file = "Id,n,name,year,size,empty,y\n"
    .. table.concat(
      plain.list(
        12,
        function(i)
          return ("%d,%d,item %d,%d,%d,,%d\n"):format(i * 3, i, i, 2000 + i, i % 5, i // 7)
        end
      )
    )
  local data = read(file, { target = "y" })
  lu.assertEquals(data:row(1), { 2001, 1 })
  for _, phrase in ipairs {
    "task: classify y",
    "left out: Id",
    "left out: n,",
    "left out: name",
    "left out: empty",
  } do
    lu.assertStrContains(tostring(data), phrase)
  end
  lu.assertEquals(read(file, { target = "y", columns = { "id", "size" } }):row(1), { 3, 1 })
  lu.assertEquals(
    read(file, { target = "y", drop = "year", types = { size = "category" } }):row(1),
    { "1" }
  )
end

function TestCsv.test_saving_is_exact_and_makes_no_formula()
  local words = { "=1+1", "+x", "-", "@sum", "'=quoted", 'a "b", c', "two\nlines", "plain" }
  local data = nn.data.rows(
    plain.map(words, function(word, i) return { ["=name"] = word, x = -i / 7, y = i % 2 } end),
    { target = "y", columns = { "=name", "x" } }
  )
  local path = shell.path("out.csv")
  data:save(path)
  lu.assertNil(("\n" .. shell.read(path)):find('\n"?[=+@-]'))
  local back = nn.data.csv(path, { target = "y", columns = { "=name", "x" } })
  lu.assertEquals({ back:column("=name"), back:column("x") }, { words, data:column("x") })

  local net = nn.network_for(data)
  data:save(path, { predictions = net })
  local predicted = nn.data.csv(path)
  lu.assertEquals(
    { predicted:column("predicted"), predicted:column("probability") },
    { net:predict(data) }
  )
  expect.error(function() data:save(path .. "/below") end, "cannot write", "Not a directory")
end

return { TestCsv = TestCsv }
