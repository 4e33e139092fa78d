-- The state of one structure during one call. Its totals and its list headers are read once, and written once at the
-- end.
--
-- The totals are `state.meta`. Its field names are stored, as are those of list headers. The less obvious are:
--   used, outside  the bytes in the structure, and in its data sets
--   lasting        the part of those two that persistent messages take
--   counter        the place of the last put
--   horizon        the newest epoch when the generation was built
--   pending        how many epochs have yet to restore their handles after a rebuild
--   forgotten      the version of the definitions at which a queue was last deleted
local state = {}

-- How many of its latest arrivals a list keeps for surveys.
local KEPT_ARRIVALS = 20000
-- How long a list keeps publishing its arrivals after a waiting get last found nothing.
local WAITING_MS = 5000
-- The most CorrelIds in one notification.
local MAX_CORREL_IDS = 1000

local known_keys

-- Starts a call. Returns false if the structure's keys are gone.
function state.begin(prefix)
  db.begin()
  state.prefix, state.epochs, known_keys = prefix, {}, memo.keys(prefix)
  local packed = redis.call('GET', state.key('meta'))
  if not packed then return false end
  local time = redis.call('TIME')
  state.packed, state.meta = packed, memo.unpack(packed)
  state.now = time[1] * 1000 + math.floor(time[2] / 1000)
  state.lists, state.stored, state.revealed = {}, {}, {}
  state.entries, state.bodies, state.expiry = state.key('entries'), state.key('bodies'), state.key('expiry')
  return true
end

function state.key(name, of)
  local named = known_keys[name]
  return named and named[of or false] or memo.key(known_keys, state.prefix, name, of)
end

-- The header of a list, or false. Changes to it are saved when the call ends.
function state.list(id)
  if state.lists[id] == nil then
    local packed = db.call('HGET', state.key('lists'), id)
    state.stored[id], state.lists[id] = packed, packed and memo.unpack(packed)
  end
  return state.lists[id]
end

-- Makes the header of a new list.
--   depth             as CURDEPTH: with uncommitted puts and `delayed` entries, without uncommitted gets
--   puts, gets        the uncommitted puts and gets
--   added, taken      the committed puts and gets
--   high              the greatest depth from the time `since`
--   waiting, watched  until when arrivals are published for waiting gets, and recorded for surveys
function state.new_list(id)
  state.lists[id] = {
    version = 0, depth = 0, bytes = 0, puts = 0, gets = 0, handles = 0, inputs = 0, outputs = 0, exclusive = 0,
    waiting = 0, last_put = 0, last_get = 0, added = 0, taken = 0, high = 0, since = state.now,
    delayed = 0, arrivals = 0, watched = 0,
  }
  return state.lists[id]
end

-- The notification that this call will publish for a list: the `count` of new entries, and their `correl_ids` if all
-- are known.
function state.notification(id)
  local notification = state.revealed[id] or { count = 0, correl_ids = {} }
  state.revealed[id] = notification
  return notification
end

-- How many entries this call has made visible so far, by list.
function state.arrivals()
  local counts = {}
  for id, notification in pairs(state.revealed) do counts[id] = notification.count end
  return counts
end

function state.add_correl_id(notification, correl_id)
  local ids = notification.correl_ids
  if correl_id and ids and #ids < MAX_CORREL_IDS then
    ids[#ids + 1] = correl_id
  else
    notification.correl_ids = nil
  end
end

-- Tells a list's waiting gets and its surveys of an entry that they may now want. `correl_id` is '' if it has none, and
-- nil if that is not known.
function state.arrive(id, key, correl_id)
  local list, notification = state.list(id), state.notification(id)
  list.arrivals, notification.count = list.arrivals + 1, notification.count + 1
  if list.watched > state.now then db.defer_call('RPUSH', state.key('arrivals', id), key) end
  if correl_id ~= '' then state.add_correl_id(notification, correl_id) end
end

-- Has a list publish its arrivals for a while, because a get found nothing and waits.
function state.enable_wakes(id, list)
  -- Other gets may have missed arrivals while nothing was published, so this call sends a notification for them.
  if list.waiting <= state.now then state.notification(id).correl_ids = nil end
  if list.waiting < state.now + WAITING_MS / 2 then list.waiting = state.now + WAITING_MS end
end

function state.drop_list(id)
  state.lists[id] = false
end

local function publish(id, list, notification)
  if list.watched > state.now then
    db.call('LTRIM', state.key('arrivals', id), -KEPT_ARRIVALS, -1)
    db.call('PEXPIREAT', state.key('arrivals', id), string.format('%d', list.watched))
  end
  if list.waiting > state.now then
    local named = notification.correl_ids and '=' .. table.concat(notification.correl_ids) or ''
    db.call('PUBLISH', state.key('wake'), id .. struct.pack('>I4', notification.count) .. named)
  end
end

function state.finish()
  db.finish()
  for id, list in pairs(state.lists) do
    if list and state.revealed[id] then publish(id, list, state.revealed[id]) end
    local packed = list and memo.pack(list)
    if packed and packed ~= state.stored[id] then
      db.call('HSET', state.key('lists'), id, packed)
    elseif not packed and state.stored[id] then
      db.call('HDEL', state.key('lists'), id)
    end
  end
  local packed = memo.pack(state.meta)
  if packed ~= state.packed then db.call('SET', state.key('meta'), packed) end
end

return state
