-- A script of its own, for `hostwave doctor`. It uses what our scripts and BullMQ's need and some
-- services lack: keys that it has not declared, a write after TIME, and the cjson and cmsgpack libraries.

redis.call("TIME")
local value = cjson.decode(cjson.encode({ cmsgpack.unpack(cmsgpack.pack(ARGV[1])) }))[1]
for index = 2, #ARGV do redis.call("SET", ARGV[index], value, "PX", 60000) end
