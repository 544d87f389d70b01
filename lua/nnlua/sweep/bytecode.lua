-- What a Lua 5.4 function does, apart from where it stands in its file.

local OP_GETUPVAL, OP_GETTABUP = 9, 11
local HEADER_BYTES = 32
local CONSTANT_BYTES = { [3] = 8, [19] = 8 } -- integers and floats; strings carry their length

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

  local function size()
    local value, byte = 0, 0
    while byte < 128 do
      byte = bytes(1):byte()
      value = value << 7 | byte & 127
    end
    return value
  end

  ---@param outer_environment? integer the place of _ENV among the enclosing function's upvalues
  local function read_function(outer_environment, is_nested)
    local _, _, _, start = size(), size(), size(), at -- no name; the first line and the last
    bytes(3)
    local code, strings = bytes(4 * size()), {}
    for i = 0, size() - 1 do
      local tag = bytes(1):byte()
      strings[i] = tag & 15 == 4 and bytes(size() - 1) or nil
      bytes(CONSTANT_BYTES[tag] or 0)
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
    bytes(4) -- the four lists of debug information are empty
  end

  read_function(environment, false)
  return table.concat(pieces), globals, reads_any
end
