-- The indexes of a list's visible entries by MsgId and by CorrelId. A list has one only once a get or INDXTYPE has
-- asked for it. Each member of the sorted set `ids` is M or C, an id, and an entry's key.
--
-- `list.indexes` has a bit for each index that puts and gets keep up. `list.building` has those of them that may still
-- lack the entries after the key `list.built_to`.
local indexes = { MSG_ID = 1, CORREL_ID = 2 }

local band = bit.band

-- By `list.indexes`, the least flags with which an entry needs a step of its own when it becomes visible or is taken.
-- A get that waits for a CorrelId has given the list an index, so without one no CorrelId needs to be announced.
indexes.STEPS_FROM = { [0] = header.EXTENDED, 0, header.CORRELATED, 0 }

-- An entry's members of the indexes in `kinds`. Either may be false.
local function members(entry, kinds)
  local by_correl_id = band(kinds, indexes.CORREL_ID) > 0 and entry.correl_id ~= header.NO_ID
  return band(kinds, indexes.MSG_ID) > 0 and 'M' .. entry.msg_id .. entry.key,
    by_correl_id and 'C' .. entry.correl_id .. entry.key
end

function indexes.add(entry, list)
  local set, by_msg_id, by_correl_id = state.key('ids', list.id), members(entry, list.indexes)
  if by_msg_id then db.defer_call('ZADD', set, '0', by_msg_id) end
  if by_correl_id then db.defer_call('ZADD', set, '0', by_correl_id) end
end

function indexes.remove(entry, list)
  local set, by_msg_id, by_correl_id = state.key('ids', list.id), members(entry, list.indexes)
  if by_msg_id then db.defer_call('ZREM', set, by_msg_id) end
  if by_correl_id then db.defer_call('ZREM', set, by_correl_id) end
end

-- Has a list keep these indexes up from now on.
function indexes.keep(list, kinds)
  local missing = kinds - band(kinds, list.indexes)
  if missing == 0 then return end
  list.indexes = list.indexes + missing
  if db.call('EXISTS', list.order) == 1 then list.building, list.built_to = (list.building or 0) + missing, '' end
end

function indexes.is_building(list, kind)
  return band(list.building or 0, kind) > 0
end

return indexes
