-- The general path for puts and gets, and backouts (storage rules 1, 4 and 6). `plain.lua` has the fast path, and
-- commits.
local messages = { ops = {} }
local ops = messages.ops

-- How many entries one get looks at before it asks to be called again.
local SEARCH_STEP = 200

-- Adds one uncommitted entry, and gives it its place. The limits are those of `Limits` in `ops/messages.rs`.
local function put(payload, _, list, max_depth, size, share, capacity, offload_from, every, header)
  local meta = state.meta
  if list.depth >= max_depth then return { 'list_full' } end
  if meta.used >= offload_from then return { 'offload' } end
  local entry = entries.parse(entries.with_place(header, meta.generation, meta.counter + 1))
  local left = size - meta.used - entry.cost
  if size > 0 and (state.out_of_memory or left < 0) then return { 'structure_full' } end
  if size > 0 and lists.is_over_share(list.bytes, share, size, left) then return { 'over_share' } end
  local outside = entry.segment ~= entries.NO_SEGMENT and entry.length or 0
  if meta.used + meta.outside + entry.cost + outside > capacity then return { 'structure_full' } end
  list.every = every > 0 and every or nil
  meta.counter, list.last_put = meta.counter + 1, state.now
  entries.add(entry, list, payload)
  entries.hold_put(entry, list)
  return { 'ok', meta.counter }
end
ops.put = lists.op('I4I8BI8I8B' .. entries.HEADER, put)

-- The format of a search, and its parser. If `choices` is not empty, only the entries with those ids can match.
messages.SEARCH = 'I8Bc24c24Bc0Bc0Bc0'
function messages.search(id, lock_below, waiting, msg_id, correl_id, grouping, marker, choices)
  return {
    lock_below = lock_below, waiting = waiting == 1, msg_id = msg_id, correl_id = correl_id, choices = choices,
    grouping = grouping ~= '' and groups.wanted(grouping), avoided = marker ~= '' and marks.avoided(id, marker),
  }
end

-- Picks the best index for a search. Returns a function from a key to the key of the next candidate.
function messages.candidates(id, search)
  local order = state.key('order', id)
  if search.choices ~= '' then
    return function(after)
      for at = 1, #search.choices, 12 do
        local entry = entries.find(string.sub(search.choices, at, at + 11))
        -- Redis compares the keys: Lua's `<` would follow the server's locale.
        if entry and db.call('ZRANGEBYLEX', order, '(' .. after, '[' .. entry.key, 'LIMIT', 0, 1)[1]
          and db.call('ZSCORE', order, entry.key) then
          return entry.key
        end
      end
    end
  end
  local set, prefix = order, ''
  if search.msg_id ~= entries.NO_ID then
    set, prefix = state.key('ids', id), 'M' .. search.msg_id
  elseif search.correl_id ~= entries.NO_ID then
    set, prefix = state.key('ids', id), 'C' .. search.correl_id
  elseif search.grouping and (search.grouping.group or not search.avoided) then
    return function(after) return groups.next(id, search.grouping, after) end
  elseif search.avoided then
    return function(after) return subsets.next_outside(id, search.avoided[1], '', after) end
  end
  return function(after) return subsets.next_inside(set, prefix, after) end
end

local function allows(wanted, actual)
  return wanted == entries.NO_ID or wanted == actual
end

function messages.matches(search, entry)
  return allows(search.msg_id, entry.msg_id) and allows(search.correl_id, entry.correl_id)
    and (not search.grouping or groups.matches(search.grouping, entry, entry.group ~= entries.NO_ID))
    and not (search.avoided and marks.is_in(search.avoided, entry.key))
end

-- Finds the first match after the key `after`, and locks it if its body is shorter than `lock_below`. Expired entries
-- met on the way are locked and returned instead, for the caller to discard in a unit of work.
ops.get = lists.get_op(messages.SEARCH, function(after, id, list, ...)
  local search = messages.search(id, ...)
  local next_key, expired = messages.candidates(id, search), {}
  local from = after
  for step = 1, SEARCH_STEP do
    local key = next_key(from)
    if not key then break end
    local entry = entries.need(string.sub(key, 14))
    if entry.expires > 0 and entry.expires <= state.now then
      entries.lock(entry, list, true)
      expired[#expired + 1] = entry.header
    elseif messages.matches(search, entry) then
      if #expired > 0 then break end
      local locked = entry.length < search.lock_below
      if locked then
        entries.lock(entry, list)
        list.last_get = state.now
      end
      return { 'ok', 'found', entry.header, entries.payload(entry.id), locked and 1 or 0 }
    elseif step == SEARCH_STEP and #expired == 0 then
      return { 'ok', 'paused', key }
    end
    from = key
  end
  if #expired > 0 then return { 'ok', 'expired', expired } end
  if search.waiting then state.enable_wakes(id, list) end
  return { 'ok', 'none' }
end)

local function lock_all(ids)
  local headers = {}
  for at, id in ipairs(ids) do
    local entry = entries.need(id)
    entries.lock(entry, state.list(entry.list), true)
    headers[at] = entry.header
  end
  return { 'ok', headers }
end

ops.take = lists.get_op('I4', function(_, id, _, most)
  return lock_all(entries.unheld(id, most))
end)

ops.take_expired = { '>I4', function(_, most)
  return lock_all(db.call('ZRANGEBYSCORE', state.expiry, '-inf', state.now, 'LIMIT', 0, most))
end }

ops.entry = { '', function(id)
  local entry = entries.find(id)
  return { 'ok', entry and { entry.header, entries.payload(id) } or {} }
end }

ops.relabel = { '>c1', function(id, label)
  entries.relabel(id, label)
  return { 'ok' }
end }

ops.exists = { '', function(id)
  return { 'ok', db.call('HEXISTS', state.entries, id) }
end }

local function settle_op(outcome)
  return { '', function(ids)
    entries.settle(state.held, entries.split(ids), outcome)
    return { 'ok' }
  end }
end

ops.backout, ops.undo = settle_op('backout'), settle_op('undo')

return messages
