-- Stores the intervals that the reconciler computed after a maintenance window opened or closed.

local records = require("state/records")
local windows = require("scheduling/windows")
local request = ...

local run = records.loadLiveRun(request.run)
if run then windows.saveIntervals(run, request.intervals) end
