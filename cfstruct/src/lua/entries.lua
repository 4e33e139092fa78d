-- The life of entries: added unseen, revealed (made visible), locked, and removed. Each of those takes many entries, in
-- one loop and a few long commands. Expiry, delay, groups, indexes, marks and data sets are steps within the loop,
-- which an entry's flags or its list's header ask for. Only those steps parse a header, or call a function for each
-- entry.
--
-- An entry is in one of three states:
-- - Visible, and in its list's sorted set `order`.
-- - Committed but not yet due, and in the structure's `due` and its list's `delayed`.
-- - Held by one epoch, and in that epoch's hash `held`. The value is the entry's summary, a letter, and the stamp of
--   the call that took the hold. P is an uncommitted put, G an uncommitted get, D a get that only discards the entry,
--   and L a browse lock, which leaves it in the depth.
--
-- A *page* is some entries of one list, as three arrays: their `keys`, their `ids` and what is `stored` for them.
local entries = {}

local byte, sub, read, unpack, call = string.byte, string.sub, struct.unpack, unpack, db.call
local NO_ID, FLAGS_AT, SUMMARY, FROM_ID = header.NO_ID, header.SUMMARY_BYTES, header.SUMMARY, header.FROM_ID
local SEPARATE, OFFLOADED = header.SEPARATE, header.OFFLOADED

-- An entry's doubt is one of these, or 0. `doubts.lua` has the rest of the life of such an entry.
entries.PUT_IN_DOUBT, entries.GOT_IN_DOUBT, entries.BRANCH = 1, 2, 3
-- How many entries one call reveals as they fall due.
local DUE_STEP = 1000
local PUT, GET, BROWSE, SUCCESSOR = byte('PGLN', 1, 4)
-- The list of the retained publications. Its entries, in any state, are also in the sorted set `retained`. The set
-- `changed_topics` has the key of each topic that has been given one, until it is known to have no other.
local RETAINED = '\128\0\0\0\0\0\0\2'
entries.RETAINED = RETAINED

function entries.find(id)
  local stored = call('HGET', state.entries, id)
  return stored and header.parse(stored)
end

local function need(id)
  return entries.find(id) or error('an entry is missing')
end
entries.need = need

function entries.is_uncommitted_put(id)
  local held = call('HGET', state.key('held', (read('>I4', id))), id)
  local kind = held and byte(held, FLAGS_AT + 1)
  return kind == PUT or kind == SUCCESSOR
end

function entries.page(keys)
  local ids = {}
  for at = 1, #keys do ids[at] = sub(keys[at], 14) end
  local stored = #ids > 0 and call('HMGET', state.entries, unpack(ids)) or ids
  for at = 1, #ids do
    if not stored[at] then error('an entry is missing') end
  end
  return { keys = keys, ids = ids, stored = stored }
end

function entries.page_of(entry)
  return { keys = { entry.key }, ids = { entry.id }, stored = { entry.stored } }
end

-- Adds a page's entries `from` one `to` another to a reply, each as what is stored and its separate payload or ''.
function entries.show(reply, page, from, to)
  local ids, stored, length, separate, slots = page.ids, page.stored, #reply, {}, {}
  for at = from, to do
    reply[length + 1], reply[length + 2], length = stored[at], '', length + 2
    if byte(stored[at], FLAGS_AT) % (2 * SEPARATE) >= SEPARATE then
      local count = #slots + 1
      separate[count], slots[count] = ids[at], length
    end
  end
  if #slots == 0 then return reply end
  local payloads = call('HMGET', state.bodies, unpack(separate))
  for at = 1, #slots do reply[slots[at]] = payloads[at] or error('a body is missing') end
  return reply
end

function entries.show_one(reply, entry)
  return entries.show(reply, entries.page_of(entry), 1, 1)
end

-- Adds an offloaded entry to the usage of the data sets. Without its `payload`, takes it out.
local function count_offloaded(stored, length, flags, payload)
  local totals, bytes = state.totals, payload and length or -length
  totals.outside, totals.lasting = totals.outside + bytes, totals.lasting + bytes * (flags % 2)
  segments.count(header.segment(stored, flags), payload)
