-- Which entries a get or a survey wants, and the best way to find them.
local searches = {}

local NO_ID = header.NO_ID
-- How many entries one operation adds to an index that is being built.
local INDEX_STEP = 1000

-- The search that any entry matches.
local ANY = { is_open = true, choices = '', after = '' }

-- `Search::encode` writes this. If `choices` is not empty, only the entries with those ids can match.
function searches.parse(list, packed)
  if packed == '' then return ANY end
  local msg_id, correl_id, grouping, marker, choices, after = struct.unpack('>c24c24Bc0Bc0Bc0Bc0', packed)
  local by_id = msg_id ~= NO_ID and indexes.MSG_ID or correl_id ~= NO_ID and indexes.CORREL_ID
  return {
    is_open = not by_id and grouping == '' and marker == '',
    msg_id = msg_id, correl_id = correl_id, choices = choices, after = after, index = choices == '' and by_id,
    grouping = grouping ~= '' and groups.wanted(grouping), avoided = marker ~= '' and marks.avoided(list, marker),
  }
end

local function keys_after(set, prefix, after, most)
  local from, to = '(' .. prefix .. after, '[' .. prefix .. '\255'
  local keys = db.call('ZRANGEBYLEX', set, from, to, 'LIMIT', '0', db.integer(most))
  if prefix ~= '' then
    for at = 1, #keys do keys[at] = string.sub(keys[at], -25) end
  end
  return keys
end

-- Whether the index that a search needs is complete. If it is not, this takes one step of building it.
function searches.is_ready(list, search)
  if not search.index then return true end
  indexes.keep(list, search.index)
  if not indexes.is_building(list, search.index) then return true end
  local keys = keys_after(list.order, '', list.built_to, INDEX_STEP)
  for _, stored in ipairs(entries.page(keys).stored) do indexes.add(header.parse(stored), list) end
  list.built_to = keys[INDEX_STEP]
  list.building = list.built_to and list.building
  return not list.building
end

local function next_choice(list, choices, after)
  for at = 1, #choices, 12 do
    local entry = entries.find(string.sub(choices, at, at + 11))
    if entry and not (after ~= '' and subsets.is_at_or_before(entry.key, after))
      and db.call('ZSCORE', list.order, entry.key) then
      return entry.key
    end
  end
end

-- A page of up to `most` visible entries that may match, from after the key `after`, and whether no others follow.
function searches.candidates(list, search, after, most)
  local keys
  if search.choices ~= '' then
    keys, most = { (next_choice(list, search.choices, after)) }, 1
  elseif search.index then
    local prefix = search.index == indexes.MSG_ID and 'M' .. search.msg_id or 'C' .. search.correl_id
    keys = keys_after(state.key('ids', list.id), prefix, after, most)
  elseif search.grouping and (search.grouping.group or not search.avoided) then
    keys, most = { groups.next(list, search.grouping, after) }, 1
  elseif search.avoided then
    keys, most = { subsets.next_outside(list.order, search.avoided[1], '', after) }, 1
  elseif after == '' then
    keys = db.call('ZRANGE', list.order, '0', db.integer(most - 1))
  else
    keys = keys_after(list.order, '', after, most)
  end
  return entries.page(keys), #keys < most
end

local function allows(wanted, actual)
  return wanted == NO_ID or wanted == actual
end

function searches.matches(search, stored)
  if search.is_open then return true end
  local entry = header.parse(stored)
  return allows(search.msg_id, entry.msg_id) and allows(search.correl_id, entry.correl_id)
    and (not search.grouping or groups.matches(search.grouping, entry))
    and not (search.avoided and marks.is_in(search.avoided, entry.key))
end

return searches
