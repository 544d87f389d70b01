-- net:export

local check = require "nnlua.support.check"
local core = require "nnlua.core"

local export = {}

local check_extension = check.one_of { ".lua", ".c", ".onnx" }

---@param net nn.Network
---@param path string
function export.export(net, path)
  local name, extension = check.string(path, "the path"):match("([^/]-)(%.?[^./]*)$")
  local writer = require(
    "nnlua.export.to_" .. check_extension(extension:lower(), "extension to export to"):sub(2)
  )
  local operations_of, stream =
    require "nnlua.export.operations",
    extension:lower() ~= ".onnx" and require("nnlua.model.stream").try(net)
  if stream then core.follow(stream.net, net, stream.changes) end
  local stepping = stream and { operations = operations_of(stream.net), most = stream.most } or nil
  core.write_file(path, writer(operations_of(net), core.state(net), name, stepping))
end

return export
