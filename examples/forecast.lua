-- Forecasts a series. Usage: nnlua forecast.lua [file.csv date_column target_column]
local nn = require "nnlua"

local path = arg[1] or arg[0]:gsub("[^/]*$", "data/airline.csv", 1)
local date, target = arg[2] or "month", arg[3] or "passengers"
local series = nn.data.csv(path, { target = target, columns = { date } })

-- Each row is 14 values and the one after them. The test rows come later than all training rows.
local windows = series:windows { past = 14 }
local train, test = windows:split(0.8)

local net = nn.network_for(train, { nn.flatten(), nn.dense(32, "linear") })
net:fit(train, { epochs = 200, optimizer = nn.adam { lr = 0.003 } })
print(net:evaluate(test))

net:fit(windows, { epochs = 100 }) -- now with the latest rows too
local values, dates = net:forecast(series, 24)
print(
  nn.plot.line(
    { x = series:column(date), y = series:column(target), label = "known" },
    { x = dates, y = values, label = "forecast" },
    { dates = true, title = target }
  )
)
