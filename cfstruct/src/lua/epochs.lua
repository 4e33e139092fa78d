-- Epochs in a structure: their tokens and watermarks, and the recovery of a dead one (storage rules 4, 9 and 11).
local epochs = { ops = {} }
local ops = epochs.ops

-- How many of an epoch's entries or handles one call releases, or looks through.
local STEP = 1000

local load = state.epoch_record

-- Whether an epoch that has no record here is over. One that had ended before this generation was built has no record
-- either, and lies at or below the horizon.
local function is_over(epoch)
  return epoch <= state.totals.horizon or db.call('SISMEMBER', state.key('settled'), epoch) == 1
end

local function stop_pending(record)
  if record.pending then state.totals.pending, record.pending = state.totals.pending - 1, false end
end

-- Checks the caller's token, and returns the refusal if there is one.
function epochs.admit(epoch, connection)
  local record = load(epoch)
  if not record and is_over(epoch) or record and record.fenced then return 'fenced' end
  record = record or state.new_epoch(epoch, 0)
  if connection < record.connection then return 'outdated' end
  record.connection = connection
end

ops.watermark = { '', function()
  return { 'ok', load(state.epoch).mark }
end }

-- The caller has restored its handles and temporary lists after a rebuild.
ops.arrive = { '', function()
  stop_pending(load(state.epoch))
  return 'ok'
end }

-- One step of undoing the puts and gets of a call whose reply was lost. Returns the cursor of the next step.
ops.undo_call = { 'c12', function(cursor, stamp)
  local page, ids = db.call('HSCAN', state.held, cursor, 'COUNT', 10 * STEP), {}
  for at = 1, #page[2], 2 do
    if select(2, entries.parse_hold(page[2][at + 1])) == stamp then ids[#ids + 1] = page[2][at] end
  end
  entries.settle(state.held, ids, 'undo')
  return { 'ok', page[1] }
end }

-- Work that takes several steps must take effect whole, so each list on which a step reveals an entry refuses gets
-- until the last is done. The epoch's record names those lists. `before` is `state.arrivals` at the step's start.
local function block_lists(record, before)
  local blocked = {}
  for id in string.gmatch(record.blocked, '........') do blocked[id] = true end
  for id, count in pairs(state.arrivals()) do
    local list = count > (before[id] or 0) and not blocked[id] and state.list(id)
    if list then record.blocked, list.blocked = record.blocked .. id, (list.blocked or 0) + 1 end
  end
end

local function unblock_lists(record)
  if record.blocked == '' then return end
  for id in string.gmatch(record.blocked, '........') do
    local list = state.list(id)
    if list and list.blocked then list.blocked = list.blocked > 1 and list.blocked - 1 or nil end
  end
  record.blocked = ''
end

-- Applies one log record of any epoch, or one step of it, which starts after its first `from` ids. A repeat does
-- nothing. A record or a step that is out of order fails the structure.
ops.apply = { '>I4I8I8I8I4B', function(ids, epoch, predecessor, position, lrsn, from, has_more)
  local record = load(epoch)
  if not record then
    if is_over(epoch) then return 'ok' end
    error('a watermark is missing')
  end
  if record.mark >= position then return 'ok' end
  local done = record.done
  if record.mark ~= predecessor or from > done then error('a watermark is behind its log') end
  local before = has_more == 1 and state.arrivals()
  local rest = done == from and ids or string.sub(ids, 12 * (done - from) + 1)
  local held = epoch == state.epoch and state.held or state.key('held', epoch)
  if not entries.settle(held, entries.split(rest), 'commit') then error('a logged entry is not held') end
  if before then
    record.done = done + #rest / 12
    block_lists(record, before)
  else
    record.mark, record.done = position, 0
    unblock_lists(record)
  end
  if lrsn > state.totals.lrsn then state.totals.lrsn = lrsn end
  return 'ok'
end }

-- Refuses an epoch's token from now on. Returns its watermark, or -1 if it has nothing to recover here.
ops.fence = { '>I4', function(_, epoch)
  local record = load(epoch)
  if not record then
    if not is_over(epoch) then db.call('SADD', state.key('settled'), epoch) end
    return { 'ok', -1 }
  end
  record.fenced = true
  stop_pending(record)
  return { 'ok', record.mark }
end }

-- One step of backing out all that a fenced epoch still holds. The entries come in random order, so their lists refuse
-- gets until the last step. The reply is `['ok', finished, headers]`, with the persistent entries whose backout counts
-- have risen.
ops.settle = { '>I4', function(_, epoch)
  local held, handles, record = state.key('held', epoch), state.key('handles', epoch), load(epoch)
  local before, backed_out = state.arrivals(), {}
  entries.settle(held, db.call('HRANDFIELD', held, STEP), 'backout', backed_out)
  for _, handle in ipairs(db.call('HRANDFIELD', handles, STEP)) do lists.close_handle(epoch, handle) end
  if record then
    if db.call('EXISTS', held) == 1 then block_lists(record, before) else unblock_lists(record) end
  end
  local holds_more = db.call('EXISTS', held) + db.call('EXISTS', handles) > 0
  if not temporary.settle(epoch) or holds_more then return { 'ok', 0, backed_out } end
  state.drop_epoch(epoch)
  db.call('SADD', state.key('settled'), epoch)
  return { 'ok', 1, backed_out }
end }

ops.status = { '', function()
  local totals, watermarks = state.totals, {}
  for at, epoch in ipairs(db.call('SMEMBERS', state.key('epochs'))) do
    watermarks[2 * at - 1], watermarks[2 * at] = tonumber(epoch), load(tonumber(epoch)).mark
  end
  segments.save()
  local offloaded = db.call('EXISTS', state.key('segments'))
  return { 'ok', totals.used, totals.outside, totals.lasting, totals.entries, offloaded, watermarks }
end }

-- For each 8-byte segment id: how many entries point into it, and whether the epoch that wrote it is over.
ops.segments = { '', function(ids)
  local found = {}
  segments.save()
  for at = 1, #ids, 8 do
    local epoch = struct.unpack('>I4', ids, at)
    found[#found + 1] = tonumber(db.call('HGET', state.key('segments'), string.sub(ids, at, at + 7)) or 0)
    found[#found + 1] = not load(epoch) and is_over(epoch) and 1 or 0
  end
  return { 'ok', found }
end }

return epochs
