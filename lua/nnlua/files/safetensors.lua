-- The safetensors format: a header's length, the header in JSON, and the tensors' bytes.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local json = require "nnlua.support.json"
local tables = require "nnlua.support.tables"

local safetensors = {}

local MOST_HEADER_BYTES = 8 << 20
local FLOAT_BYTES = { F64 = 8, F32 = 4, F16 = 2, BF16 = 2 }

---@class nn.NamedTensor
---@field name string
---@field tensor? nn.Tensor
---@field bytes? string in place of a tensor
---@field is_vector? boolean whether its one row is stored with one dimension

---The pieces of a file, one on each call.
---@param entries nn.NamedTensor[]
---@param metadata table<string, string>
---@return fun(): string?
function safetensors.pieces(entries, metadata)
  local header, ordered, offset = {}, {}, 0
  for _, dtype in ipairs { "F64", "F32", "U8" } do -- the wider first, so that each tensor is aligned
    for _, entry in ipairs(entries) do
      if dtype == (entry.bytes and "U8" or "F" .. entry.tensor:dtype():sub(-2)) then
        local shape = entry.bytes and { 1, #entry.bytes } or { entry.tensor:shape() }
        local after = offset + shape[1] * shape[2] * (FLOAT_BYTES[dtype] or 1)
        header[entry.name] = {
          dtype = dtype,
          shape = (entry.is_vector or entry.bytes) and { shape[2] } or shape,
          data_offsets = { offset, after },
        }
        ordered[#ordered + 1], offset = entry, after
      end
    end
  end
  local text, done = json.encode(tables.merged(header, { __metadata__ = metadata })), -1
  text = text .. (" "):rep(-#text % 8)
  if #text > MOST_HEADER_BYTES then
    check.fail("the description takes %d bytes: the limit is %d", #text, MOST_HEADER_BYTES)
  end
  return function()
    done = done + 1
    if done == 0 then return string.pack("<s8", text) end
    return ordered[done] and (ordered[done].bytes or core.to_bytes(ordered[done].tensor))
  end
end

---@class nn.StoredTensor
---@field name string
---@field dtype string
---@field shape integer[]
---@field data_offsets integer[]

---@class nn.Archive
---@field name string for messages
---@field entries table<string, nn.StoredTensor>
---@field metadata table
---@field fetch fun(offset: integer, length: integer): string
---@field start integer of the tensors' bytes
---@field file? file*
local Archive = {}
Archive.__index = Archive

function Archive:__close()
  if self.file then self.file:close() end
end

---@param format string
---@param ... any
---@return any never
function Archive:fail(format, ...)
  local _ <close> = check.within("")
  return check.fail("cannot load %s: %s", self.name, format:format(...))
end

---@param list any
---@return boolean
local function are_sizes(list)
  for _, size in pairs(type(list) == "table" and list or { false }) do
    if math.type(size) ~= "integer" or size < 0 then return false end
  end
  return true
end

---@param entry any
---@return boolean
local function is_well_formed(entry)
  if
    type(entry) ~= "table"
    or type(entry.dtype) ~= "string"
    or not (are_sizes(entry.shape) and are_sizes(entry.data_offsets))
  then
    return false
  end
  local first, after, bytes =
    entry.data_offsets[1], entry.data_offsets[2], (FLOAT_BYTES[entry.dtype] or 0) + 0.0
  for _, size in ipairs(entry.shape) do
    bytes = bytes * size
  end
  return first
      and after
      and after >= first
      and (bytes == after - first or not FLOAT_BYTES[entry.dtype])
    or false
end

---The tensors must fill the rest of the file, with no gap and no overlap.
---@param archive nn.Archive
---@param bytes integer
local function check_layout(archive, bytes)
  local spans = {}
  for name, entry in pairs(archive.entries) do
    if type(name) ~= "string" or not is_well_formed(entry) then
      archive:fail(
        "it is inconsistent: the type, shape and offsets of tensor %s do not agree",
        core.describe(name)
      )
    end
    entry.name, spans[#spans + 1] = name, entry.data_offsets
  end
  table.sort(spans, function(a, b) return a[1] < b[1] or (a[1] == b[1] and a[2] < b[2]) end)
  local covered = 0
  for _, span in ipairs(spans) do
    if span[1] ~= covered then
      archive:fail("it is inconsistent: its tensors overlap or leave a gap")
    end
    covered = span[2]
  end
  if covered > bytes then
    archive:fail("it is truncated: its tensors need %d bytes, and there are %d", covered, bytes)
  end
  if covered < bytes then
    archive:fail("it is inconsistent: %d bytes follow its last tensor", bytes - covered)
  end
end

---@param size integer
function Archive:read_header(size)
  local opening = self.fetch(0, math.min(size, 9))
  if #opening < 9 then self:fail("it is truncated: it has only %d bytes", size) end
  if opening:sub(9) ~= "{" then
    self:fail(
      "it is not a safetensors file%s",
      opening:find("^PK") and " (for torch.save's files, use safetensors.torch.save_file)" or ""
    )
  end
  local length = string.unpack("<i8", opening)
  if length < 2 or length > MOST_HEADER_BYTES then
    self:fail(
      "it is inconsistent: its header claims %d bytes, and the limit is %d",
      length,
      MOST_HEADER_BYTES
    )
  end
  if length > size - 8 then self:fail("it is truncated: it ends inside its header") end
  self.entries = json.decode(self.fetch(8, length))
    or self:fail("it is inconsistent: its header is not valid JSON")
  local metadata = self.entries.__metadata__
  self.metadata, self.start, self.entries.__metadata__ =
    type(metadata) == "table" and metadata or {}, 8 + length, nil
  check_layout(self, size - self.start)
end

---@param entry nn.StoredTensor
---@return string
function Archive:bytes(entry)
  local first, after = entry.data_offsets[1], entry.data_offsets[2]
  return self.fetch(self.start + first, after - first)
end

---A tensor of one or two dimensions, in float32 unless it was stored wider.
---@param entry nn.StoredTensor
---@return nn.Tensor
function Archive:read(entry)
  if not FLOAT_BYTES[entry.dtype] then
    self:fail(
      'tensor "%s" is %s, not F32, F64, F16 or BF16',
      entry.name,
      core.describe(entry.dtype)
    )
  end
  local rows, columns = entry.shape[2] and entry.shape[1] or 1, entry.shape[#entry.shape]
  for axis = 2, #entry.shape - 1 do
    columns = columns * entry.shape[axis]
  end
  local dtype = entry.dtype == "F64" and "float64" or "float32"
  if self.file and FLOAT_BYTES[entry.dtype] >= 4 then
    self.file:seek("set", self.start + entry.data_offsets[1])
    return core.from_file(rows, columns, dtype, self.file) or self:fail("it cannot be read whole")
  end
  return core.from_bytes(rows, columns, dtype, self:bytes(entry), entry.dtype)
end

---Calls a function with the archive in a file.
---@generic T
---@param path string
---@param use fun(archive: nn.Archive): T?
---@return T
function safetensors.with_file(path, use)
  if path == "-" then return use(safetensors.from_bytes(io.stdin:read("a"), "standard input")) end
  local file, problem = io.open(check.string(path, "the path"), "rb")
  if not file then return check.fail("cannot load %s", problem) end
  local archive <close> = setmetatable({ name = path, file = file }, Archive)
  function archive.fetch(offset, length)
    file:seek("set", offset)
    local bytes, reason = file:read(length)
    return (bytes and #bytes == length or length == 0) and (bytes or "")
      or archive:fail("%s", reason or "it is truncated")
  end
  archive:read_header(file:seek("end") or archive:fail("it is not a regular file"))
  return use(archive)
end

---@param bytes string
---@param name? string for messages
---@return nn.Archive
function safetensors.from_bytes(bytes, name)
  local archive = setmetatable({ name = name or "the dumped model" }, Archive)
  function archive.fetch(offset, length) return bytes:sub(offset + 1, offset + length) end
  archive:read_header(#check.string(bytes, "the dump"))
  return archive
end

return safetensors
