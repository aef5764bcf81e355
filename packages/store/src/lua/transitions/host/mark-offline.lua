-- Suspends an unreachable host that has not begun. The first time, `values[1]` is its encrypted destination, for
-- the probes. When `--wait-offline` has elapsed, the host gets one last ordinary attempt, which decides its result.

local context = require("state/context")
local leases = require("leases/leases")
local records = require("state/records")
local suspension = require("scheduling/suspension")
local windows = require("scheduling/windows")
local request, values = ...

local MIN_BACKOFF_MILLIS, MAX_BACKOFF_MILLIS = 2000, 300000

local host, now = leases.findLeasedHost(request), context.now
if not host or host.launchIdentity then return end
if values[1] then redis.call("HSET", context.runKey(request.run, "play-states"), host.index .. ".probe", values[1]) end

host.offlineSince, host.probeCount = host.offlineSince or now, (host.probeCount or 0) + 1
local backoff = math.min(MAX_BACKOFF_MILLIS, MIN_BACKOFF_MILLIS * 2 ^ (host.probeCount - 1)) * (0.5 + request.jitter / 2)
local nextTryAt = math.min(now + math.ceil(backoff), windows.getOfflineDeadline(host))
records.updateHost(host, { offline = true, error = request.error })
if nextTryAt <= now and host.suspension then suspension.unsuspend(host) else suspension.suspendOffline(host, nextTryAt) end
