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

local function show(page, entry, search)
  if not messages.matches(search, entry) then return end
  local payload = entries.payload(entry.id)
  page.bytes = page.bytes + #payload
  table.insert(page.shown, entry.header)
  table.insert(page.shown, string.sub(payload, 1, SHOWN_BYTES))
end

-- Shows what has arrived behind `reached`, and returns the number of the last arrival that it looked at.
local function show_arrivals(page, id, list, search, reached, seen)
  local first = seen - list.arrivals
  local last = math.min(first + ARRIVALS_STEP - 1, -1)
  for _, key in ipairs(db.call('LRANGE', state.key('arrivals', id), first, last)) do
    if page.bytes >= BYTES_STEP then break end
    seen = seen + 1
    if subsets.is_at_or_before(key, reached) and db.call('ZSCORE', state.key('order', id), key) then
      show(page, entries.need(string.sub(key, 14)), search)
    end
  end
  return seen
end

-- Shows up to `most` entries past `reached`. Returns the last key, and whether the list ends there.
local function show_next(page, id, search, reached, most)
  local next_key = messages.candidates(id, search)
  for _ = 1, most do
    if page.bytes >= BYTES_STEP then break end
    local key = next_key(reached)
    if not key then return reached, true end
    show(page, entries.need(string.sub(key, 14)), search)
    reached = key
  end
  return reached, false
end

surveys.ops.survey = lists.get_op('I8I4' .. messages.SEARCH, function(reached, id, list, seen, most, ...)
  local search, page, arrivals = messages.search(id, ...), { shown = {}, bytes = 0 }, state.key('arrivals', id)
  if reached == '' or seen > list.arrivals then seen = list.arrivals end
  if seen < list.arrivals then
    if list.watched <= state.now or list.arrivals - seen > db.call('LLEN', arrivals) then return { 'ok', 'lost' } end
    seen = show_arrivals(page, id, list, search, reached, seen)
  end
  local stage = 'behind'
  if seen == list.arrivals then
    local ended
    reached, ended = show_next(page, id, search, reached, most)
    stage = ended and 'ended' or 'current'
    if ended and search.waiting then state.enable_wakes(id, list) end
  end
  if reached ~= '' and list.watched < state.now + WATCH_MS / 2 then
    -- Arrivals went unrecorded for a while, so the older records are of no use.
    if list.watched <= state.now then db.call('DEL', arrivals) end
    list.watched = state.now + WATCH_MS
  end
  return { 'ok', stage, seen, reached, page.shown }
end)

return surveys
