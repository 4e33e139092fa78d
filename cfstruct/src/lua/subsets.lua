-- Searches in indexes: sorted sets whose members are a prefix followed by the key of one of a list's entries.
local subsets = {}

-- Compares two keys. Lua's `<=` would follow the server's locale.
function subsets.is_at_or_before(key, other)
  for at = 1, #key do
    local difference = string.byte(key, at) - string.byte(other, at)
    if difference ~= 0 then return difference < 0 end
  end
  return true
end

-- The first key in a subset that lies after `after`.
function subsets.next_inside(set, prefix, after)
  local found = db.call('ZRANGEBYLEX', set, '(' .. prefix .. after, '[' .. prefix .. '\255', 'LIMIT', 0, 1)[1]
  return found and string.sub(found, -25)
end

-- The first key of a list's `order` after `after` that is not in a subset. The list and the subset have the same keys
-- at the same offsets up to that key, and at no offset beyond it, so a binary search finds it.
function subsets.next_outside(order, set, prefix, after)
  local order_at = db.call('ZLEXCOUNT', order, '-', '[' .. after)
  local set_at = db.call('ZLEXCOUNT', set, '-', '[' .. prefix .. after)
  local function key_at(steps)
    return db.call('ZRANGE', order, order_at + steps, order_at + steps)[1]
  end
  local low, high = 0, db.call('ZLEXCOUNT', set, '(' .. prefix .. after, '[' .. prefix .. '\255')
  while low < high do
    -- The very next key is tried first, as it is most often the one.
    local middle = low == 0 and 0 or math.floor((low + high) / 2)
    if db.call('ZRANGE', set, set_at + middle, set_at + middle)[1] == prefix .. key_at(middle) then
      low = middle + 1
    else
      high = middle
    end
  end
  return key_at(low)
end

return subsets
