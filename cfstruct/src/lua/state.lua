-- The state of one structure during one call: its totals, epochs and list headers, which are fields of one hash. Each
-- is read at its first use, and all that have changed are written at the end, in one command.
local state = {}

local pack = struct.pack

-- How many of its latest arrivals a list keeps for surveys.
local KEPT_ARRIVALS = 20000
-- How long a list keeps publishing its arrivals after a waiting get last found nothing.
local WAITING_MS = 5000
-- The most CorrelIds in one notification.
local MAX_CORREL_IDS = 1000

-- The fields of the hash are this, each epoch's 4 bytes, and each list's 8.
local TOTALS = 'totals'

local prefix, hash, stored_totals
-- What the call has read, by id. It is false for what does not exist.
local lists, epochs
-- The totals and one list as the last call left them, if it ran to its end. A call is likely to use that list too, so
-- it reads its header with the totals. What has not changed meanwhile need not be unpacked.
local last_totals, last_list, likely_list, likely_header

function state.key(name, of)
  return of and prefix .. name .. ':' .. of or prefix .. name
end

-- Starts a call by an epoch. Returns false if the structure's keys are gone.
function state.begin(key_prefix, epoch)
  db.begin()
  if key_prefix ~= prefix then
    prefix, hash, last_list = key_prefix, key_prefix .. 'state', nil
    state.entries, state.bodies = prefix .. 'entries', prefix .. 'bodies'
  end
  local stored = redis.call('HMGET', hash, TOTALS, pack('>I4', epoch), last_list and last_list.id or '')
  local totals = stored[1] == stored_totals and last_totals
  likely_list, likely_header, last_totals, last_list = last_list, stored[3], nil, nil
  stored_totals, lists, epochs = stored[1], {}, { [epoch] = stored[2] and records.unpack_epoch(stored[2]) }
  if not stored_totals then return false end
  local time = redis.call('TIME')
  state.totals, state.epoch = totals or records.unpack_totals(stored_totals), epoch
  state.now = time[1] * 1000 + math.floor(time[2] / 1000)
  return true
end

-- An epoch's record, or false.
function state.epoch_record(epoch)
  if epochs[epoch] == nil then
    local packed = db.call('HGET', hash, pack('>I4', epoch))
    epochs[epoch] = packed and records.unpack_epoch(packed)
  end
  return epochs[epoch]
end

function state.new_epoch(epoch, mark, pending)
  db.defer_call('SADD', state.key('epochs'), epoch)
  epochs[epoch] = { connection = 0, mark = mark, done = 0, pending = pending, blocked = '' }
  return epochs[epoch]
end

function state.drop_epoch(epoch)
  db.call('SREM', state.key('epochs'), epoch)
  db.call('HDEL', hash, pack('>I4', epoch))
  epochs[epoch] = false
end

-- Besides its header, a list has its `id`, and in `order` the key of the sorted set of its visible entries.
local function load_list(id, packed)
  local list = records.unpack_list(packed)
  list.id, list.order = id, prefix .. 'order:' .. id
  return list
end

-- A list, or false.
function state.list(id)
  local list = lists[id]
  if list ~= nil then return list end
  local is_likely = likely_list and id == likely_list.id
  if is_likely and likely_header == likely_list.stored then
    list = likely_list
  else
    local packed = is_likely and likely_header or db.call('HGET', hash, id)
    list = packed and load_list(id, packed)
  end
  lists[id] = list
  return list
end

-- Whether a list belongs to a subscription. `ListId` in `header.rs` has the kinds of id.
function state.is_managed(id)
  return struct.unpack('>I4', id) > 0x80000000
end

-- Asks the members to look at a subscription's list, which may be of no more use. See `subscriptions.lua`.
function state.mark_idle(id)
  db.call('ZADD', state.key('idle'), string.format('%d', state.now), id)
end

function state.new_list(id)
  if state.is_managed(id) then state.mark_idle(id) end
  local list = load_list(id, records.EMPTY_LIST)
  lists[id], list.since, list.stored = list, state.now, nil
  return list
end

function state.drop_list(id)
  db.call('HDEL', hash, id)
  lists[id] = false
end

-- Up to `most` of the lists, chosen at random.
function state.some_lists(most)
  local fields, found = db.call('HRANDFIELD', hash, most, 'WITHVALUES'), {}
  for at = 1, #fields, 2 do
    if #fields[at] == 8 then found[#found + 1] = lists[fields[at]] or load_list(fields[at], fields[at + 1]) end
  end
  return found
end

-- Has this call publish a notification for a list. That has how many entries have `arrived`, and their `correl_ids`
-- unless that is false, for unknown.
function state.notify(list)
  list.arrived = list.arrived or 0
end

-- How many entries this call has made visible so far, by list.
function state.arrivals()
  local counts = {}
  for id, list in pairs(lists) do counts[id] = list and list.arrived or nil end
  return counts
end

-- Tells a list's waiting gets and its surveys of the entries with these keys, which they may now want.
function state.arrive(list, keys)
  list.arrivals, list.arrived = list.arrivals + #keys, (list.arrived or 0) + #keys
  if list.watched > state.now then db.call('RPUSH', state.key('arrivals', list.id), unpack(keys)) end
end

function state.note_correl_id(list, correl_id)
  if list.correl_ids == false then return end
  local known = list.correl_ids or {}
  known[#known + 1] = correl_id
  list.correl_ids = #known <= MAX_CORREL_IDS and known
end

-- Like `arrive`, for an entry that was visible already, and whose CorrelId is not known.
function state.arrive_again(list, key)
  state.arrive(list, { key })
  list.correl_ids = false
end

-- Has a list publish its arrivals for a while, because a get found nothing and waits.
function state.enable_wakes(list)
  -- Other gets may have missed arrivals while nothing was published, so this call sends a notification for them.
  if list.waiting <= state.now then
    state.notify(list)
    list.correl_ids = false
  end
  if list.waiting < state.now + WAITING_MS / 2 then list.waiting = state.now + WAITING_MS end
end

local function publish(list)
  if list.watched > state.now then
    db.call('LTRIM', state.key('arrivals', list.id), -KEPT_ARRIVALS, -1)
    db.call('PEXPIREAT', state.key('arrivals', list.id), string.format('%d', list.watched))
  end
  if list.waiting > state.now then
    local known = list.correl_ids
    local named = known == nil and '=' or known and '=' .. table.concat(known) or ''
    db.call('PUBLISH', prefix .. 'wake', list.id .. pack('>I4', list.arrived) .. named)
  end
end

function state.finish()
  db.finish()
  local totals, changed, length = records.pack_totals(state.totals), {}, 0
  if totals ~= stored_totals then changed, length = { TOTALS, totals }, 2 end
  for id, list in pairs(lists) do
    if list then
      if list.arrived then publish(list) end
      local packed = records.pack_list(list)
      if packed ~= list.stored then changed[length + 1], changed[length + 2], length = id, packed, length + 2 end
      last_list, list.stored, list.arrived, list.correl_ids = list, packed, nil, nil
    end
  end
  for epoch, record in pairs(epochs) do
    local packed = record and records.pack_epoch(record)
    if packed and packed ~= record.stored then
      changed[length + 1], changed[length + 2], length = pack('>I4', epoch), packed, length + 2
    end
  end
  for first = 1, length, db.MAX_ARGUMENTS do
    redis.call('HSET', hash, unpack(changed, first, math.min(first + db.MAX_ARGUMENTS - 1, length)))
  end
  last_totals, stored_totals = state.totals, totals
end

-- Makes the structure fail for every member.
function state.destroy()
  redis.call('DEL', hash)
end

return state
