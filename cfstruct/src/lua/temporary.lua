-- Temporary lists (storage rule 20).
--
-- A list has one owner: 8 bytes that begin with an epoch, and identify one handle. The list is deleted when its owner
-- drops it. If the owner vanishes instead, the list is an orphan for `list.patience` milliseconds, during which another
-- owner may adopt it.
local temporary = { ops = {} }
local ops = temporary.ops

local DRAIN_STEP = 1000
local LISTS_STEP = 20
local ALTER, MAKE = 0, 1

local function owned_by(owner)
  return state.key('temporary', (struct.unpack('>I4', owner)))
end

local function disown(id, list)
  if list.owner then db.call('SREM', owned_by(list.owner), id) end
  db.call('ZREM', state.key('orphans'), id)
  list.owner = nil
end

-- Alters a list, makes it, or adopts it. Altering and adopting take a higher version.
ops.define = { '>c8I8Bc8I4Bc0', function(definition, id, version, how, owner, time_limit_ms, name)
  local known, list = db.call('HGET', state.key('names'), name), state.list(id)
  if known and string.sub(known, 1, 8) ~= id then return 'in_use' end
  if not known and how ~= MAKE then return lists.or_busy('deleted') end
  list = list or state.new_list(id)
  local defined = id .. struct.pack('>I8', version) .. definition
  -- Of two changes made to one version, the second must start again from the first.
  if list.version > version or (list.version == version and known and known ~= defined) then return 'stale' end
  list.version, list.name = version, name
  db.call('HSET', state.key('names'), name, defined)
  if how ~= ALTER then
    disown(id, list)
    list.owner, list.patience = owner, time_limit_ms
    db.call('SADD', owned_by(owner), id)
  end
  return 'ok'
end }

ops.find = { '', function(name)
  local known = db.call('HGET', state.key('names'), name)
  if not known and state.totals.pending > 0 then return 'busy' end
  return { 'ok', known or '' }
end }

ops.names = { '', function(cursor)
  local page = db.call('HSCAN', state.key('names'), cursor, 'COUNT', 200)
  return { 'ok', page[1], page[2] }
end }

-- One step of dropping a list. Returns true when it is gone. An entry that is still held is removed at its commit or
-- backout.
local function drop(id, list)
  if not list.dropped then db.call('HDEL', state.key('names'), list.name) end
  list.dropped = true
  local page = entries.unheld(list, DRAIN_STEP)
  entries.take(list, page, 1, #page.keys)
  entries.remove(page.stored)
  if #page.keys == DRAIN_STEP then return false end
  disown(id, list)
  state.drop_list(id)
  return true
end

-- One step of orphaning a list whose owner has vanished, or of dropping it if it can't be adopted. Returns true when
-- done.
local function abandon(id, list)
  if list.patience == 0 or list.dropped then return drop(id, list) end
  disown(id, list)
  db.call('ZADD', state.key('orphans'), state.now + list.patience, id)
  return true
end

-- Does nothing once another owner has adopted the list.
ops.give_up = { '>c8c8B', function(_, id, owner, vanished)
  local list = state.list(id)
  if not list or list.owner ~= owner then return 'ok' end
  local step = vanished == 1 and abandon or drop
  return { step(id, list) and 'ok' or 'again' }
end }

-- Abandons or drops lists, and stops once that has removed DRAIN_STEP entries.
local function one_step(action, ids)
  local enough = state.totals.entries - DRAIN_STEP
  for _, id in ipairs(ids) do
    if state.totals.entries > enough then action(id, state.list(id)) end
  end
end

-- One step of abandoning the lists of an epoch that is over; true when none is left.
function temporary.settle(epoch)
  local owned = state.key('temporary', epoch)
  one_step(abandon, db.call('SRANDMEMBER', owned, LISTS_STEP))
  return db.call('EXISTS', owned) == 0
end

ops.drop_orphans = { '', function()
  local due = db.call('ZRANGEBYSCORE', state.key('orphans'), '-inf', state.now, 'LIMIT', 0, LISTS_STEP)
  one_step(drop, due)
  return #due == 0 and 'ok' or 'again'
end }

return temporary
