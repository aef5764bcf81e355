-- Adds hosts to a live run. `values` are their targets, each encrypted for the index that it will get, so
-- nothing is added unless `request.total` is still the run's host count.

local context = require("state/context")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local records = require("state/records")
local unbatched = require("scheduling/unbatched")
local request, values = ...

local host = leases.findLeasedHost(request)
if not host then return end
local run = host.run
if run.total ~= request.total then return hostStatus.build(host) end

local zones = context.toSet(run.zones)
for position, record in ipairs(request.hosts) do
  local index, zone = run.total, records.getZone(record)
  redis.call("HSET", context.runKey(run.id, "hosts"), index, cjson.encode(record))
  redis.call("HSET", context.runKey(run.id, "names"), record.name, index)
  redis.call("HSET", context.runKey(run.id, "targets"), index, values[position])
  run.total = index + 1
  context.increment(run.counts, "waiting", 1)
  unbatched.push(records.loadHost(run, index))
  if not zones[zone] then table.insert(run.zones, zone) end
  zones[zone] = true
end
return hostStatus.build(host)
