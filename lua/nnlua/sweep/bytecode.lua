-- What a Lua function does, apart from where it stands in its file. It reads the dumps of 5.4 and 5.5.

local IS_5_4 = _VERSION == "Lua 5.4"
local OP_GETUPVAL, OP_GETTABUP = 9, 11
local HEADER_BYTES = IS_5_4 and 32 or 41
local INTEGER, FLOAT, STRING = 3, 19, 4 -- tags of constants

---Gives its instructions and constants, and the names of the globals that it reads.
---@param f function
---@param environment? integer the place of _ENV among its upvalues, from 0
---@return string
---@return table<string, boolean>
---@return boolean reads_any whether it may read others too, by names that it computes
return function(f, environment)
  local dump, at, pieces, globals = string.dump(f, true), HEADER_BYTES + 1, {}, {}
  local reads_any = false

  local function bytes(count)
    at = at + count
    return dump:sub(at - count, at - 1)
  end

  local function size() -- 7 bits to a byte; the high bit marks the last, or in 5.5 all the others
    local value = 0
    repeat
      local byte = bytes(1):byte()
      value = value << 7 | byte & 127
    until (byte >= 128) == IS_5_4
    return value
  end

  local earlier_strings = {}
  local function read_string()
    local length = size()
    if IS_5_4 then return bytes(math.max(length - 1, 0)) end
    if length == 0 then return earlier_strings[size()] end
    table.insert(earlier_strings, bytes(length):sub(1, -2))
    return earlier_strings[#earlier_strings]
  end

  ---@param outer_environment? integer the place of _ENV among the enclosing function's upvalues
  local function read_function(outer_environment, is_nested)
    local _, _, _, start = IS_5_4 and read_string(), size(), size(), at -- its source, and its lines
    bytes(3)
    local count = size()
    pieces[#pieces + 1] = dump:sub(start, at - 1)
    start = IS_5_4 and at or at + (1 - at) % 4 -- 5.5 aligns the code
    at = start
    local code, strings = bytes(4 * count), {}
    for i = 0, size() - 1 do
      local tag = bytes(1):byte()
      strings[i] = tag & 15 == STRING and read_string() or nil
      if tag == FLOAT or (tag == INTEGER and IS_5_4) then
        bytes(8)
      elseif tag == INTEGER then
        size()
      end
    end
    pieces[#pieces + 1] = dump:sub(start, at - 1)

    local own_environment = not is_nested and outer_environment or nil
    for i = 0, size() - 1 do
      local in_stack, index = bytes(3):byte(1, 2)
      if is_nested then pieces[#pieces + 1] = string.char(in_stack, index) end
      if is_nested and in_stack == 0 and index == outer_environment then own_environment = i end
    end
    for place = 1, #code, 4 do
      local instruction = string.unpack("I4", code, place)
      local operation = instruction >> 16 & 255 == own_environment and instruction & 127
      reads_any = reads_any or operation == OP_GETUPVAL
      -- With many constants, a global takes two steps, and then any name may be one.
      for _, name in
        pairs(
          operation == OP_GETUPVAL and strings
            or { operation == OP_GETTABUP and strings[instruction >> 24] or nil }
        )
      do
        globals[name] = true
      end
    end
    for _ = 1, size() do
      read_function(own_environment, true)
    end
    if not IS_5_4 then read_string() end -- its source
    bytes(4) -- the four lists of debug information are empty
  end

  read_function(environment, false)
  return table.concat(pieces), globals, reads_any
end
