-- Records that the host reported its job as running. `request.adopt` names a background job of an earlier step.

local context = require("state/context")
local events = require("state/events")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local metrics = require("state/metrics")
local records = require("state/records")
local request = ...

local host, adopted = leases.findLeasedHost(request), request.adopt
if not host or not (host.launchIdentity or adopted) then return end
lifecycle.restoreContact(host)

if host.state == "running" then
  host.pollCount, host.polledAt = (host.pollCount or 0) + 1, context.now
  metrics.increment("polls")
  events.retractHostEvent(host)
  local remaining = request.timeLimit and math.max(0, math.ceil(request.timeLimit - (context.now - host.sentAt) / 1000))
  host.eventId = events.emitForHost(host, { type = "polled", remaining = remaining })
else
  if adopted then
    host.job, host.launchIdentity, host.sentAt = adopted.job, adopted.launchIdentity, adopted.sentAt
  else
    lifecycle.confirmStart(host)
  end
  records.updateHost(host, { state = "running", admissionTime = false })
  redis.call("ZADD", context.runKey(request.run, "running"), host.sentAt, host.index)
  leases.saveRoute(host)
end
if request.nextJob then leases.expectQueueJob(host, request.nextJob) end
return hostStatus.build(host)
