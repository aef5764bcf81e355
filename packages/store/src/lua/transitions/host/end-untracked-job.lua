-- Releases the lock that was kept for a job that lost its files, now that the job has no process left.

local locks = require("locks/locks")
local records = require("state/records")
local request = ...

local host = records.findHost(request.run, request.index)
if not host or not host.untracked then return end
host.untracked[request.jid] = nil
if not next(host.untracked) then host.untracked = nil end
records.markHostChanged(host)
local hasLeftBatch = host.run.policy.isPlay and not host.batch
if host.state ~= "unknown" and (records.isFinal(host.state) or hasLeftBatch) then locks.release(host) end
