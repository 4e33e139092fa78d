-- What one call knows of one structure. The structure's totals and its list headers are read once and written once.
local state = {}

-- How many of its latest arrivals a list keeps for surveys.
local KEPT_ARRIVALS = 20000
-- How long a list goes on announcing new messages after a waiting get last found it empty.
local WAITING_MS = 5000
-- The most CorrelIds that one announcement names.
local NAMED_ARRIVALS = 1000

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

-- `depth` counts uncommitted puts and leaves out uncommitted gets, as CURDEPTH does. It counts `delayed` entries too.
-- `added` and `taken` count the committed puts and gets; `high` is the greatest depth from the time `since`.
function state.new_list(id)
  state.lists[id] = {
    version = 0, depth = 0, bytes = 0, puts = 0, gets = 0, handles = 0, inputs = 0, outputs = 0, exclusive = 0,
    waiting = 0, last_put = 0, last_get = 0, added = 0, taken = 0, high = 0, since = state.now,
    delayed = 0, arrivals = 0, watched = 0,
  }
  return state.lists[id]
end

-- What this call has to announce of a list: how many entries, and the `correl_ids` among them if all are known.
function state.news(id)
  local news = state.revealed[id] or { count = 0, correl_ids = {} }
  state.revealed[id] = news
  return news
end

-- How many entries this call has revealed so far, by list.
function state.arrivals()
  local counts = {}
  for id, news in pairs(state.revealed) do counts[id] = news.count end
  return counts
end

function state.name_arrival(news, correl_id)
  local named = news.correl_ids
  if correl_id and named and #named < NAMED_ARRIVALS then named[#named + 1] = correl_id else news.correl_ids = nil end
end

-- Tells a list's waiting gets and its surveys of an entry that they may now want. `correl_id` is '' if it has none, and
-- nil if that is not known.
function state.arrive(id, key, correl_id)
  local list, news = state.list(id), state.news(id)
  list.arrivals, news.count = list.arrivals + 1, news.count + 1
  if list.watched > state.now then db.defer_call('RPUSH', state.key('arrivals', id), key) end
  if correl_id ~= '' then state.name_arrival(news, correl_id) end
end

-- Has a list announce its arrivals, for a get that found nothing and waits.
function state.announce(id, list)
  -- Others may have been waiting while it was silent.
  if list.waiting <= state.now then state.news(id).correl_ids = nil end
  if list.waiting < state.now + WAITING_MS / 2 then list.waiting = state.now + WAITING_MS end
end

function state.drop_list(id)
  state.lists[id] = false
end

local function publish(id, list, news)
  if list.watched > state.now then
    db.call('LTRIM', state.key('arrivals', id), -KEPT_ARRIVALS, -1)
    db.call('PEXPIREAT', state.key('arrivals', id), string.format('%d', list.watched))
  end
  if list.waiting > state.now then
    local named = news.correl_ids and '=' .. table.concat(news.correl_ids) or ''
    db.call('PUBLISH', state.key('wake'), id .. struct.pack('>I4', news.count) .. named)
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
