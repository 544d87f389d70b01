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
  core.write_file(path, writer(require("nnlua.export.operations")(net), core.state(net), name))
end

return export
