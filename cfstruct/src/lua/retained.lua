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

local function is_committed(entry)
  return entry.doubt ~= entries.PUT_IN_DOUBT and not entries.is_uncommitted_put(entry.id)
end

-- Whether no epoch holds an entry.
local function is_free(entry)
  return db.call('ZSCORE', state.list(entries.RETAINED).order, entry.key)
    or db.call('ZSCORE', state.key('delayed', entries.RETAINED), entry.key)
end

-- The latest of a topic's entries that is committed, if any, and whether a unit of work has yet to commit one.
local function latest_of(all)
  local latest, is_changing = nil, false
  for _, entry in ipairs(all) do
    if not is_committed(entry) then
      is_changing = true
    elseif not latest or subsets.is_at_or_before(latest.key, entry.key) then
      latest = entry
    end
  end
  return latest, is_changing
end

local function is_before(entry, key)
  return entry.key ~= key and subsets.is_at_or_before(entry.key, key)
end

-- Whether an entry is a retained publication whose removal would let an older one count again.
function retained.hides_another(entry)
  if entry.list ~= entries.RETAINED then return false end
  for _, other in ipairs(entries_of(entry.msg_id)) do
    if is_before(other, entry.key) then return true end
  end
  return false
end

-- Locks, for the caller to discard, the free entries that were put before a key, or all of them. Adds their `headers`.
local function take(all, before, headers)
  for _, entry in ipairs(all) do
    if #headers < TAKE_STEP and (not before or is_before(entry, before)) and is_free(entry) then
      headers[#headers + 1] = entries.lock_to_discard(entry)
    end
  end
  return headers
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
    local entry, is_changing = latest_of(entries_of(after))
    if entry and (entry.expires == 0 or entry.expires > state.now) then entries.show_one(found, entry) end
    any_is_changing = any_is_changing or is_changing
  end
  return { 'ok', after, any_is_changing and 1 or 0, found }
end }

-- Takes a topic's publications that were put before the key `before`. With no such key it takes all the committed ones,
-- or none if an epoch holds any, as that one would then count.
ops.take_retained = { '>c24', function(before, key)
  local all = entries_of(key)
  if before ~= '' then return { 'ok', take(all, before, {}) } end
  for _, entry in ipairs(all) do
    if is_committed(entry) and not is_free(entry) then return { 'ok', {} } end
  end
  return { 'ok', take(all, nil, {}) }
end }

-- Takes some of the publications that a later one has replaced, and that its publisher could not take. The reply first
-- has how many topics are left with no other.
ops.take_replaced = { '', function()
  local headers, settled = {}, 0
  for _, key in ipairs(db.call('SRANDMEMBER', state.key('changed_topics'), TAKE_STEP)) do
    local all = entries_of(key)
    local latest = #all > 1 and latest_of(all)
    if latest then take(all, latest.key, headers) end
    if #all <= 1 then settled = settled + db.call('SREM', state.key('changed_topics'), key) end
  end
  return { 'ok', settled, headers }
end }

return retained
