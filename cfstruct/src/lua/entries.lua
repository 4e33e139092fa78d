-- The life of one entry on the general path: added unseen, revealed (made visible), locked, and removed. `header.rs`
-- has the header's layout.
--
-- An entry is in one of three states:
-- - Visible, and in its list's sorted sets `order` and `ids`.
-- - Committed but not yet due, and in the structure's `due` and its list's `delayed`.
-- - Held by one epoch, and in that epoch's hash `held`. The value is a letter and the stamp of the call that took the
--   hold: P is an uncommitted put, G an uncommitted get, D a get that only discards the entry, and L a browse lock,
--   which leaves it in the depth.
local entries = {}

local NO_ID = '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
local NO_SEGMENT = '\0\0\0\0\0\0\0\0'
entries.NO_ID, entries.NO_SEGMENT = NO_ID, NO_SEGMENT
-- An entry's `doubt` is one of these, or 0. `doubts.lua` has the rest of the life of such an entry.
entries.PUT_IN_DOUBT, entries.GOT_IN_DOUBT, entries.BRANCH = 1, 2, 3
-- A header, for `struct.unpack`.
entries.HEADER = 'c160'
-- How many entries one call reveals as they fall due.
local DUE_STEP = 1000

-- `key` is rank, place and id: the entry's order in its list.
function entries.parse(header)
  local list, key, msg_id, correl_id, flags, expires, put_at, cost, length, segment, _, due, group =
    struct.unpack('>c8c25c24c24BI8I8I4I4c8I4I8c24', header)
  return {
    header = header, list = list, key = key, id = string.sub(key, 14), msg_id = msg_id, correl_id = correl_id,
    persistent = flags % 2 == 1, expires = expires, put_at = put_at, cost = cost, length = length, segment = segment,
    due = due, group = group, doubt = math.floor(flags / 2) % 4,
  }
end

function entries.find(id)
  local header = db.call('HGET', state.entries, id)
  return header and entries.parse(header)
end

function entries.need(id)
  return entries.find(id) or error('an entry is missing')
end

function entries.payload(id)
  return db.call('HGET', state.bodies, id) or error('a body is missing')
end

function entries.with_place(header, generation, counter)
  return string.sub(header, 1, 9) .. struct.pack('>I4I8', generation, counter) .. string.sub(header, 22)
end

-- An entry's header with another id and doubt, for the same place.
function entries.with_identity(entry, id, doubt)
  local header, flags = entry.header, string.char(2 * doubt + (entry.persistent and 1 or 0))
  return string.sub(header, 1, 21) .. id .. string.sub(header, 34, 81) .. flags .. string.sub(header, 83)
end

-- Adds an entry to the structure's and the list's usage, or with a `sign` of -1 takes it out.
local function count(entry, list, sign)
  local meta = state.meta
  meta.used, meta.entries = meta.used + sign * entry.cost, meta.entries + sign
  local outside = entry.segment ~= NO_SEGMENT and entry.length or 0
  meta.outside = meta.outside + sign * outside
  if entry.persistent then meta.lasting = meta.lasting + sign * (entry.cost + outside) end
  if list then list.bytes = list.bytes + sign * entry.cost end
  if entry.segment ~= NO_SEGMENT and db.call('HINCRBY', state.key('segments'), entry.segment, sign) == 0 then
    db.call('HDEL', state.key('segments'), entry.segment)
    db.call('HDEL', state.key('pointers'), entry.segment)
  end
end

-- An offloaded entry's payload ends with a 26-byte pointer, which has the body's offset from its 11th byte. Keeping the
-- pointer that reaches furthest into each segment lets a member tell that the file has been cut short.
local function note_pointer(segment, pointer)
  local known = db.call('HGET', state.key('pointers'), segment)
  if not known or struct.unpack('>I8', pointer, 11) > struct.unpack('>I8', known, 11) then
    db.call('HSET', state.key('pointers'), segment, pointer)
  end
end

local function raise_depth(list)
  list.depth = list.depth + 1
  if list.depth > list.high then list.high = list.depth end
