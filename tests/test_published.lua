-- Tables as pandas, NumPy, R, spreadsheets and data archives write them.
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestPublished = {}

local function read(contents, options)
  return nn.data.csv(shell.file("table.csv", contents), options)
end

local function lines(count, line) return table.concat(plain.list(count, line), "\n") .. "\n" end

-- A column with its gaps spelled out, so that it can be compared.
local function column(data, name)
  return plain.map(data:column(name), function(v) return v ~= v and "missing" or v end)
end

local function width(data) return #data:row(1) end

local function sample(format, rows)
  math.randomseed(3)
  return lines(rows or 40, function(i)
    local kind = i % 3 == 0 and "oak" or "elm"
    local cells = { i = i - 1, n = i, a = ("%.3f"):format(math.random()), kind = kind }
    cells.b, cells.c = ("%.2f"):format(math.random() * 50), math.random(100, 254)
    return (format:gsub("$(%a+)", cells))
  end)
end

function TestPublished.test_layouts_give_the_clean_table()
  local clean = read("a,b,c,kind\n" .. sample("$a,$b,$c,$kind"), { target = -1 })
  for _, file in ipairs {
    sample("$a,$b,$c,$kind"),
    ",0,1,2,3\n" .. sample("$i,$a,$b,$c,$kind"),
    ",0,1,2,kind\n" .. sample("$i,$a,$b,$c,$kind"),
    "0,1,2,kind\n" .. sample("$a,$b,$c,$kind"),
    "410,420,430,kind\n" .. sample("$a,$b,$c,$kind"),
    "2019,2020,2021,kind\n" .. sample("$a,$b,$c,$kind"),
    '"a","b","c","kind"\n' .. sample('"$n",$a,$b,$c,"$kind"'),
    '"a" "b" "c" "kind"\n' .. sample('"$n" $a $b $c "$kind"'),
    "a\tb\tc\tkind\n" .. sample("car $n\t$a\t$b\t$c\t$kind"),
    "#,a,b,c,kind\n" .. sample("$n,$a,$b,$c,$kind"),
    "# a,b,c,kind\n" .. sample("$a,$b,$c,$kind"),
    "#a,b,c,kind\n" .. sample("$a,$b,$c,$kind"),
    "# a, b, c, kind\n" .. sample("$a $b $c $kind"),
    '# he said, "one, two\n## and, so, on, then\na,b,c,kind\n' .. sample("$a,$b,$c,$kind"),
    ("# note\n"):rep(4500) .. "a;b;c;kind\n" .. sample("$a;$b;$c;$kind") .. "# the end",
    "a,b,c,kind\n" .. sample('$a,$b,$c,$kind\n#1.5,2,3,ash\n# later, "more'),
    sample("   $a \t $b    $c  $kind  "),
    "Trees of the park\n\na   b  c kind\n"
      .. sample("$a $b $c $kind # checked"):gsub(" # checked\n", "\n", 35),
    "Trees of the old town park\n" .. sample("$a $b $c $kind"),
    sample('$a   $b   $c\t"$kind"'),
    sample("$a\t$b\t$c\t$kind"):gsub("\t", "\t\t", 5),
    (sample("$a $b $c $kind"):gsub("%.", ",")),
  } do
    local data, start = read(file, { target = -1 }), file:sub(1, 100)
    lu.assertEquals(#data, #clean, start)
    for row = 1, #clean do
      lu.assertEquals({ data:row(row) }, { clean:row(row) }, start)
    end
  end
  lu.assertEquals(#read("# a b\n1 2\n3 4\n", { target = "b" }), 2)
  lu.assertEquals(#read("# of rooms,b\n1,2.5\n3,4\n"):column("# of rooms"), 2)
end

function TestPublished.test_numbers_in_the_first_row()
  for file, rows in pairs {
    ["0,1,2\n" .. sample("$a,$b,$a")] = 40,
    ["0,1\n" .. sample("$a,$b")] = 40,
    [",0\n" .. sample("$i,$c")] = 40,
    ["0,1\n" .. sample("$n,$a")] = 41,
    ["0,1\n1,0\n0,0\n0,1\n"] = 4,
    ["1,2,3\n4,5,6\n7,8,9\n"] = 3,
    ["land,2019,2020\n" .. sample("l$n,$b,$c")] = 40,
    ["place,2020-01-01,2020-01-02\n" .. sample("l$n,$c,$c")] = 40,
  } do
    lu.assertEquals(#read(file), rows, file)
  end
  for _, file in ipairs {
    "0,1,2\n" .. sample("$c,$c,$c"),
    "0.5,0.25,ash\n" .. sample("$a,$a,$kind"),
  } do
    expect.error(function() read(file) end, "line 1", "header = true")
  end
end

function TestPublished.test_spaces_inside_one_column()
  lu.assertEquals(width(read(sample("$c $c $c"))), 3)
  expect.error(function() read("101 147\n252 130\n") end, '"101 147"', "separator")
  lu.assertEquals(read("sum\n1 200\n12 000\n"):column(1), { 1200, 12000 })
  lu.assertEquals(read("1 200\n700\n1 300\n"):column(1), { 1200, 700, 1300 })
  lu.assertEquals(read("1970-01-02 12:00\n1970-01-03 00:00\n"):column(1), { 1.5, 2 })
  lu.assertEquals(read("room\nHall 1\nHall 2\nHall 1\n"):column("room")[2], "Hall 2")
  lu.assertEquals(column(read("1  3\n4 5 6\n7 8 9\n", { separator = " " }), 2)[1], "missing")
  expect.error(function() read(sample("$a:$b"), { target = -1 }) end, "no columns", "separator")
  expect.error(
    function() read("name,y\n" .. sample("n$n,$a"), { target = "y" }) end,
    "name is left out"
  )
  lu.assertEquals(#read("y\n1.5\n2\n", { target = "y", columns = {} }), 2)
end

function TestPublished.test_a_hash_may_be_data()
  lu.assertEquals(read("#ff0000,1.5\n#00ff00,2\n#0000ff,3\n"):column(2), { 1.5, 2, 3 })
  lu.assertEquals(
    read("tag,n\n#lua,1\nplain,2\n# note\n#c,3\n"):column(1),
    { "#lua", "plain", "#c" }
  )
  lu.assertEquals(column(read("a,b\n#N/A,1\n2,2\n3,3\n"), 1), { "missing", 2, 3 })
  expect.error(function() read("a,b\n1,1\n#DIV/0!,1\n2,2\n3,3\n") end, "line 3", "#DIV/0!")
  local switched_off = "kind,n\noak,1\n#oak,2\nelm,3\n"
  expect.error(function() read(switched_off) end, "line 3", "comments = true")
  lu.assertEquals(#read(switched_off, { comments = true }), 2)
  lu.assertEquals(#read(switched_off, { comments = false }), 3)
end

function TestPublished.test_row_counters()
  local function is_kept(name, value)
    local data =
      read(name .. ",x\n" .. lines(60, function(i) return value(i) .. "," .. i * i % 7 end))
    return width(data) == 2
  end
  local function from(start)
    return function(i) return start + i - 1 end
  end
  lu.assertFalse(is_kept("n", function(i) return i > 30 and i + 4 or i end))
  lu.assertFalse(is_kept("n", function(i) return i > 30 and i - 1 or i end))
  lu.assertFalse(is_kept("Patient", from(1001)))
  lu.assertFalse(is_kept("Sl. No.", function(i) return 40 + 3 * i end))
  lu.assertFalse(is_kept("userID", function(i) return i * 37 % 59 end))
  lu.assertFalse(is_kept("Unnamed: 0", function(i) return (i - 1) % 30 end))
  lu.assertTrue(is_kept("height", from(140)))
  lu.assertTrue(is_kept("Age", from(0)))
  lu.assertTrue(is_kept("t", from(1960)))
  lu.assertTrue(is_kept("trial", function(i) return (i - 1) % 30 + 1 end))
  lu.assertTrue(is_kept("shop_id", function(i) return i % 5 end))
end

function TestPublished.test_totals()
  local heading, rows =
    "shop,area,sold\n",
    lines(20, function(i) return ("s%d,%d,%.1f"):format(i % 3, 2 * i, 1.5 * i) end)
  local clean = read(heading .. rows, { target = "sold" })
  for _, file in ipairs {
    rows .. "Total,420,315\n",
    rows .. ",420,315.0\n",
    rows .. "Insgesamt,420,315\n",
    rows .. "Grand total:,,315\nAverage,21,15.75\nSource: the till,,\n",
    "TOTAL,420,315\n" .. rows,
  } do
    local data = read(heading .. file, { target = "sold" })
    lu.assertEquals(data:describe(), clean:describe(), file)
    lu.assertStrContains(tostring(data), "since it holds totals")
  end
  local years = read(heading .. rows:gsub("s(%d)", "200%1") .. "Total,420,315\n")
  lu.assertEquals(years:column("shop")[20], 2002)
  local wrong = heading .. rows .. "Total,7,9\n"
  expect.error(function() read(wrong) end, "line 22", "footer = 1")
  lu.assertEquals({ #read(wrong, { footer = 0 }), #read(wrong, { footer = 1 }) }, { 21, 20 })
  expect.error(function() read(wrong .. "(21 rows)\n") end, "line 23", "footer")
  lu.assertEquals(#read(wrong .. "(21 rows)\n", { footer = 2 }), 20)
  lu.assertEquals(
    #read("a,b\n" .. lines(15, function(i) return (1 << i) .. "," .. 0.001 * 2 ^ i end)),
    15
  )
end

function TestPublished.test_codes_and_long_numbers()
  local late = read("zip,y\n" .. ("10001,1\n"):rep(3000) .. "00501,0\n-,1\n", { target = "y" })
  lu.assertEquals({ table.unpack(column(late, "zip"), 3000) }, { "10001", "00501", "missing" })
  local net = nn.network_for(late)
  lu.assertEquals(
    select(2, net:predict(read("zip,n\n10001,1\n"))),
    { select(2, net:predict { zip = "10001" }) }
  )
  lu.assertEquals(read("month,n\n01,1\n12,2\n"):column("month"), { 1, 12 })
  lu.assertEquals(read("zip,n\n00501,1\n", { types = { zip = "number" } }):column(1), { 501 })

  for _, ids in ipairs {
    { "1234567890123456781", "1234567890123456782" },
    { "1234567890123456781", "2234567890123456782" },
    { "123456789012345678901234", "223456789012345678901235" },
  } do
    local file = "x,id\n" .. lines(6, function(i) return i / 4 .. "," .. ids[i % 2 + 1] end)
    local data = read(file, { target = "id", task = "classify" })
    lu.assertEquals(plain.map(data:classes(), function(id) return tostring(id) end), ids)
    lu.assertEquals(nn.undump(nn.network_for(data):dump()):classes(), data:classes())
    local path = shell.path()
    read(file):save(path)
    lu.assertEquals(shell.read(path), (file:gsub("1%.0", "1")))
  end
  local big = 1 << 60
  lu.assertEquals(
    #nn.data.rows({ { 0.5, big }, { 1.5, big + 1 } }, { task = "classify" }):classes(),
    2
  )
end

function TestPublished.test_a_second_file_is_not_read_another_way()
  local net = nn.network_for(read("mass;y\n1.500;2,5\n700;1,5\n", { target = "y" }))
  net = nn.undump(net:dump())
  local second = "mass;lot\n1.500;a\n2.500;a\n"
  expect.error(function() net:predict(read(second)) end, "line 2", "1.500", "decimal")
  expect.error(function() net:predict { mass = "1.500" } end, "1.500")
  lu.assertEquals(net:predict(read(second, { decimal = "," }))[1], net:predict { mass = 1500 })
  lu.assertEquals(net:predict(read("mass,lot\n1.5,a\n"))[1], net:predict { mass = 1.5 })
  local whole = "a;b\n" .. ("1;2\n"):rep(3000)
  expect.error(function() read(whole .. "1.500;2\n1;2,5\n") end, "line 3002", "decimal")
  expect.error(function() read(whole .. "1.500;2\n") end, "line 3002", "decimal")
  lu.assertEquals(read(whole .. "1,500;2\n1;2,5\n"):row(3001), { 1.5, 2 })
end

function TestPublished.test_missing_values()
  for mark in ('None <NA> \\N . - -- NaT "NA" ""'):gmatch("%S+") do
    local data = read(("a,day,n\n%s,%s,1\n1.5,1970-01-02,2\n"):format(mark, mark))
    lu.assertEquals(
      { column(data, "a"), column(data, "day") },
      { { "missing", 1.5 }, { "missing", 1 } }
    )
  end
  local words = read('w,n\nNone,1\n-,1\n<NA>,1\n"NA",1\nNA,1\n"",1\n', { columns = "w" })
  local expected = { "None", "-", "missing", "NA", "missing", "missing" }
  lu.assertEquals(column(words, "w"), expected)
  local path = shell.path()
  words:save(path)
  lu.assertEquals(column(nn.data.csv(path), "w"), expected)
  lu.assertEquals(column(read('"w","n"\n"N/A","1"\n"red","2"\n'), "w"), { "missing", "red" })
  lu.assertEquals(column(read('x\n1.5\n""\n\n2\n'), 1), { 1.5, "missing", 2 })

  local options = { missing = { -999, "unknown" } }
  local own = read("w,n\nNA,-999.0\nunknown,unknown\n,4\n", options)
  lu.assertEquals(
    { column(own, 1), column(own, 2) },
    { { "NA", "missing", "missing" }, { "missing", "missing", 4 } }
  )
  lu.assertEquals(column(nn.data.rows({ { n = -999 }, { n = 2 } }, options), "n"), { "missing", 2 })
  expect.error(function() read("n,m\n1,1\n2,1\nNA,1\n", options) end, "line 4", "missing option")
end

function TestPublished.test_words()
  local data = read(
    "w,n\ncaf\u{e9},1\ncafe\u{301},1\nCAF\u{c9},1\ncaf\u{e9},1\n\u{c9},1\n\u{e9},1\n",
    { target = "w" }
  )
  lu.assertEquals(data:classes(), { "café", "É", "é" })
  lu.assertEquals(#read("Gr\u{f6}\u{df}e,n\n1,2\n"):column("GRO\u{308}SSE"), 1)
  lu.assertEquals(read("w,n\n'-1',1\n'1',2\n"):column(1), { "'-1'", "'1'" })
  local odd, path = { "-x'", "'-1'", "#tag", "tag" }, shell.path()
  nn.data.rows(plain.map(odd, function(word) return { a = word, b = 1 } end)):save(path)
  lu.assertEquals(nn.data.csv(path):column("a"), odd)
  lu.assertEquals(read("n,w\n1,yes", { encoding = "windows-1258" }):column("w"), { "yes" })
  expect.error(
    function() read("n\n1\n2\n3\n" .. ("é"):rep(99) .. "\n") end,
    '"' .. ("é"):rep(30) .. '…"'
  )
end

function TestPublished.test_months_and_times()
  local function values(list) return read("v,n\n" .. list:gsub("|", ",1\n") .. ",1"):column("v") end
  for _, list in ipairs { "1970-02|2001-02", "1970/02|Feb 2001", "02/1970|2001-02-01" } do
    lu.assertEquals(values(list), { 31, 11354 })
  end
  lu.assertEquals(values("06:00|6:00 PM|12:00:00"), { 0.25, 0.75, 0.5 })
  lu.assertEquals(values("2010-11|2011-12|2012-13")[1], "2010-11")
  lu.assertEquals(values("16:10|16:10|4:3")[1], "16:10")
  local net = nn.undump(nn.network_for(read("at,y\n06:00,1.5\n18:00,2\n", { target = "y" })):dump())
  lu.assertEquals(net:predict { at = "12:00" }, net:predict { 0.5 })
end

function TestPublished.test_rows_with_no_target()
  for _, target in ipairs { "$b", "$kind" } do
    local rows = sample("$a," .. target)
    local clean, data =
      read(rows, { target = 2 }), read("9.5,\n" .. rows .. "7,NA\n", { target = 2 })
    lu.assertStrContains(tostring(data), "2 rows with no target")
    local nets = plain.map({ clean, data }, function(set)
      local net = nn.network_for(set, { 3 }, { seed = 1 })
      net:fit(set, { epochs = 3 })
      return net
    end)
    expect.same(nets[1]:parameters(), nets[2]:parameters())
    local report = nets[2]:evaluate(data)
    lu.assertEquals(
      { report.loss, report.rows, report.without_target },
      { nets[1]:evaluate(clean).loss, 40, 2 }
    )
    lu.assertStrContains(tostring(report), "2 rows left out")
    lu.assertEquals({ #nets[2]:predict(data), (data:tensors():shape()) }, { 42, 40 })
  end
  expect.error(
    function() nn.network_for(read("x,y\n1.5,\n2,\n", { target = "y" })) end,
    "every row"
  )
end

function TestPublished.test_other_formats_are_named()
  for name, start in pairs {
    xlsx = "PK\3\4\20\0",
    xls = "\208\207\17\224\161",
    Parquet = "PAR1\21\4",
    ARFF = '% by someone, "open\n\n@RELATION iris\n@data\n',
    LIBSVM = "+1 1:0.5 7:1\n-1 2:0.25\n",
    ["nn.data.json"] = '\u{feff}{"a": 1}\n',
  } do
    expect.error(function() read(start) end, name)
  end
  lu.assertEquals(width(read("5 08:00 17:30\n7 09:00 18:00\n")), 3)
  lu.assertEquals(width(read("PAR1,[m]\n1,2\n")), 2)
end

function TestPublished.test_json()
  local function json(text, options) return nn.data.json(shell.file("t.json", text), options) end
  local records = {
    '{"z": 1.5, "size": {"w": 2, "at": [7, 8]}, "id": 1234567890123456781, "a": "NA"}',
    '{"z": null, "size": {"w": NaN, "at": [9, 10]}, "id": 1234567890123456782, "a": "caf\\u00e9"}',
  }
  for _, text in ipairs {
    "\u{feff}[\n" .. table.concat(records, ",\r\n") .. "]\n",
    table.concat(records, "\n"),
    shell.output("gzip", table.concat(records, "\n") .. "\n\n"),
  } do
    local data = json(text, { target = -1 })
    lu.assertEquals({ data:row(1) }, { { 1.5, 2, 7, 8, 1234567890123456781 }, "NA" })
    lu.assertEquals(
      { column(data, "size.w"), data:classes() },
      { { 2, "missing" }, { "NA", "café" } }
    )
  end
  lu.assertEquals(#json("[" .. ('{"a": 0.5, "b": "word"},'):rep(9999) .. '{"a": 2}]'), 10000)
  lu.assertEquals({ json("[[1, 2.5], [3, 4]]", { target = 2 }):row(2) }, { { 3 }, 4 })
  for text, phrase in pairs {
    ['[{"a": 1},\n{"a": }]'] = "line 2",
    ['[{"a": 1},\n{"a": 2}'] = "line 2",
    ['[{"a": 1}, {"a"'] = "ends early",
    ['{"a": {"0": 1, "1": 2}}'] = 'orient="records"',
    ['[{"a": 123456789012345678901234}]'] = "64 bits",
    ["a,b\n"] = "expected a record",
    ["[]"] = "no rows",
  } do
    expect.error(function() json(text) end, phrase)
  end
end

function TestPublished.test_a_script_in_a_pipe()
  local function through(script, input)
    return shell.output(("cat | %s -e '%s' | cat"):format(shell.program, script), input)
  end
  local rows = lines(5000, function(i) return i % 7 .. "," .. i / 8 + 0.0625 end)
  lu.assertEquals(through('nn.data.csv("-"):save("-")', "a,b\n" .. rows), "a,b\n" .. rows)
  lu.assertEquals(through('io.read() io.write(#nn.data.csv("-"))', "skip\n" .. rows), "5000")
  lu.assertEquals(through('io.write(#nn.data.csv("-"))', shell.output("gzip", rows)), "5000")
  lu.assertEquals(through('nn.data.json("-"):save("-")', '{"a": 1, "b": 2}'), "a,b\n1,2\n")
  local model = nn.network({ 2, 1 }):dump()
  lu.assertEquals(through('nn.load("-"):save("-")', model), model)
end

-- The script asks for the signal, which must not come before the program has started.
function TestPublished.test_ctrl_c_stops_a_read()
  local silent = shell.path("fifo")
  shell.output("mkfifo " .. silent)
  for source, call in pairs {
    ["yes 1,2 |"] = "csv",
    ["0<>" .. silent] = "csv",
    ["yes {} |"] = "json",
  } do
    local code = ('io.popen("sleep 0.3; kill -INT $PPID") nn.data.%s("-")'):format(call)
    local _, errors = shell.run(
      ("%s timeout --foreground -s KILL 60 %s -e %s"):format(
        source,
        shell.program,
        shell.quote(code)
      )
    )
    lu.assertStrContains(errors, "interrupted")
  end
end

function TestPublished.test_a_report_of_many_classes()
  local net = nn.network { 1, 300, output = "softmax" }
  local x, y = { { 1 }, { 1 }, { -1 } }, { 7, 7, 300 }
  local guesses, report = net:predict(x), net:evaluate(x, y)
  lu.assertEquals({ report.confusion[7][guesses[1]], report.confusion[300][guesses[3]] }, { 2, 1 })
  local cells, total = 0, 0
  for _, count in pairs(report.confusion[7]) do
    cells, total = cells + 1, total + count
  end
  lu.assertEquals({ cells, total, report.confusion[8][9] }, { 300, 2, 0 })
end

return { TestPublished = TestPublished }
