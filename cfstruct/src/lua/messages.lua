-- Puts and gets, each of any number of messages, and unlogged commits and backouts (storage rules 1, 4 and 6).
local messages = { ops = {} }
local ops = messages.ops

local pack, read = struct.pack, struct.unpack

-- How many entries one get passes over before it asks to be called again.
local SEARCH_STEP = 200

-- What the blob of a put has for each entry: whether it is the first of its caller's, its rank, its cost, its bytes in
-- a data set, and the structure's usage from which it must be offloaded. Its header comes without its rank and place.
local ITEM, ITEM_BYTES = '>BBI4I4I8', 18

-- Adds uncommitted entries. The limits are those of `Limits` in `ops/messages.rs`. The reply is `['ok', the list's
-- bytes, outcomes...]`, with each entry's counter or refusal. Once one is refused, so are the rest of its caller's.
--
-- A lone backlog stops at `share` times the free space. The limit falls with the square of the free space, so each
-- further backlog leaves a larger part of the rest than the one before.
ops.put = lists.op('I4I8BI8BB', function(items, list, max_depth, size, share, capacity, every, indexed)
  local totals, args, at, reply, refusal = state.totals, state.args, state.entries_at, { 'ok', 0, 0 }, nil
  local stored, payloads, count, used, outside = {}, {}, 0, totals.used, totals.outside
  for item = 1, #items / ITEM_BYTES do
    local is_first, rank, cost, offloaded, offload_from = read(ITEM, items, ITEM_BYTES * (item - 1) + 1)
    local left = size - used - cost
    refusal = is_first == 0 and refusal
      or list.depth + count >= max_depth and 'list_full'
      or used >= offload_from and 'offload'
      or size > 0 and (left < 0 or state.out_of_memory) and 'structure_full'
      or size > 0 and share > 0 and list.bytes + used - totals.used > share * (share + 1) * left * left / size
        and 'over_share'
      or used + outside + cost + offloaded > capacity and 'structure_full'
    if not refusal then
      count, used, outside = count + 1, used + cost, outside + offloaded
      stored[count] = pack('>BI4I8', rank, totals.generation, totals.counter + count) .. args[at]
      payloads[count] = args[at + 1]
    end
    reply[item + 2], at = refusal or totals.counter + count, at + 2
  end
  if count > 0 then
    if indexed > 0 then indexes.keep(list, indexed) end
    totals.counter, list.last_put, list.every = totals.counter + count, state.now, every > 0 and every or nil
    entries.add(stored, payloads, true)
  end
  reply[2] = list.bytes
  return reply
end)
ops.put.item_bytes = ITEM_BYTES

local function has_expired(entry)
  return entry.expires > 0 and entry.expires <= state.now
end

-- How many of a page's entries, from `first` and up to `most`, a get takes before it meets one that it does not.
local function count_takeable(page, first, most, search, lock_below)
  -- Taking one message of a group changes which others match.
  local stored, last = page.stored, first + (search.grouping and 1 or most) - 1
  if last > #stored then last = #stored end
  for at = first, last do
    local length, flags = read('>I4B', stored[at], 38)
    if length >= lock_below or flags >= header.EXTENDED and has_expired(header.parse(stored[at]))
      or not (search.is_open or searches.matches(search, stored[at])) then
      return at - first
    end
  end
  return last - first + 1
end

-- Locks up to `most` matches, and adds them to `reply`. Returns why it stopped, and a detail:
--   more      it has locked that many
--   drained   no other entry matches
--   unlocked  the next match is not shorter than `lock_below`, and the detail is that entry
--   expired   the detail has the headers of expired entries in the way, now locked for the caller to discard
--   paused    no match lies at or before the key in the detail, and the caller must ask again
local function lock_matches(reply, list, search, most, lock_below)
  local after, passed, expired = search.after, 0, nil
  repeat
    -- A search that is passing over entries reads more of them at a time.
    local page, is_last = searches.candidates(list, search, after, passed > 0 and most + 32 or most)
    local at = 1
    while at <= #page.keys do
      local count = expired and 0 or count_takeable(page, at, most, search, lock_below)
      if count > 0 then
        entries.take(list, page, at, at + count - 1, 'G')
        entries.show(reply, page, at, at + count - 1)
        at, most, after, list.last_get = at + count, most - count, search.after, state.now
        if most == 0 then return 'more', '' end
      else
        local entry = header.parse(page.stored[at])
        if has_expired(entry) then
          expired = expired or {}
          expired[#expired + 1] = entries.lock_to_discard(entry)
        elseif searches.matches(search, entry.stored) then
          if expired then return 'expired', expired end
          return 'unlocked', entries.show({}, page, at, at)
        end
        at, after, passed = at + 1, entry.key, passed + 1
      end
    end
    if is_last and not expired then return 'drained', '' end
  until is_last or passed >= SEARCH_STEP
  if expired then return 'expired', expired end
  return 'paused', after
end

-- The blob has a byte for each message that is wanted. The reply is `['ok', why it stopped, detail, entries...]`.
ops.get = lists.get_op('I8BI2c0', function(gets, list, lock_below, waiting, packed)
  local search = searches.parse(list, packed)
  local reply = { 'ok', 'paused', search.after }
  if searches.is_ready(list, search) then reply[2], reply[3] = lock_matches(reply, list, search, #gets, lock_below) end
  if waiting == 1 and reply[2] == 'drained' then state.enable_wakes(list) end
  return reply
end)

ops.take = lists.get_op('I4', function(_, list, most)
  local page, headers = entries.unheld(list, most), {}
  entries.take(list, page, 1, #page.keys, 'D')
  for at, stored in ipairs(page.stored) do headers[at] = header.without_payload(header.parse(stored)) end
  return { 'ok', headers }
end)

ops.take_expired = { '>I4', function(_, most)
  local headers = {}
  for _, id in ipairs(db.call('ZRANGEBYSCORE', state.key('expiry'), '-inf', state.now, 'LIMIT', 0, most)) do
    local entry = entries.need(id)
    if retained.hides_another(entry) then
      -- To the back, so that it keeps no other entry waiting.
      db.call('ZADD', state.key('expiry'), state.now, id)
    else
      headers[#headers + 1] = entries.lock_to_discard(entry)
    end
  end
  return { 'ok', headers }
end }

ops.entry = { '', function(id)
  local entry = entries.find(id)
  return { 'ok', entry and entries.show_one({}, entry) or {} }
end }

ops.relabel = { '>c1', function(id, label)
  entries.relabel(id, label)
  return 'ok'
end }

ops.exists = { '', function(id)
  return { 'ok', db.call('HEXISTS', state.entries, id) }
end }

for _, outcome in ipairs { 'commit', 'backout', 'undo' } do
  ops[outcome] = { '', function(ids)
    entries.settle(state.held, entries.split(ids), outcome)
    return 'ok'
  end }
end

return messages
