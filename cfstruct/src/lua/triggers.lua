-- The state that members need for triggering. None of it is logged: after a rebuild, members trigger afresh.
--
-- A rank is 9 less a priority, and only the messages whose rank is below a threshold count. These fields of a list's
-- header exist only if its queue triggers:
--   first  the threshold for TRIGTYPE FIRST and DEPTH
--   round  rises when the count of those messages goes from 0 to 1, and when an input handle closes
--   every  the threshold for TRIGTYPE EVERY
--   owed   how many of those messages have had no trigger yet
--   claim  which epoch is writing trigger messages, how many, and when the others may take that over
local triggers = {}

local CLAIM_MS = 5000
local MAX_CLAIM = 100
local FOR_VERSION, FOR_MONITOR, FOR_LOSS = 1, 2, 3
-- The most triggers that are written to replace those which a failure may have lost.
local MAX_REPLACED = 1000

local function count(list, ranks)
  return db.call('ZLEXCOUNT', list.order, '-', '(' .. string.char(ranks))
end

-- Called just before entries become visible. Those that are backed out have had their triggers already.
function triggers.arriving(list, keys, is_backout)
  local highest = 9
  for _, key in ipairs(keys) do
    local rank = string.byte(key)
    highest = math.min(highest, rank)
    if list.every and rank < list.every and not is_backout then list.owed = (list.owed or 0) + 1 end
  end
  if list.first and highest < list.first and count(list, list.first) == 0 then list.round = list.round + 1 end
end

function triggers.input_closed(list)
  list.round = list.round + 1
  state.notify(list)
end

function triggers.watch(_, list, ranks)
  -- Until every member has restored its handles, a queue that is being served may look idle.
  if state.totals.pending > 0 then return 'busy' end
  list.first, list.round = ranks, list.round or 0
  state.enable_wakes(list)
  return { 'ok', count(list, ranks), list.round, list.added, list.inputs, list.exclusive }
end

-- Ends the caller's claim `serial`, for which it has `written` that many trigger messages, and claims the next ones. If
-- this is resent, the claim in the lost reply is cancelled first.
function triggers.claim(_, list, ranks, occasion, version, serial, written)
  state.enable_wakes(list)
  local owed, claim = list.owed or 0, list.claim
  local is_own = claim and claim.epoch == state.epoch
  if is_own and claim.serial == serial then
    owed, claim = owed + claim.count - written, nil
  elseif claim and (is_own or claim.ends <= state.now) then
    owed, claim = owed + claim.count, nil
  end
  local waiting = count(list, ranks)
  if occasion == FOR_LOSS then
    owed = math.max(owed, math.min(waiting, MAX_REPLACED))
  elseif occasion == FOR_MONITOR or occasion == FOR_VERSION and (list.claimed_at or 0) < version then
    -- Messages that came and went while no monitor ran need no trigger now.
    owed = math.min(math.max(owed, 1), waiting)
  end
  local taken = claim and 0 or math.min(owed, MAX_CLAIM)
  if taken > 0 then
    list.claims = (list.claims or 0) + 1
    claim = { epoch = state.epoch, serial = list.claims, count = taken, ends = state.now + CLAIM_MS }
  end
  list.owed, list.claim, list.claimed_at = owed - taken, claim, math.max(list.claimed_at or 0, version)
  return { 'ok', taken, list.claims or 0 }
end

return triggers
