-- Retained publications (storage rule 36). Each is an entry of one list, whose MsgId is the key of its topic. The
-- sorted set `retained` has that key and the id of every one.
--
-- A publisher never waits for another, so a topic may have several. The committed one that was put last counts.
local retained = { ops = {} }
local ops = retained.ops

local PAGE, TAKE_STEP = 64, 1000
local AFTER_ANY_ID = string.rep('\255', 12)

local function entries_of(key)
  local found = db.call('ZRANGEBYLEX', state.key('retained'), '[' .. key, '[' .. key .. AFTER_ANY_ID)
  for at, member in ipairs(found) do found[at] = entries.need(string.sub(member, -12)) end
  return found
end

-- The publication that counts for a topic, if any, and whether a unit of work is about to replace it.
local function current(key)
  local newest, is_changing = nil, false
  for _, entry in ipairs(entries_of(key)) do
    if entry.doubt == entries.PUT_IN_DOUBT or entries.is_uncommitted_put(entry.id) then
      is_changing = true
    elseif not newest or subsets.is_at_or_before(newest.key, entry.key) then
      newest = entry
    end
  end
  return newest and (newest.expires == 0 or newest.expires > state.now) and newest, is_changing
end

-- One page of the topics whose keys begin with `prefix` and come after the key `after`. The reply has the key to go on
-- from or '', whether any of those topics is changing, and their publications.
ops.retained = { '>Bc0', function(after, prefix)
  local found, any_is_changing, last = {}, false, '[' .. prefix .. string.rep('\255', 36)
  for _ = 1, PAGE do
    local from = after == '' and '[' .. prefix or '(' .. after .. AFTER_ANY_ID
    local member = db.call('ZRANGEBYLEX', state.key('retained'), from, last, 'LIMIT', 0, 1)[1]
    after = member and string.sub(member, 1, 24) or ''
    if not member then break end
    local entry, is_changing = current(after)
    if entry then entries.show_one(found, entry) end
    any_is_changing = any_is_changing or is_changing
  end
  return { 'ok', after, any_is_changing and 1 or 0, found }
end }

-- Locks, for the caller to discard, a topic's publications that no epoch holds. If there is a key `before`, they are
-- only those that were put before it.
ops.take_retained = { '>c24', function(before, key)
  local list, headers = state.list(entries.RETAINED), {}
  for _, entry in ipairs(entries_of(key)) do
    local is_free = db.call('ZSCORE', list.order, entry.key)
      or db.call('ZSCORE', state.key('delayed', list.id), entry.key)
    if is_free and #headers < TAKE_STEP and (before == '' or subsets.is_at_or_before(entry.key, before)) then
      headers[#headers + 1] = entries.lock_to_discard(entry)
    end
  end
  return { 'ok', headers }
end }

return retained
