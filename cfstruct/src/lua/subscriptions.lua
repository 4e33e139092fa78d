-- Subscriptions (storage rule 35).
--
-- Each is a record on one list, stored as `doubts.lua` stores a branch's header. Its MsgId is its key, and its CorrelId
-- begins with the id of its own list. Members keep a copy of all the records, and catch up from `changes`, which has
-- the keys of the latest that were committed.
--
-- The sorted set `idle` has the subscriptions' lists that a member must look at, by when they were marked. A list is
-- marked when it is made, when its record changes, and when a handle closes and leaves it without a subscriber.
local subscriptions = { ops = {} }
local ops = subscriptions.ops

local RECORDS = '\128\0\0\0\0\0\0\1'
local KEPT_CHANGES, PAGE = 20000, 128
local AFTER_ANY_ID = string.rep('\255', 12)
-- The hash `subscribers` has, for a list: how many there are, when the last one came, and its connection.
local SUBSCRIBERS = '>I4I8c24'

-- Call this when the put or the get of an in-doubt entry is committed.
function subscriptions.note_change(entry, list)
  if entry.list ~= RECORDS then return end
  list.arrivals = list.arrivals + 1
  if db.call('RPUSH', state.key('changes'), entry.msg_id) > KEPT_CHANGES then db.call('LPOP', state.key('changes')) end
  state.mark_idle(string.sub(entry.correl_id, 1, 8))
end

local function change_count()
  local list = state.list(RECORDS)
  return list and list.arrivals or 0
end

ops.change_count = { '', function()
  return { 'ok', change_count() }
end }

-- Adds the committed records among some members of `branches` to `found`.
local function show_committed(found, members)
  for _, member in ipairs(members) do
    local id = string.sub(member, -12)
    if not entries.is_uncommitted_put(id) then entries.show_one(found, entries.need(id)) end
  end
  return found
end

-- One page of the changes after the first `seen`: their keys, and the records that those have now. There are no keys if
-- `changes` does not reach back so far.
ops.changes = { '>I8', function(_, seen)
  local behind, changes, found = change_count() - seen, state.key('changes'), {}
  if behind <= 0 or behind > db.call('LLEN', changes) then return { 'ok', {}, found } end
  local keys = db.call('LRANGE', changes, -behind, math.min(PAGE - 1 - behind, -1))
  for _, key in ipairs(keys) do
    show_committed(found, db.call('ZRANGEBYLEX', state.key('branches'), '[' .. key, '[' .. key .. AFTER_ANY_ID))
  end
  return { 'ok', keys, found }
end }

-- One page of all the records, and where the next page starts, or '' after the last.
ops.subscriptions = { '', function(after)
  local page = db.call('ZRANGEBYLEX', state.key('branches'), '(' .. after, '+', 'LIMIT', 0, PAGE)
  return { 'ok', page[PAGE] or '', show_committed({}, page) }
end }

local function subscribers_of(id)
  local packed = db.call('HGET', state.key('subscribers'), id)
  if not packed then return 0, 0, header.NO_ID end
  local count, since, connection = struct.unpack(SUBSCRIBERS, packed)
  return count, since, connection
end

local function set_subscribers(id, count, since, connection)
  db.call('HSET', state.key('subscribers'), id, struct.pack(SUBSCRIBERS, count, since, connection))
end

function subscriptions.add_subscriber(id, connection)
  set_subscribers(id, subscribers_of(id) + 1, state.now, connection)
end

-- Call this when a handle on a subscription's list is closed.
function subscriptions.close_handle(id, is_subscriber)
  local count, since, connection = subscribers_of(id)
  if is_subscriber then
    count = count - 1
    set_subscribers(id, count, since, connection)
  end
  if count == 0 then state.mark_idle(id) end
end

-- After a rebuild, the counts are short until every member has restored its handles.
ops.subscribers = { '>c8', function(_, id)
  if state.totals.pending > 0 then return 'busy' end
  return { 'ok', subscribers_of(id) }
end }

-- Counts publications that a subscription has sent to a queue other than its own list.
ops.count_sent = { '>c8I4', function(_, id, count)
  local list = state.list(id) or state.new_list(id)
  list.added, list.last_put = list.added + count, state.now
  return 'ok'
end }

-- One page of the marked lists, after the first `skipped`: whether it is the last, and for each list that has no
-- subscriber its id, its mark, that mark's age and its handles. The marks of this millisecond are left for later, so
-- that a mark which is made again always differs.
ops.idle = { '>I4', function(_, skipped)
  if state.totals.pending > 0 then return 'busy' end
  local idle, before, found = state.key('idle'), string.format('(%d', state.now), {}
  local page = db.call('ZRANGEBYSCORE', idle, '-inf', before, 'WITHSCORES', 'LIMIT', skipped, PAGE)
  for at = 1, #page, 2 do
    local id, mark = page[at], tonumber(page[at + 1])
    if subscribers_of(id) > 0 then
      db.call('ZREM', idle, id)
    else
      local list, length = state.list(id), #found
      found[length + 1], found[length + 2], found[length + 3] = id, mark, state.now - mark
      found[length + 4] = list and list.handles or 0
    end
  end
  return { 'ok', #page < 2 * PAGE and 1 or 0, found }
end }

-- Removes a list's mark, unless it has been marked again. With `drops`, the list must be empty and closed, and goes
-- too. Returns whether that was done.
ops.unmark = { '>c8I8B', function(_, id, mark, drops)
  local list = state.list(id)
  local is_used = drops == 1 and list and list.depth + list.gets + list.handles > 0
  if is_used or tonumber(db.call('ZSCORE', state.key('idle'), id)) ~= mark then return { 'ok', 0 } end
  db.call('ZREM', state.key('idle'), id)
  if drops == 1 then
    db.call('HDEL', state.key('subscribers'), id)
    state.drop_list(id)
  end
  return { 'ok', 1 }
end }

return subscriptions
