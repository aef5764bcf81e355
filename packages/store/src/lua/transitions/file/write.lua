-- Writes one chunk of a shared file for each value. A file's `size` comes with its last chunk, and marks it complete.

local sharedFiles = require("state/shared-files")
local request, values = ...

for index, chunk in ipairs(request.chunks) do
  redis.call("HSET", sharedFiles.key(chunk.name), chunk.number, values[index])
  if chunk.size then redis.call("HSET", sharedFiles.key(chunk.name), "size", chunk.size) end
  sharedFiles.updateExpiry(chunk.name)
end
