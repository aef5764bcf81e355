-- Returns the first `request.length` characters of the encrypted spec, which identify its secret.

local context = require("state/context")
local request = ...

for _, encrypted in ipairs(redis.call("HMGET", context.runKey(request.run), unpack(request.fields))) do
  if encrypted then return encrypted:sub(1, request.length) end
end
