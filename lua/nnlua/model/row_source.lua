-- How a list or a record becomes a row of numbers. It is kept as text, for any Lua from 5.1 on,
-- because the Lua export carries the very same code.

return [=[
-- `table_of` has the network's `inputs`, the `lookups` of their categories, and the `marks` of a
-- missing value. `host` knows spellings, and raises errors.
local function row_reader(table_of, host)
  local inputs, lookups, marks, NAN = table_of.inputs, table_of.lookups or {}, table_of.marks, 0 / 0
  local TRUTHS = { [true] = 1, [false] = 0, ["true"] = 1, ["false"] = 0, yes = 1, no = 0 }

  local function read_word(input, known, word)
    local trimmed = word:match("^%s*(.*%S)") or ""
    if known then
      return known[trimmed] or known[host.canonical(trimmed)] or known[host.number(trimmed)] or NAN
    end
    if marks[trimmed] then return NAN end
    return input.kind ~= "number" and host.date(trimmed, input.kind)
      or input.is_flag and TRUTHS[trimmed:lower()]
      or host.number(trimmed, input)
  end

  local function read_cell(place, value)
    local input, known, kind, number = inputs[place], lookups[place], type(value), nil
    if value == nil then return NAN end
    if known and known[value] then return known[value] end
    if kind == "string" then
      number = read_word(input, known, value)
    elseif kind == "number" then
      number = known and NAN or value
    elseif kind == "boolean" then
      number = known and (known[tostring(value)] or NAN) or input.is_flag and TRUTHS[value]
    end
    if not number then host.refuse_value(input, value) end
    return not known and marks[number] and NAN or number
  end

  -- A field that is left out is a missing value. An unknown one is harmless only if none is left out.
  local function read_record(record, row, before)
    local found, unknown = 0, nil
    for place = 1, #inputs do row[before + place] = false end
    for name, value in pairs(record) do
      local place = host.place_of(name)
      if not place then
        unknown = name
      elseif place > 0 then
        if row[before + place] then host.fail('the field "' .. inputs[place].name .. '" is given twice') end
        row[before + place], found = read_cell(place, value), found + 1
      end
    end
    if found == 0 or (unknown ~= nil and found < #inputs) then host.refuse_field(unknown) end
    for place = 1, #inputs do row[before + place] = row[before + place] or NAN end
  end

  -- Fills `row` from place `before + 1` on.
  return function(given, row, before)
    local length = 0
    for key in pairs(given) do
      if type(key) == "number" and key > length then length = key end
    end
    if length == 0 then return read_record(given, row, before) end
    if length ~= #inputs then
      host.fail("the network takes " .. #inputs .. " inputs, but the row has " .. length .. " (a missing value is 0/0)")
    end
    for place = 1, length do row[before + place] = read_cell(place, given[place]) end
  end
end
]=]
