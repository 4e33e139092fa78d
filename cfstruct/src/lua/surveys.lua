-- Surveys: paging through a list for a get with a selector, which the member evaluates.
--
-- The caller has evaluated every entry up to the key `reached`, as of the list's arrival number `seen`. An entry can
-- still arrive before that key: by a backout, a late commit or a higher priority. So while a list is being surveyed it
-- records the keys of its latest arrivals, and each call returns those first.
local surveys = { ops = {} }

-- How long a list keeps recording its arrivals after a survey.
local WATCH_MS = 600000
-- The bounds on one call: arrivals looked at, and bytes of payloads read.
local ARRIVALS_STEP, BYTES_STEP = 500, 1048576
-- How much of a payload is shown.
local SHOWN_BYTES = 4096

-- Adds the entry `at` of a page to the `reply`, if it matches.
local function show(reply, page, at, search)
  if not searches.matches(search, page.stored[at]) then return end
  local shown = entries.show(reply.shown, page, at, at)
  reply.bytes = reply.bytes + #page.stored[at] + #shown[#shown]
  if #shown[#shown] > SHOWN_BYTES then shown[#shown] = string.sub(shown[#shown], 1, SHOWN_BYTES) end
end

-- Shows what has arrived behind `reached`, and returns the number of the last arrival that it looked at.
local function show_arrivals(reply, list, search, reached, seen)
  local first = seen - list.arrivals
  local last = math.min(first + ARRIVALS_STEP - 1, -1)
  for _, key in ipairs(db.call('LRANGE', state.key('arrivals', list.id), first, last)) do
    if reply.bytes >= BYTES_STEP then break end
    seen = seen + 1
    if subsets.is_at_or_before(key, reached) and db.call('ZSCORE', list.order, key) then
      show(reply, entries.page { key }, 1, search)
    end
  end
  return seen
end

-- Shows up to `most` entries past `reached`. Returns the last key, and whether the list ends there.
local function show_next(reply, list, search, reached, most)
  while most > 0 do
    local page, is_last = searches.candidates(list, search, reached, most)
    for at, key in ipairs(page.keys) do
      if reply.bytes >= BYTES_STEP then return reached, false end
      show(reply, page, at, search)
      reached = key
    end
    if is_last then return reached, true end
    most = most - #page.keys
  end
  return reached, false
end

surveys.ops.survey = lists.get_op('I8I4BI2c0', function(reached, list, seen, most, waiting, packed)
  local search, reply = searches.parse(list, packed), { shown = {}, bytes = 0 }
  local arrivals = state.key('arrivals', list.id)
  if not searches.is_ready(list, search) then return 'again' end
  if reached == '' or seen > list.arrivals then seen = list.arrivals end
  if seen < list.arrivals then
    if list.watched <= state.now or list.arrivals - seen > db.call('LLEN', arrivals) then return { 'ok', 'lost' } end
    seen = show_arrivals(reply, list, search, reached, seen)
  end
  local stage = 'behind'
  if seen == list.arrivals then
    local ended
    reached, ended = show_next(reply, list, search, reached, most)
    stage = ended and 'ended' or 'current'
    if ended and waiting == 1 then state.enable_wakes(list) end
  end
  if reached ~= '' and list.watched < state.now + WATCH_MS / 2 then
    -- Arrivals went unrecorded for a while, so the older records are of no use.
    if list.watched <= state.now then db.call('DEL', arrivals) end
    list.watched = state.now + WATCH_MS
  end
  return { 'ok', stage, seen, reached, reply.shown }
end)

return surveys
