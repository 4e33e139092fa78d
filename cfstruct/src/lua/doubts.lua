-- In-doubt entries, and the headers of the XA transaction branches that name them (storage rule 21).
--
-- An in-doubt entry is in none of its list's sorted sets, and counts there as an uncommitted put or get. It is in the
-- set `doubts` exactly while it is committed and no epoch holds it. There are three more kinds of hold. C and R are on
-- an in-doubt entry whose transaction is being committed or rolled back. N is on a successor: a copy that is to replace
-- another entry, and takes no depth or space until it is committed.
local doubts = { ops = {} }
local ops = doubts.ops

local PUT, GET, BRANCH = entries.PUT_IN_DOUBT, entries.GOT_IN_DOUBT, entries.BRANCH
local PAGE = 64

-- A header's MsgId stands for its XID.
local function index(entry)
  db.call('ZADD', state.key('branches'), '0', entry.msg_id .. entry.id)
end

-- Makes a newly added, committed entry visible, or in doubt if its header says so.
function doubts.place(entry, list)
  local doubt = entry.doubt
  if doubt == 0 then return entries.reveal(list, { entry.stored }) end
  if doubt ~= GET then list.puts = list.puts + 1 end
  if doubt == BRANCH then index(entry) end
  db.call('SADD', state.key('doubts'), entry.id)
  subscriptions.note_change(entry, list)
end

-- Commits or backs out the hold on an in-doubt entry or a successor. A record's puts are settled before its gets, so a
-- successor adds its reference to a data set segment before the original drops its own.
function entries.settle_doubt(entry, list, kind, commits)
  local doubt = entry.doubt
  if kind == 'N' then
    if commits and list then
      -- Until the original is removed the depth counts both, which must not raise the high-water mark.
      local high = list.high
      entries.add({ entry.stored }, { entries.show_one({}, entry)[2] })
      list.high = high
      -- The get of the original is about to be counted, but must count only if its transaction commits.
      if doubt == GET then list.taken = list.taken - 1 end
      doubts.place(entry, list)
    else
      db.call('HDEL', state.entries, entry.id)
      db.call('HDEL', state.bodies, entry.id)
    end
  elseif commits == (kind == 'P') then
    -- A put is committed or a get is backed out, so the entry is left in doubt.
    db.call('SADD', state.key('doubts'), entry.id)
    if commits then subscriptions.note_change(entry, list) end
  else
    local done = kind == 'C' and 1 or 0
    if list and doubt == GET then
      list.gets, list.taken = list.gets - 1, list.taken + done
    elseif list then
      list.puts, list.depth, list.added = list.puts - 1, list.depth - 1, list.added + done
    end
    entries.remove { entry.stored }
    if commits then subscriptions.note_change(entry, list) end
    if doubt == BRANCH then
      db.call('ZREM', state.key('branches'), entry.msg_id .. entry.id)
      db.call('SREM', state.key('asked'), entry.id)
    end
  end
end

local function is_free(id)
  return db.call('SISMEMBER', state.key('doubts'), id) == 1
end

local function lock(entry, kind)
  db.call('SREM', state.key('doubts'), entry.id)
  entries.hold(entry.id, entry.stored, kind)
end

-- Marks the caller's uncommitted puts, so that their commit leaves them in doubt instead of visible.
ops.doubt_puts = { '', function(ids)
  for at = 1, #ids, 12 do
    local entry = entries.need(string.sub(ids, at, at + 11))
    entries.rewrite(entry.id, header.with_identity(entry, entry.id, PUT))
  end
  return 'ok'
end }

