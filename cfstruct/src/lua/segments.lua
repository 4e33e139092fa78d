-- How many entries point into each data set segment (storage rule 18). A call adds up its changes, and writes them at
-- its end.
local segments = { ops = {} }

-- By segment, the `change` of its count and the new `pointer` that reaches furthest into it.
local changes

function segments.begin()
  changes = nil
end

local function change_of(segment)
  changes = changes or {}
  changes[segment] = changes[segment] or { change = 0 }
  return changes[segment]
end

function segments.count(segment, sign)
  local pending = change_of(segment)
  pending.change = pending.change + sign
end

-- A pointer has the body's offset from its 11th byte.
local function further(pointer, other)
  return other and struct.unpack('>I8', other, 11) >= struct.unpack('>I8', pointer, 11) and other or pointer
end

-- An offloaded entry's payload ends with a 26-byte pointer. Keeping the one that reaches furthest into each segment
-- lets a member tell that the file has been cut short.
function segments.note_pointer(segment, payload)
  local pending = change_of(segment)
  pending.pointer = further(string.sub(payload, -26), pending.pointer)
end

function segments.save()
  if not changes then return end
  local counts, pointers = state.key('segments'), state.key('pointers')
  for segment, pending in pairs(changes) do
    if db.call('HINCRBY', counts, segment, pending.change) == 0 then
      db.call('HDEL', counts, segment)
      db.call('HDEL', pointers, segment)
    elseif pending.pointer then
      db.call('HSET', pointers, segment, further(pending.pointer, db.call('HGET', pointers, segment)))
    end
  end
  changes = nil
end

-- One page of the segments in use, each as the pointer that reaches furthest into it.
segments.ops.pointers = { '', function(cursor)
  segments.save()
  local page = db.call('HSCAN', state.key('pointers'), cursor, 'COUNT', 1000)
  return { 'ok', page[1], page[2] }
end }

return segments
