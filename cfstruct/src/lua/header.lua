-- An entry's header, as Redis stores it. `stored.rs` writes it, and has the layout.
--
-- A header starts with its *summary*, which is all that most puts, gets and commits need. It has optional parts, which
-- its flags name. A short payload follows it in the same string.
local header = {}

local band, pack, sub, unpack = bit.band, struct.pack, string.sub, struct.unpack

-- The flags. 1 means persistent, and 2 and 4 are the entry's doubt. SEPARATE says that the payload is too long to
-- follow the header, and is in the hash `bodies`. Loops test flags by arithmetic, which is cheaper than `bit.band`.
local SEPARATE, OFFLOADED, CORRELATED, EXTENDED = 8, 16, 32, 64
header.SEPARATE, header.OFFLOADED, header.CORRELATED, header.EXTENDED = SEPARATE, OFFLOADED, CORRELATED, EXTENDED

-- An entry's key, list, cost, length and flags. The key is its order in its list: rank, place and id.
header.SUMMARY, header.SUMMARY_BYTES = '>c25c8I4I4B', 42
-- The same from its 14th byte, with the id in place of the key.
header.FROM_ID = '>c12c8I4I4B'
local WITHOUT_OPTIONS, OPTIONS_AT = header.SUMMARY .. 'I4I8c24', 79

local NO_ID, FIRST, ZERO = string.rep('\0', 24), '\0\0\0\1', '\0\0\0\0'
header.NO_ID = NO_ID

-- The data set segment of an OFFLOADED entry.
function header.segment(stored, flags)
  local at = OPTIONS_AT + (flags % (2 * CORRELATED) >= CORRELATED and #NO_ID or 0)
  return sub(stored, at, at + 7)
end

-- Reads the whole header, but for its segment.
function header.parse(stored)
  local key, list, cost, length, flags, _, put_at, msg_id, at = unpack(WITHOUT_OPTIONS, stored)
  local correl_id, expires, due, group, number, offset, last = NO_ID, 0, 0, NO_ID, FIRST, ZERO, 1
  if band(flags, CORRELATED) > 0 then correl_id, at = unpack('c24', stored, at) end
  if band(flags, OFFLOADED) > 0 then at = at + 8 end
  if flags >= EXTENDED then expires, due, group, number, offset, last, at = unpack('>I8I8c24c4c4Bx', stored, at) end
  return {
    stored = stored, header_bytes = at - 1, key = key, id = sub(key, 14), list = list, cost = cost, length = length,
    flags = flags, persistent = flags % 2 == 1, doubt = band(flags, 6) / 2, put_at = put_at, msg_id = msg_id,
    correl_id = correl_id, expires = expires, due = due, group = group, number = number, offset = offset,
    last = last == 1,
  }
end

function header.without_payload(entry)
  return sub(entry.stored, 1, entry.header_bytes)
end

-- What is stored for an entry, with another id and doubt, for the same place.
function header.with_identity(entry, id, doubt)
  local stored, flags = entry.stored, entry.flags + 2 * (doubt - entry.doubt)
  return sub(stored, 1, 13) .. id .. sub(stored, 26, 41) .. string.char(flags) .. sub(stored, 43)
end

function header.with_backout(stored)
  return sub(stored, 1, 42) .. pack('>I4', math.min(unpack('>I4', stored, 43) + 1, 999999999)) .. sub(stored, 47)
end

return header
