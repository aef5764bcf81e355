-- Applies one decision of the host's program: stores what its last job and steps produced, and routes it onward.

local canaries = require("scheduling/canaries")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local pauses = require("scheduling/pauses")
local records = require("state/records")
local results = require("hosts/results")
local routing = require("hosts/routing")
local request, values = ...

local host = leases.findLeasedHost(request)
if not host or not results.hasOutputs(host.run, request.storedOutputs) then return end
local run, isUnknown = host.run, request.next.state == "unknown"

if request.job then results.recordJobEnd(host, request.job, isUnknown) end
host.transitionCount = request.transitionCount + 1
host.recap = request.recap or host.recap
-- A cancelled host keeps reporting the step that it had reached.
host.step = host.cancel and host.step or request.step
host.workerDeaths, host.evaluator = nil, nil
results.store(host, request, values, isUnknown)

if request.tested then canaries.recordExecution(host) end
if request.failed then
  lifecycle.countFailure(host)
  records.updateHost(host, { failed = true })
end
if request.prompt then
  -- A run that is already paused shows the prompt when it is resumed.
  if pauses.isPaused(run) then run.nextPrompt = request.prompt else pauses.pause(run, { code = "prompt", prompt = request.prompt }) end
end

if not routing.route(host, request.next) or (request.prompt and lifecycle.holdIfStopped(host)) then return end
leases.setDueTime(host, 0)
return hostStatus.build(host)
