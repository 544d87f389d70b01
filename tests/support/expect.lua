-- Assertions on numbers and on errors.
local lu = require "luaunit"

local expect = {}

-- The numbers of a number, a tensor or nested lists of them, in reading order.
function expect.flatten(value, list)
  list = list or {}
  if type(value) == "number" then
    list[#list + 1] = value
  else
    for _, part in ipairs(type(value) == "userdata" and value:totable() or value) do
      expect.flatten(part, list)
    end
  end
  return list
end

-- The tolerance is absolute below 1 and relative above it.
function expect.near(actual, expected, tolerance, context)
  actual, expected = expect.flatten(actual), expect.flatten(expected)
  lu.assertEquals(#actual, #expected, context)
  lu.assertTrue(#expected > 0)
  for i, wanted in ipairs(expected) do
    local close = math.abs(actual[i] - wanted) <= tolerance * math.max(1, math.abs(wanted))
    if actual[i] ~= wanted and not (close and wanted - wanted == 0) then
      error(
        ("%s: number %d is %.17g, expected %.17g"):format(context or "near", i, actual[i], wanted),
        2
      )
    end
  end
end

function expect.same(actual, expected, context) expect.near(actual, expected, 0, context) end

function expect.different(a, b) lu.assertNotEquals(expect.flatten(a), expect.flatten(b)) end

-- The call fails at its own line, with a message that holds each of the phrases.
function expect.error(call, ...)
  local ran, message = pcall(call)
  lu.assertFalse(ran, "expected an error")
  lu.assertStrContains(message, debug.getinfo(call, "S").short_src .. ":")
  for _, phrase in ipairs { ... } do
    lu.assertStrContains(message, phrase)
  end
end

function expect.no_allocation(call)
  collectgarbage("stop")
  call()
  local before = collectgarbage("count")
  for _ = 1, 100 do
    call()
  end
  local after = collectgarbage("count")
  collectgarbage("restart")
  lu.assertEquals(after, before)
end

return expect