end

-- Counts an entry that is stored already in its list's depth and the structure's usage.
function entries.admit(entry, list)
  if entry.doubt == entries.GOT_IN_DOUBT then list.gets = list.gets + 1 else raise_depth(list) end
  count(entry, list, 1)
end

function entries.add(entry, list, payload)
  if entry.segment ~= NO_SEGMENT then note_pointer(entry.segment, string.sub(payload, -26)) end
  db.defer_call('HSET', state.entries, entry.id, entry.header)
  db.defer_call('HSET', state.bodies, entry.id, payload)
  entries.admit(entry, list)
end

function entries.remove(entry, list)
  db.defer_call('HDEL', state.entries, entry.id)
  db.defer_call('HDEL', state.bodies, entry.id)
  count(entry, list, -1)
end

local function delay(entry, list)
  db.call('ZADD', state.key('due'), entry.due, entry.id)
  db.call('ZADD', state.key('delayed', entry.list), '0', entry.key)
  list.delayed, state.meta.next_due = list.delayed + 1, math.min(entry.due, state.meta.next_due or entry.due)
end

local function end_delay(entry, list)
  db.call('ZREM', state.key('due'), entry.id)
  list.delayed = list.delayed - db.call('ZREM', state.key('delayed', entry.list), entry.key)
end

-- Makes an entry visible, now or when it is due. `is_backout` means that the calling epoch has backed out a get of it.
function entries.reveal(entry, is_backout)
  local list = state.list(entry.list)
  if entry.expires > 0 then db.call('ZADD', state.expiry, entry.expires, entry.id) end
  if entry.due > state.now then return delay(entry, list) end
  if list.first or list.every then triggers.arriving(entry, list, is_backout) end
  local ids = state.key('ids', entry.list)
  db.defer_call('ZADD', state.key('order', entry.list), '0', entry.key)
  db.defer_call('ZADD', ids, '0', 'M' .. entry.msg_id .. entry.key)
  if entry.correl_id ~= NO_ID then db.defer_call('ZADD', ids, '0', 'C' .. entry.correl_id .. entry.key) end
  if entry.group ~= NO_ID then groups.reveal(entry, list) end
  state.arrive(entry.list, entry.key, entry.correl_id == NO_ID and '' or entry.correl_id)
end

-- Reveals the delayed entries whose time has come. Every call begins with this.
function entries.reveal_due()
  local meta = state.meta
  if not meta.next_due or meta.next_due > state.now then return end
  for _, id in ipairs(db.call('ZRANGEBYSCORE', state.key('due'), '-inf', state.now, 'LIMIT', 0, DUE_STEP)) do
    local entry = entries.need(id)
    end_delay(entry, state.list(entry.list))
    entries.reveal(entry)
  end
  meta.next_due = tonumber(db.call('ZRANGE', state.key('due'), 0, 0, 'WITHSCORES')[2])
end