end

-- Stores entries, and counts them in the structure's usage and their lists' depth. `payloads` has each one's separate
-- payload, or ''. With `is_put` they are the caller's uncommitted puts. Their lists must exist.
function entries.add(stored, payloads, is_put)
  local totals, hold, fields, bodies, holds, list_id, list = state.totals, 'P' .. state.stamp, {}, {}, {}, nil, nil
  for at = 1, #stored do
    local value = stored[at]
    local id, of_list, cost, length, flags = read(FROM_ID, value, 14)
    if of_list ~= list_id then list_id, list = of_list, state.list(of_list) end
    fields[2 * at - 1], fields[2 * at] = id, value
    if is_put then holds[2 * at - 1], holds[2 * at], list.puts = id, sub(value, 1, FLAGS_AT) .. hold, list.puts + 1 end
    if flags % (2 * SEPARATE) >= SEPARATE then
      local count = #bodies
      bodies[count + 1], bodies[count + 2] = id, payloads[at]
    end
    if flags % (2 * OFFLOADED) >= OFFLOADED then
      count_offloaded(value, length, flags, payloads[at] ~= '' and payloads[at] or value)
    end
    if of_list == RETAINED then
      local topic = header.parse(value).msg_id
      call('ZADD', state.key('retained'), '0', topic .. id)
      call('SADD', state.key('changed_topics'), topic)
    end
    totals.used, totals.lasting, list.bytes = totals.used + cost, totals.lasting + cost * (flags % 2), list.bytes + cost
    local is_got = flags % 8 - flags % 2 == 2 * entries.GOT_IN_DOUBT
    if is_got then list.gets = list.gets + 1 else list.depth = list.depth + 1 end
    if list.depth > list.high then list.high = list.depth end
  end
  totals.entries = totals.entries + #stored
  if #fields > 0 then call('HSET', state.entries, unpack(fields)) end
  if #bodies > 0 then call('HSET', state.bodies, unpack(bodies)) end
  if #holds > 0 then call('HSET', state.held, unpack(holds)) end
end

