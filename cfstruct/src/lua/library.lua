-- The library's entry points. A call is a batch of operations on one structure, made under one token.
--
-- An operation is `{ format, handler }`. The handler is given the blob, and the arguments as `struct.unpack` reads them
-- by that format. It must check everything before it changes anything, since Redis has no rollback. It returns an array
-- that starts with 'ok' or a refusal. An operation with `item_bytes` is also sent a payload for each item of that size
-- in its blob. `operation.rs` lists them all.

-- Filled by the first call: while a library loads it has no `pairs`.
local ops

local function all_ops()
  local all = {}
  for _, module in ipairs { plain, messages, epochs, lists, surveys, rebuild, doubts, marks, temporary } do
    for name, op in pairs(module.ops) do all[name] = op end
  end
  return all
end

-- `args` is the epoch, the connection number and the call's stamp, then each operation's name, arguments and blob.
local function run(args)
  ops = ops or all_ops()
  local epoch = tonumber(args[1])
  local refusal = epochs.admit(epoch, tonumber(args[2]))
  if refusal then return { refusal } end
  state.epoch, state.stamp, state.held = epoch, args[3], state.key('held', args[1])
  entries.reveal_due()
  local replies, at = {}, 4
  while at <= #args do
    local op, blob = ops[args[at]], args[at + 2]
    local payloads = op.item_bytes and #blob / op.item_bytes or 0
    state.payloads = payloads > 0 and { unpack(args, at + 3, at + 2 + payloads) }
    local format, handler = op[1], op[2]
    replies[#replies + 1] = handler(blob, struct.unpack(format, args[at + 1]))
    at = at + 3 + payloads
  end
  state.finish()
  local next_due = state.meta.next_due
  return { 'ok', state.meta.lrsn, next_due and math.max(next_due - state.now, 1) or 0, replies }
end

local function batch(out_of_memory)
  return function(keys, args)
    if not state.begin(keys[1]) then return { 'failed', 'its keys are gone from Redis' } end
    state.out_of_memory = out_of_memory
    local done, result = pcall(run, args)
    if done then return result end
    -- Half a batch can't be taken back, so the structure fails for every member and is rebuilt from the logs.
    redis.call('DEL', state.key('meta'))
    return { 'failed', 'it is inconsistent: ' .. tostring(type(result) == 'table' and result.err or result) }
  end
end

-- Records the caller's heartbeat unless it is epoch 0, and returns each epoch with the milliseconds since its last.
local function beat(keys, args)
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  if args[1] ~= '0' then
    redis.call('ZADD', keys[1], now, args[1])
    redis.call('ZREMRANGEBYSCORE', keys[1], '-inf', now - 3600 * 1000)
  end
  local beats = redis.call('ZRANGE', keys[1], 0, -1, 'WITHSCORES')
  for at = 1, #beats, 2 do
    -- After the clock has stepped back, a dead epoch must not look alive until it has caught up.
    if tonumber(beats[at + 1]) > now then redis.call('ZADD', keys[1], now, beats[at]) end
    beats[at], beats[at + 1] = tonumber(beats[at]), math.max(0, now - beats[at + 1])
  end
  return beats
end

local function register(name, callback, flags)
  redis.register_function { function_name = LIBRARY .. '_' .. name, callback = callback, flags = flags }
end

-- Over `maxmemory` Redis refuses `batch` outright. The link then calls `batch_without_memory`, which refuses only new
-- entries, so that the structure can be drained.
register('batch', batch(false), {})
register('batch_without_memory', batch(true), { 'allow-oom' })
register('create', rebuild.create, { 'allow-oom' })
register('beat', beat, { 'allow-oom' })
