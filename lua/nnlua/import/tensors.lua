-- The tensors that a file stores, in itself or in a second file.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local progress = require "nnlua.import.progress"
local rule = require "nnlua.import.rule"

local tensors = {}

---@class nn.OnnxType
---@field name string
---@field kind? nn.ArrayKind unless we lack it
---@field stored? string as safetensors names it
---@field field? string that lists its numbers, where they are not raw

---By their numbers in onnx.proto.
---@type nn.OnnxType[]
local TYPES = {
  { name = "float", kind = "float", stored = "F32" },
  { name = "uint8", kind = "narrow integer", stored = "U8" },
  { name = "int8", kind = "narrow integer", stored = "I8" },
  { name = "uint16", kind = "narrow integer", stored = "U16" },
  { name = "int16", kind = "narrow integer", stored = "I16" },
  { name = "int32", kind = "integer", stored = "I32" },
  { name = "int64", kind = "integer", stored = "I64", field = "int64_data" },
  { name = "string" },
  { name = "bool", kind = "boolean", stored = "U8" },
  { name = "float16", kind = "float", stored = "F16" },
  { name = "double", kind = "float", stored = "F64", field = "double_data" },
  { name = "uint32", kind = "narrow integer", stored = "U32" },
  { name = "uint64", kind = "narrow integer", stored = "U64", field = "uint64_data" },
  { name = "complex64" },
  { name = "complex128" },
  { name = "bfloat16", kind = "float", stored = "BF16" },
}

-- Inputs may have these too, since their numbers come as ordinary ones.
for name in
  ("float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2"):gmatch(
    "%S+"
  )
do
  table.insert(TYPES, { name = name, kind = name:find("^float") and "float" or "narrow integer" })
end

tensors.TEXT = 8

---@param facts nn.OnnxType
---@return boolean whether a cast to it would round more than the engine does
function tensors.is_coarse(facts)
  return facts.kind == "float" and facts.stored ~= "F32" and facts.stored ~= "F64"
end

---Doubles anywhere make the whole network float64.
---@param number? integer
---@return nn.OnnxType
function tensors.type(number)
  local found = TYPES[number]
  if not (found and found.kind) then
    rule.refuse("the type %s", found and found.name or ("number %s"):format(number))
  end
  if found.stored == "F64" then progress.current().dtype = "float64" end
  if tensors.is_coarse(found) then progress.current().coarse_type = found.name end
  return found
end

---@param path string
---@return string? the folder of the file that it leads to
local function real_folder(path) return (core.real_file(path) or ""):match("^.*/") end

---@param stored table
---@param length integer of its bytes
---@param model_path string
---@return string
local function external_bytes(stored, length, model_path)
  local entries = {}
  for _, entry in ipairs(stored.external_data or {}) do
    entries[entry.key or ""] = entry.value
  end
  local name = (entries.location or ""):gsub("^%./", "")
  local path = (model_path:match("^.*/") or "") .. name
  local folder = not name:find("[/\\]") and real_folder(path)
  if model_path == "-" or not folder or folder ~= real_folder(model_path) then
    check.fail("it has weights in %s, which must be a file beside the model", core.describe(name))
  end
  local file <close>, problem = io.open(path, "rb")
  if not file then return check.fail("%s", problem) end
  local offset, stated =
    math.tointeger(tonumber(entries.offset or 0)), tonumber(entries.length or length)
  if not offset or offset < 0 or stated ~= length or length > (file:seek("end") or 0) - offset then
    check.fail("%s is truncated, or belongs to another model", core.describe(name))
  end
  file:seek("set", offset)
  return file:read(length) or ""
end

---@param stored table a TensorProto
---@param model_path string
---@return nn.Array
function tensors.read(stored, model_path)
  local facts, shape = tensors.type(stored.data_type), stored.dims or {}
  if not facts.stored then rule.refuse("weights of the type %s", facts.name) end
  local count, size = arrays.check_shape(shape), tonumber(facts.stored:match("%d+")) // 8
  if count == 0 then return arrays.new(arrays.base(), shape, facts.kind) end
  local floats = stored.data_location ~= 1 and stored.floats and arrays.base(stored.floats)
  local bytes = floats and ""
    or stored.data_location == 1 and external_bytes(stored, count * size, model_path)
    or stored.raw_data
    or stored[facts.field]
  if not bytes then -- the lowest bytes of each int32
    bytes = (stored.int32_data or ""):gsub(
      "(" .. ("."):rep(size) .. ")" .. ("."):rep(4 - size),
      "%1"
    )
  end
  local length = floats and floats.count * size or #bytes
  if length ~= count * size then
    check.fail(
      "the tensor %s has %d bytes, but its shape needs %d",
      core.describe(stored.name or ""),
      length,
      count * size
    )
  end
  progress.earn(count)
  local dtype = facts.kind == "float" and size < 8 and "float32" or "float64"
  return arrays.new(
    floats or arrays.base(core.from_bytes(1, count, dtype, bytes, facts.stored)),
    shape,
    facts.kind
  )
end

return tensors
