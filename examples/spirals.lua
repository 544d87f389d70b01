-- Watch a network untangle two spirals. Usage: nnlua spirals.lua [folder for SVG pictures]
local nn = require "nnlua"

local train, test = nn.data.spirals(600):split(0.8)
local net = nn.network_for(
  train,
  { 8, 8, 6 },
  { activation = "tanh", optimizer = nn.adam { lr = 0.01 } }
)

local shown = ""
local function redraw(epoch)
  local frame = tostring(nn.plot.boundary(net, train, { title = "Epoch " .. epoch })) .. "\n"
  io.write(shown:gsub("[^\n]*\n", "\27[A"), shown ~= "" and "\27[J" or "", frame):flush()
  shown = frame
end

local history = net:fit(train, {
  epochs = 600,
  schedule = nn.schedule.cosine { epochs = 600 },
  validation = test,
  progress = false,
  on_epoch = function(epoch)
    if epoch == 600 or (nn.info().terminal and epoch % 2 == 0) then redraw(epoch) end
  end,
})
local report = net:evaluate(test)
print(("%.1f%% of the test points are right."):format(100 * report.accuracy))

if arg[1] then
  nn.plot.boundary(net, train, { title = "Two spirals" }):save(arg[1] .. "/boundary.svg")
  nn.plot.network(net, { heat = train }):save(arg[1] .. "/network.svg")
  nn.plot.loss(history):save(arg[1] .. "/loss.svg")
  nn.plot.confusion(report):save(arg[1] .. "/confusion.svg")
end
