-- Caches that outlive a call: key names, and unpacked msgpack tables. Each value is cached under everything that it was
-- computed from, so none can be stale.
local memo = {}

-- The caches are emptied when they hold more values than this.
local MAX_VALUES = 4000

local keys, tables, count = {}, {}, 0

local function count_value()
  count = count + 1
  if count > MAX_VALUES then keys, tables, count = {}, {}, 0 end
end

-- The cache of the key names that start with a prefix.
function memo.keys(prefix)
  if not keys[prefix] then
    count_value()
    keys[prefix] = {}
  end
  return keys[prefix]
end

function memo.key(known, prefix, name, of)
  local named = known[name] or {}
  local key = prefix .. name .. (of and ':' .. of or '')
  count_value()
  known[name], named[of or false] = named, key
  return key
end

-- Packs a table, which the caller must not change afterwards, since it is cached.
function memo.pack(fields)
  local packed = cmsgpack.pack(fields)
  count_value()
  tables[packed] = fields
  return packed
end

-- Unpacks a table. The caller may change it, since it leaves the cache.
function memo.unpack(packed)
  local fields = tables[packed]
  if not fields then return cmsgpack.unpack(packed) end
  tables[packed], count = nil, count - 1
  return fields
end

return memo
