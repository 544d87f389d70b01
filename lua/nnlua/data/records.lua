-- Data sets from Lua rows, and from JSON.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local layout = require "nnlua.data.layout"
local tables = require "nnlua.support.tables"

local records = {}

---@param rows table[]
---@param are_numbers table<any, boolean>
---@return (integer|string)[]
local function ordered_keys(rows, are_numbers)
  local keys = {}
  for key in pairs(are_numbers) do
    if type(key) ~= (rawlen(rows[1]) > 0 and "number" or "string") then
      check.fail(
        "rows must all be lists, or all be records with named fields, but one has the key %s",
        core.describe(key)
      )
    end
  end
  if rawlen(rows[1]) == 0 then return tables.sorted_keys(are_numbers) end
  for place = 1, rawlen(rows[1]) do
    keys[place] = place
  end
  for number, row in ipairs(rows) do
    if rawlen(row) ~= #keys then
      check.fail(
        "row %d has length %d, but row 1 has length %d (a missing value is 0/0, not nil)",
        number,
        rawlen(row),
        #keys
      )
    end
  end
  return keys
end

---@param rows table[]
---@param options table
---@param file? {path: string, keys: (integer|string)[]} that the rows come from
---@return nn.Dataset
local function from_rows(rows, options, file)
  local are_numbers = core.keys_of(rows)
  if not next(are_numbers) then check.fail("there are no rows of data") end
  local keys, names = ordered_keys(rows, are_numbers), {}
  layout.check_column_count(#keys)
  local are_lists = keys[1] == 1
  keys = file and file.keys or keys
  if options.header and not are_lists then
    check.fail("records have names, so they take no header")
  end
  if options.header then check.list(options.header, "header", #keys) end
  for place, key in ipairs(keys) do
    names[place] = not are_lists and key
      or options.header and check.string(options.header[place], "name " .. place .. " in header")
      or "column" .. place
  end
  options.target = options.target or { are_lists and not file and -1 or nil }

  local plan, read_keys = layout.plan(names, options), {}
  for place, column in ipairs(plan.columns) do
    column.has_words = column.has_words or not are_numbers[keys[place]]
    read_keys[#read_keys + 1] = column.is_read and keys[place] or nil
  end
  local modes, is_quoted = layout.modes(plan):gsub("-", ""), file and not options.missing
  local cells, dictionaries = core.cells_of(rows, read_keys, modes, plan.marks, is_quoted)
  local data = layout.place(plan, cells, dictionaries, {
    path = file and file.path,
    is_named = not are_lists or options.header ~= nil,
    counts_records = true,
  })
  return layout.complete(data, plan)
end

local ROWS_RULES = tables.merged(layout.RULES, { header = check.list })

---@param rows table[]
---@param given? table
---@return nn.Dataset
function records.rows(rows, given)
  local options = check.options(given, "nn.data.rows", ROWS_RULES)
  return from_rows(check.table(rows, "the rows"), options)
end

local JSON_RULES = tables.merged(ROWS_RULES, { encoding = check.string })

---@param source string
---@param given? table
---@return nn.Dataset
function records.json(source, given)
  local options = check.options(given, "nn.data.json", JSON_RULES)
  local rows, keys, is_list = core.read_json(source, options.encoding or "UTF-8")
  local path = layout.name_of(source)
  if not keys[1] then check.fail("%s has no rows of data", path) end
  for _, key in ipairs(not is_list and not rows[2] and keys or {}) do
    if tostring(key):find("%.%d+%f[^%w]") then
      check.fail(
        '%s is one object that holds lists, not a list of records. pandas writes one with orient="records"',
        path
      )
    end
  end
  return from_rows(rows, options, { path = path, keys = keys })
end

return records
