-- Keys that `RunStaging` wrote with an expiry, under a temporary run id. `staged` is its `StagedKeys`.

local context = require("state/context")
local sharedFiles = require("state/shared-files")

local staging = {}

-- Returns false if Redis has lost any of the staged data.
function staging.isComplete(staged)
  for _, part in ipairs(staged.parts) do
    if redis.call(part.sizeCommand, context.runKey(staged.id, part.name)) ~= part.size then return false end
  end
  for _, name in ipairs(staged.files) do
    if not sharedFiles.isComplete(name) then return false end
  end
  return true
end

-- Makes the staged keys the permanent keys of the run `runId`.
function staging.publish(staged, runId)
  for _, part in ipairs(staged.parts) do
    local key = context.runKey(runId, part.name)
    if staged.id ~= runId then
      -- RENAME would free a large key that it replaces synchronously.
      redis.call("UNLINK", key)
      redis.call("RENAME", context.runKey(staged.id, part.name), key)
    end
    redis.call("PERSIST", key)
  end
  for _, name in ipairs(staged.files) do
    sharedFiles.addReference(name, runId)
    redis.call("SADD", context.runKey(runId, "files"), name)
  end
end

function staging.discard(staged)
  for _, part in ipairs(staged.parts) do redis.call("UNLINK", context.runKey(staged.id, part.name)) end
  sharedFiles.removeReferences(staged.files, staged.id)
end

return staging