-- Deletes entries, and takes them out of the structure's usage. Each string in `summaries` starts with a summary.
local function remove(summaries)
  local totals, ids, separate, list_id, list = state.totals, {}, {}, nil, nil
  for at = 1, #summaries do
    local id, of_list, cost, length, flags = read(FROM_ID, summaries[at], 14)
    if of_list ~= list_id then list_id, list = of_list, state.list(of_list) end
    if list then list.bytes = list.bytes - cost end
    if of_list == RETAINED then call('ZREM', state.key('retained'), need(id).msg_id .. id) end
    ids[at], totals.used, totals.lasting = id, totals.used - cost, totals.lasting - cost * (flags % 2)
    if flags % (2 * SEPARATE) >= SEPARATE then separate[#separate + 1] = id end
    if flags % (2 * OFFLOADED) >= OFFLOADED then count_offloaded(call('HGET', state.entries, id), length, flags) end
  end
  totals.entries = totals.entries - #ids
  if #ids > 0 then call('HDEL', state.entries, unpack(ids)) end
  if #separate > 0 then call('HDEL', state.bodies, unpack(separate)) end
end
entries.remove = remove

local function delay(entry)
  local totals = state.totals
  call('ZADD', state.key('due'), entry.due, entry.id)
  call('ZADD', state.key('delayed', entry.list), '0', entry.key)
  if totals.next_due == 0 or entry.due < totals.next_due then totals.next_due = entry.due end
end

local function end_delay(entry)
  call('ZREM', state.key('due'), entry.id)
  call('ZREM', state.key('delayed', entry.list), entry.key)
end

-- The steps before an entry becomes visible. Returns false if it is not due yet.
local function prepare_to_reveal(entry, list)
  if entry.expires > 0 then db.defer_call('ZADD', state.key('expiry'), entry.expires, entry.id) end
  if entry.due > state.now then
    delay(entry)
    return false
  end
  if list.indexes > 0 then indexes.add(entry, list) end
  if entry.group ~= NO_ID then groups.reveal(entry, list) end
  if entry.correl_id ~= NO_ID then state.note_correl_id(list, entry.correl_id) end
  return true
end

-- Makes a list's entries visible, now or when they are due. `is_backout` means that the calling epoch has backed out
-- its gets of them.
local function reveal(list, summaries, is_backout)
  local keys, scored, count = {}, {}, 0
  local steps_from = indexes.STEPS_FROM[list.indexes]
  for at = 1, #summaries do
    local key, _, _, _, flags = read(SUMMARY, summaries[at])
    if flags < steps_from or prepare_to_reveal(need(sub(key, 14)), list) then
      count = count + 1
      keys[count], scored[2 * count - 1], scored[2 * count] = key, '0', key
    end
  end
  if count == 0 then return end
  if list.first or list.every then triggers.arriving(list, keys, is_backout) end
  call('ZADD', list.order, unpack(scored))
  state.arrive(list, keys)
end
entries.reveal = reveal

-- Reveals the delayed entries whose time has come. Every call begins with this.
function entries.reveal_due()
  local totals = state.totals
  if totals.next_due == 0 or totals.next_due > state.now then return end
  for _, id in ipairs(call('ZRANGEBYSCORE', state.key('due'), '-inf', state.now, 'LIMIT', 0, DUE_STEP)) do
    local entry = need(id)
    end_delay(entry)
    reveal(state.list(entry.list), { entry.stored })
  end
  totals.next_due = tonumber(call('ZRANGE', state.key('due'), 0, 0, 'WITHSCORES')[2]) or 0
end

-- A page of the first `most` of a list's entries that no epoch holds, whether or not they are due.
function entries.unheld(list, most)
  local due = call('ZRANGE', list.order, 0, most - 1)
  local delayed = call('ZRANGE', state.key('delayed', list.id), 0, most - 1)
  local keys, due_at, delayed_at = {}, 1, 1
  for at = 1, math.min(most, #due + #delayed) do
    local key, delayed_key = due[due_at], delayed[delayed_at]
    if key and (not delayed_key or subsets.is_at_or_before(key, delayed_key)) then
      due_at = due_at + 1
    else
      key, delayed_at = delayed_key, delayed_at + 1
    end
    keys[at] = key
  end
  return entries.page(keys)
end

local function prepare_to_hide(entry, list)
  if entry.due > 0 then end_delay(entry) end
  if entry.group ~= NO_ID then groups.hide(entry) end
  if entry.expires > 0 then db.defer_call('ZREM', state.key('expiry'), entry.id) end
  if list.indexes > 0 then indexes.remove(entry, list) end
  if list.cooperators or list.markers then marks.hide(entry.key, list) end
end

-- Takes a page's visible or delayed entries `from` one `to` another out of their list's indexes and depth. With a
-- `kind`, G or D, the caller then holds them.
function entries.take(list, page, from, to, kind)
  if to < from then return end
  local ids, stored, hold, holds = page.ids, page.stored, kind and kind .. state.stamp, {}
  local steps_from = (list.cooperators or list.markers) and 0 or indexes.STEPS_FROM[list.indexes]
  for at = from, to do
    local value, field = stored[at], 2 * (at - from) + 1
    if byte(value, FLAGS_AT) >= steps_from then prepare_to_hide(header.parse(value), list) end
    if hold then holds[field], holds[field + 1] = ids[at], sub(value, 1, FLAGS_AT) .. hold end
  end
  call('ZREM', list.order, unpack(page.keys, from, to))
  list.depth = list.depth - (to - from + 1)
  if not hold then return end
  call('HSET', state.held, unpack(holds))
  list.gets = list.gets + (to - from + 1)
end

-- Locks an entry for the caller to discard, and returns its header.
function entries.lock_to_discard(entry)
  entries.take(state.list(entry.list), entries.page_of(entry), 1, 1, 'D')
  return header.without_payload(entry)
end

-- Sets the caller's hold on one entry. `summary` may go on past its summary.
function entries.hold(id, summary, kind, stamp)
  db.defer_call('HSET', state.held, id, sub(summary, 1, FLAGS_AT) .. kind .. (stamp or state.stamp))
end

-- A hold's letter and its stamp.
function entries.parse_hold(held)
  return sub(held, FLAGS_AT + 1, FLAGS_AT + 1), sub(held, FLAGS_AT + 2)
end

-- Changes the header of an entry that the caller holds.
function entries.rewrite(id, stored)
  entries.hold(id, stored, entries.parse_hold(call('HGET', state.held, id) or error('an entry is not held')))
  db.defer_call('HSET', state.entries, id, stored)
end

-- Changes the hold on a locked entry to L (a browse lock) or G (a get).
function entries.relabel(id, label)
  local held = call('HGET', state.held, id)
  if not held then return end
  local kind, stamp = entries.parse_hold(held)
  if kind == label then return end
  local list, change = state.list(need(id).list), label == 'L' and 1 or -1
  entries.hold(id, held, label, stamp)
  if list then list.depth, list.gets = list.depth + change, list.gets - change end
end

local function count_backout(id, backed_out)
  local entry = header.parse(header.with_backout(need(id).stored))
  call('HSET', state.entries, id, entry.stored)
  if backed_out and entry.persistent then backed_out[#backed_out + 1] = header.without_payload(entry) end
end

-- Commits or backs out the entries whose `holds` have just ended. `ids` has their ids, from after `offset`.
local function settle(holds, ids, offset, outcome, is_own, backed_out)
  local commits, removed, revealed, list_id, list, visible = outcome == 'commit', {}, {}, nil, nil, nil
  for at = 1, #holds do
    local held = holds[at]
    if held then
      local of_list, _, flags, kind = read('c8I8BB', held, 26)
      if of_list ~= list_id then
        list_id, list = of_list, state.list(of_list)
        list = list and not list.dropped and list
        visible = list and revealed[list]
      end
      if flags % 8 > 1 or kind == SUCCESSOR then
        entries.settle_doubt(need(ids[offset + at]), list, string.char(kind), commits)
      elseif list and commits == (kind == PUT) then
        if commits then
          list.puts, list.added = list.puts - 1, list.added + 1
        elseif kind ~= BROWSE then
          list.gets, list.depth, list.high = list.gets - 1, list.depth + 1, math.max(list.high, list.depth + 1)
          if outcome == 'backout' then count_backout(ids[offset + at], backed_out) end
        end
        visible = visible or {}
        visible[#visible + 1], revealed[list] = held, visible
      else
        removed[#removed + 1] = held
        if list and kind == GET then
          list.gets, list.taken = list.gets - 1, list.taken + 1
        elseif list then
          if kind == PUT then list.puts = list.puts - 1 end
          if kind == PUT or kind == BROWSE then list.depth = list.depth - 1 else list.gets = list.gets - 1 end
        end
      end
    end
  end
  for of_list, summaries in pairs(revealed) do reveal(of_list, summaries, is_own and not commits) end
  if #removed > 0 then remove(removed) end
end

-- Ends an epoch's hold on those of `ids` that it holds, and returns whether that was all of them. `outcome` is
-- 'commit', 'backout' or 'undo', which is a backout that the application never saw and so does not count. If there is
-- an array `backed_out`, it gets the new header of each persistent entry whose backout count rises.
function entries.settle(held, ids, outcome, backed_out)
  local all = true
  for first = 1, #ids, db.MAX_ARGUMENTS do
    local last = first + db.MAX_ARGUMENTS - 1
    if last > #ids then last = #ids end
    local holds = call('HMGET', held, unpack(ids, first, last))
    if call('HDEL', held, unpack(ids, first, last)) < #holds then
      -- Some id is not held, or is named twice.
      local seen = {}
      for at = 1, #holds do
        local id = ids[first + at - 1]
        holds[at], seen[id] = not seen[id] and holds[at], true
      end
      all = false
    end
    settle(holds, ids, first - 1, outcome, held == state.held, backed_out)
  end
  return all
end

-- An array of the 12-byte ids in a string.
function entries.split(joined)
  local ids = {}
  for at = 1, #joined / 12 do ids[at] = sub(joined, 12 * at - 11, 12 * at) end
  return ids
end

return entries
