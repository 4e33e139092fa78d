-- The index of the visible entries that have a group id.
--
-- Each member of a list's sorted set `groups` is a letter followed by these fields. `number` is a sequence number.
--
--   G group key          every entry
--   S group number key   every entry
--   L group number key   the last entry of a group
--   N group number       each number that is present
--
-- These three list the entries that one kind of get skips:
--
--   F key   all but number 1 of each group
--   H key   all but the first number 1 of each whole group
--   W key   all but the first entry of each whole group
--
-- A group is whole if it has a last entry and every number up to that. The list's hash `whole` maps each such group to
-- its two keys that are left out of H and W.
local groups = {}

-- How many entries of a group that has become whole are shown to surveys again.
local ARRIVALS_STEP = 1000
local FIRST = '\0\0\0\1'

local function members(entry)
  local group, number, key = entry.group, entry.number, entry.key
  local all = { 'G' .. group .. key, 'S' .. group .. number .. key, 'H' .. key, 'W' .. key }
  if entry.last then all[#all + 1] = 'L' .. group .. number .. key end
  if number ~= FIRST then all[#all + 1] = 'F' .. key end
  return all, group .. number
end

local function is_complete(set, group)
  local last = db.call('ZRANGEBYLEX', set, '(L' .. group, '[L' .. group .. '\255', 'LIMIT', 0, 1)[1]
  local number = last and string.sub(last, 26, 29)
  return last and db.call('ZLEXCOUNT', set, '[N' .. group .. FIRST, '[N' .. group .. number)
    == struct.unpack('>I4', number)
end

-- Adds or removes an entry, by `edit`, and updates whether its group is whole. Returns whether it has just become
-- whole.
local function change(entry, edit)
  local set, whole, group = state.key('groups', entry.list), state.key('whole', entry.list), entry.group
  local was = db.call('HGET', whole, group)
  if was then db.call('ZADD', set, '0', 'H' .. string.sub(was, 1, 25), '0', 'W' .. string.sub(was, 26)) end
  edit(set, members(entry))
  local head = is_complete(set, group) and subsets.next_inside(set, 'S' .. group .. FIRST, '')
  if head then
    local first = subsets.next_inside(set, 'G' .. group, '')
    db.call('ZREM', set, 'H' .. head, 'W' .. first)
    db.call('HSET', whole, group, head .. first)
  elseif was then
    db.call('HDEL', whole, group)
  end
  return head and not was
end

local function add(set, all, numbered)
  local scored = { '0', 'N' .. numbered }
  for at, member in ipairs(all) do scored[2 * at + 1], scored[2 * at + 2] = '0', member end
  db.call('ZADD', set, unpack(scored))
end

local function remove(set, all, numbered)
  db.call('ZREM', set, unpack(all))
  if not subsets.next_inside(set, 'S' .. numbered, '') then db.call('ZREM', set, 'N' .. numbered) end
end

function groups.reveal(entry, list)
  if not change(entry, add) or list.watched <= state.now then return end
  local set, prefix = state.key('groups', entry.list), 'G' .. entry.group
  local found = db.call('ZRANGEBYLEX', set, '(' .. prefix, '[' .. prefix .. '\255', 'LIMIT', 0, ARRIVALS_STEP)
  for _, member in ipairs(found) do state.arrive_again(list, string.sub(member, -25)) end
end

function groups.hide(entry)
  change(entry, remove)
end

-- Parses a search's group options. `group`, `number` and `offset` are false where any value matches.
function groups.wanted(packed)
  local flags, group, number, offset = struct.unpack('>Bc24c4c4', packed)
  local function has(flag) return bit.band(flags, flag) > 0 end
  return { group = has(1) and group, number = has(2) and number, offset = has(4) and offset, whole = has(8) }
end

function groups.matches(wanted, entry)
  local group = entry.group
  return (wanted.group or group) == group and (wanted.number or entry.number) == entry.number
    and (wanted.offset or entry.offset) == entry.offset
    and not (wanted.whole and group ~= header.NO_ID and db.call('HEXISTS', state.key('whole', entry.list), group) == 0)
end

-- The key of the next candidate after a key.
function groups.next(list, wanted, after)
  local set = state.key('groups', list.id)
  if wanted.group then
    local prefix = wanted.number and 'S' .. wanted.group .. wanted.number or 'G' .. wanted.group
    return subsets.next_inside(set, prefix, after)
  elseif wanted.number and wanted.number ~= FIRST then
    return subsets.next_inside(set, 'F', after)
  elseif wanted.whole and after == '' then
    -- Further on, a browse must also see the entries that come second in their groups.
    return subsets.next_outside(list.order, set, wanted.number and 'H' or 'W', after)
  elseif wanted.number then
    return subsets.next_outside(list.order, set, 'F', after)
  end
  return subsets.next_inside(list.order, '', after)
end

return groups
