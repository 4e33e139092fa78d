-- Registers the functions of `functions.lua`. The other files run at the first call, since a library that is loading
-- has none of Lua's own libraries.
local loaded

local function register(name, flags)
  local function callback(keys, args)
    loaded = loaded or load_functions()
    return loaded[name](keys, args)
  end
  redis.register_function { function_name = LIBRARY .. '_' .. name, callback = callback, flags = flags }
end

-- Over `maxmemory` Redis refuses `batch` outright. The link then calls `batch_without_memory`, which refuses only new
-- entries, so that the structure can be drained.
register('batch', {})
register('batch_without_memory', { 'allow-oom' })
register('create', { 'allow-oom' })
register('beat', { 'allow-oom' })
register('probe', { 'no-writes' })
