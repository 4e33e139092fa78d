-- How many entries point into each data set segment (storage rule 18). A call adds up its changes, and writes them at
-- its end.
local segments = { ops = {} }

-- An offloaded entry's payload ends with a pointer, which has the body's offset from its 11th byte.
local POINTER_BYTES = 26

-- By segment, the `change` of its count, and the new `payload` that points furthest into it with that `offset`.
local changes

function segments.begin()
  changes = nil
end

local function offset_of(payload)
  return (struct.unpack('>I8', payload, #payload - POINTER_BYTES + 11))
end

-- Counts one more entry in a segment or, without its `payload`, one fewer. Keeping the pointer that reaches furthest
-- lets a member tell that the file has been cut short.
function segments.count(segment, payload)
  changes = changes or {}
  local pending = changes[segment] or { change = 0, offset = -1 }
  changes[segment], pending.change = pending, pending.change + (payload and 1 or -1)
  local offset = payload and offset_of(payload)
  if offset and offset > pending.offset then pending.payload, pending.offset = payload, offset end
end

function segments.save()
  if not changes then return end
  local counts, pointers = state.key('segments'), state.key('pointers')
  for segment, pending in pairs(changes) do
    if db.call('HINCRBY', counts, segment, pending.change) == 0 then
      db.call('HDEL', counts, segment)
      db.call('HDEL', pointers, segment)
    elseif pending.payload then
      local known = db.call('HGET', pointers, segment)
      if not known or offset_of(known) < pending.offset then
        db.call('HSET', pointers, segment, string.sub(pending.payload, -POINTER_BYTES))
      end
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
