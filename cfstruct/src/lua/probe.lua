-- Finds the commands that the server lacks or its ACL forbids. One that failed during a call would fail the structure.

-- `key` stands for every key and channel. `acl_check_cmd` raises an error for an unknown command, and on later servers
-- also for a wrong number of arguments, so each number is tried.
local function is_usable(command, key)
  local arguments = { key, key, key, key }
  for count = #arguments, 0, -1 do
    local is_known, is_allowed = pcall(redis.acl_check_cmd, command, unpack(arguments, 1, count))
    if is_known then return is_allowed end
  end
  return false
end

local function probe(keys, commands)
  local unusable = {}
  for _, command in ipairs(commands) do
    if not is_usable(command, keys[1]) then unusable[#unusable + 1] = command end
  end
  return unusable
end

redis.register_function { function_name = LIBRARY .. '_probe', callback = probe, flags = { 'no-writes' } }
