-- The fast path for plain entries: those with no expiry, delay, group, XA state or data set. `header.rs` flags them.
--
-- Each function does for many entries, in a few long commands, what `messages.lua` and `entries.lua` do for one. An
-- entry or a list that needs more is left to those. `tests/lua/batches.rs` checks that both paths agree.
local plain = { ops = {} }
local ops = plain.ops

-- The header's flag, and the bytes 'P' and 'G' with which holds start.
local PLAIN, PUT, GET = 128, 80, 71
local NO_ID = entries.NO_ID
-- How many entries one step of a commit takes. Each adds up to four arguments to a command.
local COMMIT_STEP = 500

-- One put in the blob: its header without the place (in three parts, the second being the id), its cost, and whether it
-- is persistent.
local ITEM, ITEM_BYTES = '>c9c12c127I4B', 153

-- Adds entries until one does not fit. The reply is `['ok', 0, counters...]`.
local function put_plain(items, _, list, max_depth, size, share, capacity, offload_from, every)
  local meta, payloads, pack, decode = state.meta, state.payloads, struct.pack, struct.unpack
  local headers, bodies, holds, reply, hold = {}, {}, {}, { 'ok', 0 }, 'P' .. state.stamp
  local room, used, lasting, count = math.min(size, capacity - meta.outside), meta.used, 0, 0
  for at = 1, state.out_of_memory and 0 or math.min(#payloads, max_depth - list.depth) do
    local start, id, rest, cost, persistent = decode(ITEM, items, (at - 1) * ITEM_BYTES + 1)
    if used >= offload_from or used + cost > room then break end
    if lists.is_over_share(list.bytes + used - meta.used, share, size, size - used - cost) then break end
    local counter, field = meta.counter + at, 2 * at - 1
    headers[field], bodies[field], holds[field] = id, id, id
    headers[field + 1] = start .. pack('>I4I8', meta.generation, counter) .. id .. rest
    bodies[field + 1], holds[field + 1], reply[at + 2] = payloads[at], hold, counter
    used, lasting, count = used + cost, lasting + cost * persistent, at
  end
  if count == 0 then return reply end
  db.call('HSET', state.entries, unpack(headers))
  db.call('HSET', state.bodies, unpack(bodies))
  db.call('HSET', state.held, unpack(holds))
  list.bytes, list.depth, list.puts = list.bytes + used - meta.used, list.depth + count, list.puts + count
  list.high, list.last_put, list.every = math.max(list.high, list.depth), state.now, every > 0 and every or nil
  meta.used, meta.lasting = used, meta.lasting + lasting
  meta.entries, meta.counter = meta.entries + count, meta.counter + count
  return reply
end
ops.put_plain = lists.op('I4I8BI8I8B', put_plain)
ops.put_plain.item_bytes = ITEM_BYTES

-- Locks entries in order, until one has expired or is too long. Returns how many it locked.
local function lock_heads(id, list, ids, headers, lock_below)
  local keys, indexed, holds, hold, decode = {}, {}, {}, 'G' .. state.stamp, struct.unpack
  local is_marked, locked, plain_count, index_count = list.cooperators or list.markers, 0, 0, 0
  for at = 1, #ids do
    local header = headers[at] or error('an entry is missing')
    local key, msg_id, correl_id, flags = decode('>c25c24c24B', header, 9)
    if decode('>I4', header, 103) >= lock_below then break end
    if flags >= PLAIN and not is_marked then
      plain_count, index_count = plain_count + 1, index_count + 1
      keys[plain_count], indexed[index_count] = key, 'M' .. msg_id .. key
      holds[2 * plain_count - 1], holds[2 * plain_count] = ids[at], hold
      if correl_id ~= NO_ID then
        index_count = index_count + 1
        indexed[index_count] = 'C' .. correl_id .. key
      end
    else
      local entry = entries.parse(header)
      if entry.expires > 0 and entry.expires <= state.now then break end
      entries.lock(entry, list)
    end
    locked = at
  end
  if plain_count > 0 then
    db.call('ZREM', state.key('order', id), unpack(keys))
    db.call('ZREM', state.key('ids', id), unpack(indexed))
    db.call('HSET', state.held, unpack(holds))
    list.depth, list.gets = list.depth - plain_count, list.gets + plain_count
  end
  return locked
end

-- Locks an entry from the head of the list for each byte of `gets`. The reply is `['ok', drained, header, payload,
-- ...]`, where `drained` is 0 if it stopped at an entry that needs the general path.
ops.get_head = lists.get_op('I8B', function(gets, id, list, lock_below, waiting)
  local ids, reply = db.call('ZRANGE', state.key('order', id), '0', string.format('%d', #gets - 1)), { 'ok', 1 }
  if waiting == 1 and #ids < #gets then state.enable_wakes(id, list) end
  if #ids == 0 then return reply end
  local sub = string.sub
  for at = 1, #ids do ids[at] = sub(ids[at], 14) end
  local headers = db.call('HMGET', state.entries, unpack(ids))
  local locked = lock_heads(id, list, ids, headers, lock_below)
  if locked < #ids then reply[2] = 0 end
  if locked == 0 then return reply end
  local payloads = db.call('HMGET', state.bodies, unpack(ids, 1, locked))
  for at = 1, locked do
    reply[2 * at + 1] = headers[at]
    reply[2 * at + 2] = payloads[at] or error('a body is missing')
  end
  list.last_get = state.now
  return reply
end)

-- Makes a list's puts visible. `puts.keys` and `puts.indexed` are the arguments of ZADD for its `order` and `ids`.
local function reveal(id, list, puts)
  local count, notification = #puts.keys / 2, state.notification(id)
  db.call('ZADD', state.key('order', id), unpack(puts.keys))
  db.call('ZADD', state.key('ids', id), unpack(puts.indexed))
  list.puts, list.added = list.puts - count, list.added + count
  list.arrivals, notification.count = list.arrivals + count, notification.count + count
end

-- Commits those of the entries that are plain, and returns the ids of the others.
local function commit_plain(held, ids)
  local holds, headers = db.call('HMGET', held, unpack(ids)), db.call('HMGET', state.entries, unpack(ids))
  local meta, byte, decode = state.meta, string.byte, struct.unpack
  local others, done, removed, revealed = {}, {}, {}, {}
  local last, list, is_plain_list
  for at = 1, #ids do
    local header = holds[at] and headers[at]
    local flags = header and byte(header, 82) or 0
    local kind, id = flags >= PLAIN and byte(holds[at]), header and decode('c8', header)
    if kind and id ~= last then
      last, list = id, state.list(id)
      list = list and not list.dropped and list
      -- Triggering and surveys need the general path for each put.
      is_plain_list = list and not list.first and not list.every and list.watched <= state.now
    end
    if kind == GET and list then
      local cost = decode('>I4', header, 99)
      list.gets, list.taken, list.bytes = list.gets - 1, list.taken + 1, list.bytes - cost
      meta.used, meta.lasting = meta.used - cost, meta.lasting - cost * (flags % 2)
      done[#done + 1], removed[#removed + 1] = ids[at], ids[at]
    elseif kind == PUT and is_plain_list then
      local key, msg_id, correl_id = decode('>c25c24c24', header, 9)
      local puts = revealed[id] or { keys = {}, indexed = {} }
      local keys, indexed = puts.keys, puts.indexed
      local key_at, index_at = #keys + 1, #indexed + 1
      revealed[id], done[#done + 1] = puts, ids[at]
      keys[key_at], keys[key_at + 1] = '0', key
      indexed[index_at], indexed[index_at + 1] = '0', 'M' .. msg_id .. key
      if correl_id ~= NO_ID then
        indexed[index_at + 2], indexed[index_at + 3] = '0', 'C' .. correl_id .. key
        state.add_correl_id(state.notification(id), correl_id)
      end
    else
      others[#others + 1] = ids[at]
    end
  end
  if #done > 0 and db.call('HDEL', held, unpack(done)) < #done then error('an entry was committed twice') end
  for id, puts in pairs(revealed) do reveal(id, state.list(id), puts) end
  if #removed > 0 then
    db.call('HDEL', state.entries, unpack(removed))
    db.call('HDEL', state.bodies, unpack(removed))
    meta.entries = meta.entries - #removed
  end
  return others
end

-- Commits the entries whose 12-byte ids are in `joined`. Returns whether `held` had them all.
function plain.commit(held, joined)
  local all = true
  for from = 1, #joined, 12 * COMMIT_STEP do
    local others = commit_plain(held, entries.split(string.sub(joined, from, from + 12 * COMMIT_STEP - 1)))
    all = entries.settle(held, others, 'commit') and all
  end
  return all
end

ops.commit = { '', function(ids)
  plain.commit(state.held, ids)
  return { 'ok' }
end }

return plain
