std = "lua54"
max_line_length = false -- StyLua wraps code; long messages stay whole so that they can be searched for
files["lua/nnlua/meta"] = { globals = { "nn" }, ignore = { "212", "241" } } -- declarations only
