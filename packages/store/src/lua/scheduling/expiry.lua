-- `--start-within`. When one host expires, so do the hosts behind it that have not begun. Otherwise they would
-- be admitted instead, and start even later.

local budget = require("state/budget")
local lifecycle = require("hosts/lifecycle")
local records = require("state/records")

local EXPIRED_ERROR = cjson.encode({ code = "start_expired", message = "it was not launched within --start-within, so it never will be" })
local ALL_ZONES = "*"

local expiry = {}

local function isOverdue(host)
  return host.admissionTime ~= nil and records.getRunTime(host.run) - host.admissionTime > host.run.policy.startWithin
end

local function wasSuspendedAtExpiry(host)
  return (host.unsuspendTime or 0) > (host.run.expiryTime or math.huge)
end

local function isBehindExpiredHost(host)
  local zones = host.run.expiredZones
  if not zones or host.suspension or wasSuspendedAtExpiry(host) then return false end
  return (zones[ALL_ZONES] or zones[records.getZone(host)]) ~= nil and not lifecycle.wasEverSent(host)
end

local function expire(host)
  lifecycle.finish(host, { state = "cancelled", started = "no", error = EXPIRED_ERROR })
end

function expiry.isExpired(host)
  return isOverdue(host) or isBehindExpiredHost(host)
end

-- Returns whether this ended the host. A host that has begun is left to its worker, because it may have jobs to follow.
-- With a `zone`, only the hosts of that zone expire, because the other zones had workers.
function expiry.expireIfLate(host, zone)
  local run, scope = host.run, zone or ALL_ZONES
  if host.cancel then return false end
  local isFirst = not (run.expiredZones and run.expiredZones[scope]) or wasSuspendedAtExpiry(host)
  if isOverdue(host) and isFirst then
    run.expiredZones = run.expiredZones or {}
    run.expiredZones[scope], run.expiryCursor, run.expiryTime = true, 0, run.policy.timing and records.getRunTime(run)
    records.markRunChanged(run)
  end
  if lifecycle.wasEverSent(host) or not expiry.isExpired(host) then return false end
  expire(host)
  return true
end

function expiry.propagate(run)
  while run.expiryCursor < run.total and budget.spend(run) do
    local host = records.loadHost(run, run.expiryCursor)
    if host.state == "waiting" and isBehindExpiredHost(host) then expire(host) end
    run.expiryCursor = run.expiryCursor + 1
  end
end

return expiry