-- For each pair of ids, copies the first, which the caller holds, to the second. Returns the copies, without the
-- payloads of those that are not persistent.
ops.succeed = { '>BB', function(ids, doubt, backed_out)
  local copies = {}
  for at = 1, #ids, 24 do
    local old, id = entries.need(string.sub(ids, at, at + 11)), string.sub(ids, at + 12, at + 23)
    local stored, payload = header.with_identity(old, id, doubt), entries.show_one({}, old)[2]
    local copy = header.parse(backed_out == 1 and header.with_backout(stored) or stored)
    db.defer_call('HSET', state.entries, id, copy.stored)
    if payload ~= '' then db.defer_call('HSET', state.bodies, id, payload) end
    entries.hold(id, copy.stored, 'N')
    copies[#copies + 1] = copy.persistent and copy.stored or header.without_payload(copy)
    copies[#copies + 1] = copy.persistent and payload or ''
  end
  return { 'ok', copies }
end }

-- Locks those of these in-doubt entries that still exist, or none while an epoch holds any.
ops.take_doubts = { '>B', function(ids, commits)
  local found, headers = {}, {}
  for at = 1, #ids, 12 do
    local entry = entries.find(string.sub(ids, at, at + 11))
    if entry and not is_free(entry.id) then return 'busy' end
    if entry then found[#found + 1] = entry end
  end
  for at, entry in ipairs(found) do
    lock(entry, commits == 1 and 'C' or 'R')
    headers[at] = header.without_payload(entry)
  end
  return { 'ok', headers }
end }

-- One page of the messages that are in doubt.
ops.doubts = { '', function(cursor)
  local page, ids = db.call('SSCAN', state.key('doubts'), cursor, 'COUNT', 1000), {}
  for _, id in ipairs(page[2]) do
    if entries.need(id).doubt ~= BRANCH then ids[#ids + 1] = id end
  end
  return { 'ok', page[1], ids }
end }

-- The headers of one branch, held ones included.
local function headers_of(key)
  local found = db.call('ZRANGEBYLEX', state.key('branches'), '[' .. key, '[' .. key .. string.rep('\255', 12))
  for at, member in ipairs(found) do found[at] = entries.need(string.sub(member, -12)) end
  return found
end

-- Adds a branch's header as an uncommitted put, unless it has one other than `replaced`. A size of 0 is no limit.
ops.add_branch = { '>c12I8I2c0', function(payload, replaced, size, stored)
  local entry = header.parse(stored)
  for _, other in ipairs(headers_of(entry.msg_id)) do
    if other.id ~= replaced then return 'in_use' end
  end
  if size > 0 and (state.out_of_memory or state.totals.used + entry.cost > size) then return 'structure_full' end
  if not state.list(entry.list) then state.new_list(entry.list) end
  entries.add({ stored }, { payload }, true)
  index(entry)
  return 'ok'
end }

-- Finds a branch's header. A prepared branch has a persistent one, which is returned only when no epoch holds it, and
-- which `take` locks. Before that, a branch has a claim: a header that is not persistent and is never committed. `ask`
-- tells the claim's holder that another member is waiting for the branch to be prepared.
ops.find_branch = { '>BB', function(key, take, ask)
  local claim, prepared
  for _, entry in ipairs(headers_of(key)) do
    if not entry.persistent then
      claim = entry
    elseif is_free(entry.id) then
      prepared = entry
    else
      return 'busy'
    end
  end
  local entry = prepared or claim
  if prepared and take == 1 then lock(prepared, 'R') end
  if claim and not prepared and ask == 1 and db.call('SADD', state.key('asked'), claim.id) == 1 then
    db.call('PUBLISH', state.key('wake'), claim.list .. struct.pack('>I4', 1))
  end
  return { 'ok', entry and entries.show_one({}, entry) or {} }
end }

ops.asked = { '', function()
  return { 'ok', db.call('SMEMBERS', state.key('asked')) }
end }

-- One page of the headers after a key, held ones and claims included. It never splits the headers of one branch.
ops.branches = { '', function(after)
  local from, found = after == '' and '-' or '(' .. after .. string.rep('\255', 12), {}
  local page = db.call('ZRANGEBYLEX', state.key('branches'), from, '+', 'LIMIT', 0, PAGE)
  local last = page[PAGE] and string.sub(page[PAGE], 1, -13)
  for _, member in ipairs(page) do
    if string.sub(member, 1, -13) == last then break end
    entries.show_one(found, entries.need(string.sub(member, -12)))
  end
  return { 'ok', found }
end }

return doubts