-- The ids of the first `most` of a list's entries that no epoch holds, whether or not they are due.
function entries.unheld(id, most)
  local due = db.call('ZRANGE', state.key('order', id), 0, most - 1)
  local delayed = db.call('ZRANGE', state.key('delayed', id), 0, most - 1)
  local ids, due_at, delayed_at = {}, 1, 1
  for at = 1, math.min(most, #due + #delayed) do
    local key, delayed_key = due[due_at], delayed[delayed_at]
    if key and (not delayed_key or subsets.is_at_or_before(key, delayed_key)) then
      due_at = due_at + 1
    else
      key, delayed_at = delayed_key, delayed_at + 1
    end
    ids[at] = string.sub(key, 14)
  end
  return ids
end

-- Takes a visible or delayed entry out of its list's indexes and depth.
function entries.hide(entry, list)
  if entry.due > 0 then end_delay(entry, list) end
  if entry.group ~= NO_ID then groups.hide(entry) end
  if list.cooperators or list.markers then marks.hide(entry, list) end
  db.defer_call('ZREM', state.key('order', entry.list), entry.key)
  db.defer_call('ZREM', state.key('ids', entry.list), 'M' .. entry.msg_id .. entry.key,
    entry.correl_id ~= NO_ID and 'C' .. entry.correl_id .. entry.key or nil)
  if entry.expires > 0 then db.call('ZREM', state.expiry, entry.id) end
  list.depth = list.depth - 1
end

function entries.hold_put(entry, list)
  db.defer_call('HSET', state.held, entry.id, 'P' .. state.stamp)
  list.puts = list.puts + 1
end

function entries.lock(entry, list, to_discard)
  entries.hide(entry, list)
  db.defer_call('HSET', state.held, entry.id, (to_discard and 'D' or 'G') .. state.stamp)
  list.gets = list.gets + 1
end

-- Changes the hold on a locked entry to L (a browse lock) or G (a get).
function entries.relabel(id, label)
  local hold = db.call('HGET', state.held, id)
  if not hold or string.sub(hold, 1, 1) == label then return end
  local list, change = state.list(entries.need(id).list), label == 'L' and 1 or -1
  db.call('HSET', state.held, id, label .. string.sub(hold, 2))
  if list then list.depth, list.gets = list.depth + change, list.gets - change end
end

function entries.with_backout(header)
  local backouts = struct.unpack('>I4', header, 115)
  return string.sub(header, 1, 114) .. struct.pack('>I4', math.min(backouts + 1, 999999999)) .. string.sub(header, 119)
end

-- Commits or backs out one entry, on which `held` has a hold of this `kind`.
local function settle(held, entry, kind, outcome, backed_out)
  local list = state.list(entry.list)
  db.defer_call('HDEL', held, entry.id)
  if entry.doubt > 0 or kind == 'N' then
    entries.settle_doubt(entry, list and not list.dropped and list, kind, outcome == 'commit')
  elseif not list or list.dropped then
    entries.remove(entry, nil)
  elseif kind == 'P' then
    list.puts = list.puts - 1
    if outcome == 'commit' then
      list.added = list.added + 1
      entries.reveal(entry)
    else
      list.depth = list.depth - 1
      entries.remove(entry, list)
    end
  else
    if kind == 'L' then list.depth = list.depth - 1 else list.gets = list.gets - 1 end
    if outcome == 'commit' then
      if kind == 'G' then list.taken = list.taken + 1 end
      entries.remove(entry, list)
    else
      if outcome == 'backout' and kind ~= 'L' then
        local header = entries.with_backout(entry.header)
        db.defer_call('HSET', state.entries, entry.id, header)
        if backed_out and entry.persistent then backed_out[#backed_out + 1] = header end
      end
      raise_depth(list)
      entries.reveal(entry, held == state.held)
    end
  end
end

-- Ends an epoch's hold on those of `ids` that it holds, and returns whether that was all of them. `outcome` is
-- 'commit', 'backout' or 'undo', which is a backout that the application never saw and so does not count. If there is
-- an array `backed_out`, it gets the new header of each persistent entry whose backout count rises.
function entries.settle(held, ids, outcome, backed_out)
  local all = true
  for first = 1, #ids, db.MAX_ARGUMENTS do
    local last, done = math.min(first + db.MAX_ARGUMENTS - 1, #ids), {}
    local holds = db.call('HMGET', held, unpack(ids, first, last))
    local headers = db.call('HMGET', state.entries, unpack(ids, first, last))
    for at = 1, #holds do
      local id = ids[first + at - 1]
      if holds[at] and not done[id] then
        done[id] = true
        local entry = entries.parse(headers[at] or error('an entry is missing'))
        settle(held, entry, string.sub(holds[at], 1, 1), outcome, backed_out)
      else
        all = false
      end
    end
  end
  return all
end

-- An array of the 12-byte ids in a string.
function entries.split(joined)
  local ids, sub = {}, string.sub
  for at = 1, #joined / 12 do ids[at] = sub(joined, 12 * at - 11, 12 * at) end
  return ids
end

return entries
