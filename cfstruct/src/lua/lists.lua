-- Lists: their versions, and the handles open on them (storage rules 6 and 19).
local lists = { ops = {} }
local ops = lists.ops

local INPUT, EXCLUSIVE, OUTPUT, CO_OP, SUBSCRIBER = 1, 2, 4, 8, 16

-- A temporary list's id begins with the epoch that made it. `ListId` in `header.rs` has the other kinds.
local function is_temporary(id)
  local epoch = struct.unpack('>I4', id)
  return epoch > 0 and epoch < 0x80000000
end

-- After a rebuild, a temporary list may be missing only because its member has yet to restore it.
function lists.or_busy(refusal)
  return state.totals.pending > 0 and 'busy' or refusal
end

-- The list that a caller may use, or nil and the refusal. `seen` is the version of all the definitions that the caller
-- holds, and `changed` is the version at which this queue's last changed.
function lists.use(id, seen, changed)
  local list = state.list(id)
  if is_temporary(id) then
    if not list or not list.name or list.dropped then return nil, lists.or_busy('deleted') end
    -- A rebuild restores the definition that the list's owner knew, which may be older than the caller's.
    if seen ~= list.version then return nil, 'stale' end
  elseif not list then
    if seen < state.totals.forgotten then return nil, 'stale' end
    list = state.new_list(id)
  end
  if seen < list.version then return nil, 'stale' end
  if changed > list.version then list.version, list.closed, list.first = changed, nil, nil end
  if list.closed then return nil, 'closed' end
  return list
end

-- Wraps an operation whose arguments begin with a list and the two versions.
function lists.op(format, run, finds_entries)
  return { '>c8I8I8' .. format, function(blob, id, seen, changed, ...)
    local list, refusal = lists.use(id, seen, changed)
    if not list then return refusal end
    if finds_entries and list.blocked then return 'busy' end
    return run(blob, list, ...)
  end }
end

-- Like `lists.op`, for an operation that finds entries. It is refused while a large unit is half applied to the list.
function lists.get_op(format, run)
  return lists.op(format, run, true)
end

local function count_handle(id, list, mode, sign)
  list.handles = list.handles + sign
  if bit.band(mode, INPUT) > 0 then list.inputs = list.inputs + sign end
  if list.round and sign < 0 and bit.band(mode, INPUT) > 0 then triggers.input_closed(list) end
  if bit.band(mode, EXCLUSIVE) > 0 then list.exclusive = list.exclusive + sign end
  if bit.band(mode, OUTPUT) > 0 then list.outputs = list.outputs + sign end
  if bit.band(mode, CO_OP) > 0 then marks.count_cooperator(id, list, sign) end
end

ops.touch = lists.op('', function() return 'ok' end)
ops.trigger_state, ops.claim_triggers = lists.op('B', triggers.watch), lists.op('BBI8I8I8', triggers.claim)

ops.depth = { '>c8', function(_, id)
  local list = state.list(id)
  return { 'ok', list and list.depth or 0 }
end }

local function is_open(handle)
  return db.call('HEXISTS', state.key('handles', state.epoch), handle) == 1
end

-- `connection` is the id of a subscriber's connection.
local function add_handle(id, list, handle, mode, connection)
  db.call('HSET', state.key('handles', state.epoch), handle, id .. string.char(mode))
  if bit.band(mode, SUBSCRIBER) > 0 then subscriptions.add_subscriber(id, connection) end
  count_handle(id, list, mode, 1)
end

ops.open = { '>c8I8I8c8B', function(connection, id, seen, changed, handle, mode)
  -- A resent open has been counted already, so a change of definition since then must not refuse it.
  if is_open(handle) then return 'ok' end
  local list, refusal = lists.use(id, seen, changed)
  if not list then return refusal end
  if bit.band(mode, INPUT) > 0 then
    if state.totals.pending > 0 then return 'busy' end
    if list.exclusive > 0 or (bit.band(mode, EXCLUSIVE) > 0 and list.inputs > 0) then return 'in_use' end
  end
  add_handle(id, list, handle, mode, connection)
  return 'ok'
end }

-- Restores a handle that was open before a rebuild. It is never refused, even if its list does not exist yet.
ops.restore = { '>c8c8B', function(connection, id, handle, mode)
  if not is_open(handle) then add_handle(id, state.list(id) or state.new_list(id), handle, mode, connection) end
  return 'ok'
end }

function lists.close_handle(epoch, handle)
  local handles = state.key('handles', epoch)
  local opened = db.call('HGET', handles, handle)
  if not opened then return end
  db.call('HDEL', handles, handle)
  local id, mode = struct.unpack('c8B', opened)
  local list = state.list(id)
  marks.close(id, list, epoch, handle)
  if list then count_handle(id, list, mode, -1) end
  if state.is_managed(id) then subscriptions.close_handle(id, bit.band(mode, SUBSCRIBER) > 0) end
end

ops.close = { '>c8', function(_, handle)
  lists.close_handle(state.epoch, handle)
  return 'ok'
end }

-- Shuts an empty list until its definition's version rises.
ops.shut = lists.op('B', function(_, list, despite_handles)
  if state.totals.pending > 0 then return 'busy' end
  if list.handles > 0 and despite_handles == 0 then return 'in_use' end
  if list.depth + list.gets > 0 then return 'not_empty' end
  list.closed = true
  return 'ok'
end)

-- Drops the header of a deleted queue. `forgotten` keeps a caller who missed the deletion from making it again.
ops.forget = { '>c8I8', function(_, id, version)
  local list = state.list(id)
  if list and list.closed then state.drop_list(id) end
  state.totals.forgotten = math.max(state.totals.forgotten, version)
  return 'ok'
end }

ops.list_status = { '>c8', function(_, id)
  local list = state.list(id)
  if not list then return { 'ok', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 } end
  -- The oldest message is at the head of one of the ten ranks.
  local oldest = 0
  for rank = 0, 9 do
    local key = db.call('ZRANGEBYLEX', list.order, '[' .. string.char(rank),
      '(' .. string.char(rank + 1), 'LIMIT', 0, 1)[1]
    local put_at = key and entries.need(string.sub(key, 14)).put_at
    if put_at and (oldest == 0 or put_at < oldest) then oldest = put_at end
  end
  return { 'ok', list.depth, list.bytes, list.puts, list.gets, list.handles, list.inputs, list.outputs,
    list.last_put, list.last_get, oldest, list.added, list.taken, list.high }
end }

-- The traffic since the last reset. The totals themselves are not reset, since monitors compute rates from them.
ops.reset_statistics = { '>c8', function(_, id)
  local list = state.list(id)
  if not list then return { 'ok', 0, 0, 0, 0 } end
  local added, taken = list.added - (list.added_before or 0), list.taken - (list.taken_before or 0)
  local reply = { 'ok', added, taken, list.high, math.max(0, state.now - list.since) }
  list.added_before, list.taken_before, list.high, list.since = list.added, list.taken, list.depth, state.now
  return reply
end }

ops.biggest = { '', function()
  local id, most = '', 0
  for _, list in ipairs(state.some_lists(2000)) do
    if list.bytes > most then id, most = list.id, list.bytes end
  end
  return { 'ok', id, most }
end }

return lists
