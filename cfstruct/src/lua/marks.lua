-- Browse marks. Each handle has its own, and a list's cooperating handles share a set whose marks expire.
--
-- Only a visible entry has marks, so a get clears them, even if it is backed out later.
local marks = { ops = {} }

-- The most handles of a list that have marks of their own, as each get has to clear theirs.
local MAX_MARKERS = 1000
-- How many expired shared marks one operation removes.
local EXPIRY_STEP = 1000
local MARK_OWN, UNMARK_OWN, MARK_SHARED, UNMARK_SHARED = 1, 2, 4, 8

local function shared_set(id)
  return state.key('marks', id)
end

local function own_set(id, epoch, handle)
  return state.key('marks', id .. epoch .. ':' .. handle)
end

local function unmark_shared(id, key)
  db.call('ZREM', state.key('lapses', id), key)
  return db.call('ZREM', shared_set(id), key) == 1
end

local function expire_shared(list)
  local id = list.id
  local expired = db.call('ZRANGEBYSCORE', state.key('lapses', id), '-inf', state.now, 'LIMIT', 0, EXPIRY_STEP)
  for _, key in ipairs(expired) do
    unmark_shared(id, key)
    state.arrive_again(list, key)
  end
end

function marks.hide(key, list)
  if list.cooperators then unmark_shared(list.id, key) end
  if not list.markers then return end
  for _, set in ipairs(db.call('SMEMBERS', state.key('markers', list.id))) do db.call('ZREM', set, key) end
end

local function add_or_nil(count, change)
  count = (count or 0) + change
  return count > 0 and count or nil
end

-- The shared marks are deleted when the last cooperating handle closes.
function marks.count_cooperator(id, list, change)
  list.cooperators = add_or_nil(list.cooperators, change)
  if not list.cooperators then db.call('UNLINK', shared_set(id), state.key('lapses', id)) end
end

-- `list` is false if the queue has been deleted.
function marks.close(id, list, epoch, handle)
  if list and not list.markers then return end
  local set = own_set(id, epoch, handle)
  local removed = db.call('SREM', state.key('markers', id), set)
  db.call('UNLINK', set)
  if list then list.markers = add_or_nil(list.markers, -removed) end
end

-- The sets of marks that hide entries from a handle, the larger first.
function marks.avoided(list, packed)
  local handle, cooperates = struct.unpack('>c8B', packed)
  local own, shared = own_set(list.id, state.epoch, handle), shared_set(list.id)
  if cooperates == 0 then return { own } end
  expire_shared(list)
  return db.call('ZCARD', own) > db.call('ZCARD', shared) and { own, shared } or { shared, own }
end

function marks.is_in(sets, key)
  for _, set in ipairs(sets) do
    if db.call('ZSCORE', set, key) then return true end
  end
  return false
end

-- Changes the marks of the entry with `key`. A shared mark lasts `life` milliseconds. The handle's record keeps the
-- `serial` of its last shared mark, so that a resent operation does not mistake its own mark for another handle's.
marks.ops.mark = { '>c8c8c8BI8', function(key, id, handle, serial, changes, life)
  local function has(change) return bit.band(changes, change) > 0 end
  local list, handles, own = state.list(id), state.key('handles', state.epoch), own_set(id, state.epoch, handle)
  local opened = db.call('HGET', handles, handle)
  if opened and string.sub(opened, 10) == serial then return { 'ok', 'done' } end
  if not opened or not db.call('ZSCORE', state.key('order', id), key) then return { 'ok', 'gone' } end
  expire_shared(list)
  if has(MARK_SHARED) and db.call('ZSCORE', shared_set(id), key) then return { 'ok', 'taken' } end
  if has(MARK_OWN) and db.call('SISMEMBER', state.key('markers', id), own) == 0 then
    if list.markers == MAX_MARKERS then return { 'ok', 'crowded' } end
    list.markers = add_or_nil(list.markers, db.call('SADD', state.key('markers', id), own))
  end
  if has(MARK_OWN) then db.call('ZADD', own, '0', key) end
  if has(UNMARK_OWN) and db.call('ZREM', own, key) == 1 then state.arrive_again(list, key) end
  if has(UNMARK_SHARED) and unmark_shared(id, key) then state.arrive_again(list, key) end
  if has(MARK_SHARED) then
    db.call('ZADD', shared_set(id), '0', key)
    db.call('ZADD', state.key('lapses', id), state.now + life, key)
    db.call('HSET', handles, handle, string.sub(opened, 1, 9) .. serial)
  end
  return { 'ok', 'done' }
end }

return marks
