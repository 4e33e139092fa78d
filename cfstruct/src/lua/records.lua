-- The fixed layouts of the fields of the hash `state`. Numbers are Lua's own doubles, which need no conversion.
local records = {}

local pack, unpack = struct.pack, struct.unpack

-- The structure's totals.
--   used, outside  the bytes in the structure, and in its data sets
--   lasting        the part of those two that persistent messages take
--   counter        the place of the last put
--   horizon        the newest epoch when the generation was built
--   pending        how many epochs have yet to restore their handles after a rebuild
--   forgotten      the version of the definitions at which a queue was last deleted
--   next_due       when the next delayed entry is due, or 0
local TOTALS = '<ddddddddddd'

function records.pack_totals(it)
  return pack(TOTALS, it.generation, it.horizon, it.lrsn, it.pending, it.counter, it.used, it.entries, it.forgotten,
    it.outside, it.lasting, it.next_due)
end

function records.unpack_totals(packed)
  local generation, horizon, lrsn, pending, counter, used, count, forgotten, outside, lasting, next_due =
    unpack(TOTALS, packed)
  return {
    generation = generation, horizon = horizon, lrsn = lrsn, pending = pending, counter = counter, used = used,
    entries = count, forgotten = forgotten, outside = outside, lasting = lasting, next_due = next_due,
  }
end

-- An epoch.
--   connection  its newest connection number
--   mark        its watermark
--   done        while a log record is half applied, how many of its ids are
--   blocked     the ids of the lists that refuse gets until its work in steps is done
local EPOCH = '<dddBBI4c0'

function records.pack_epoch(it)
  return pack(EPOCH, it.connection, it.mark, it.done, it.fenced and 1 or 0, it.pending and 1 or 0, #it.blocked,
    it.blocked)
end

function records.unpack_epoch(packed)
  local connection, mark, done, fenced, pending, blocked = unpack(EPOCH, packed)
  return {
    connection = connection, mark = mark, done = done, fenced = fenced == 1, pending = pending == 1, blocked = blocked,
    stored = packed,
  }
end

-- A list's header.
--   depth             as CURDEPTH: with uncommitted puts and delayed entries, without uncommitted gets
--   puts, gets        the uncommitted puts and gets
--   added, taken      the committed puts and gets
--   high              the greatest depth from the time `since`
--   waiting, watched  until when arrivals are published for waiting gets, and recorded for surveys
--   indexes           which ids it has an index for
local LIST = '<ddddddddddddddddddBI4c0'
-- Most lists have none of these fields, which follow the others as MessagePack.
local OPTIONAL = {
  'closed', 'blocked', 'building', 'built_to', 'added_before', 'taken_before', 'cooperators', 'markers',
  'name', 'owner', 'patience', 'dropped', 'first', 'round', 'every', 'owed', 'claim', 'claims', 'claimed_at',
}
records.EMPTY_LIST = string.rep('\0', 18 * 8 + 5)

function records.pack_list(it)
  local optional
  for at = 1, #OPTIONAL do
    local value = it[OPTIONAL[at]]
    if value then
      optional = optional or {}
      optional[OPTIONAL[at]] = value
    end
  end
  optional = optional and cmsgpack.pack(optional) or ''
  return pack(LIST, it.version, it.depth, it.bytes, it.puts, it.gets, it.handles, it.inputs, it.outputs, it.exclusive,
    it.waiting, it.last_put, it.last_get, it.added, it.taken, it.high, it.since, it.arrivals, it.watched, it.indexes,
    #optional, optional)
end

function records.unpack_list(packed)
  local version, depth, bytes, puts, gets, handles, inputs, outputs, exclusive, waiting, last_put, last_get, added,
    taken, high, since, arrivals, watched, indexed, optional = unpack(LIST, packed)
  local list = {
    version = version, depth = depth, bytes = bytes, puts = puts, gets = gets, handles = handles, inputs = inputs,
    outputs = outputs, exclusive = exclusive, waiting = waiting, last_put = last_put, last_get = last_get,
    added = added, taken = taken, high = high, since = since, arrivals = arrivals, watched = watched,
    indexes = indexed, stored = packed,
  }
  if optional ~= '' then
    for name, value in pairs(cmsgpack.unpack(optional)) do list[name] = value end
  end
  return list
end

return records
