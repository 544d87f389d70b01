-- Tells the library's own messages from errors that Lua raised inside it, which name no cause.
return function(message)
  message = tostring(message)
  for _, sign in ipairs {
    "attempt to ",
    "bad argument",
    "stack overflow",
    "no integer representation",
    "assertion failed",
    "index is ",
    "'for' ",
  } do
    if message:find('^[^"]-' .. sign) then return false end
  end
  local file = message:match("^([^:]*%.lua):%d+:") or ""
  return not (file:find("^%[nnlua%]") or file:find("lua/nnlua/"))
end
