-- Making a generation, filling it, and reading it out for a backup (storage rules 14 and 15).
local rebuild = { ops = {} }
local ops = rebuild.ops

-- Arguments: generation, horizon, LRSN, whether the epochs have handles to put back, then epochs and watermarks.
function rebuild.create(keys, args)
  local pending = args[4] == '1'
  state.begin(keys[1], 0)
  state.totals = {
    generation = tonumber(args[1]), horizon = tonumber(args[2]), lrsn = tonumber(args[3]),
    pending = pending and (#args - 4) / 2 or 0, counter = 0, used = 0, entries = 0, forgotten = 0,
    outside = 0, lasting = 0, next_due = 0,
  }
  for at = 5, #args, 2 do state.new_epoch(tonumber(args[at]), tonumber(args[at + 1]), pending) end
  state.finish()
end

-- Adds committed entries at their old places. If the first is here already, this has been sent again.
ops.load = { '', function(items)
  local args, first = state.args, state.entries_at
  if state.out_of_memory then return 'structure_full' end
  if db.call('HEXISTS', state.entries, header.parse(args[first]).id) == 1 then return 'ok' end
  local stored, payloads, visible, in_doubt = {}, {}, {}, {}
  for at = 1, #items do
    stored[at], payloads[at] = args[first + 2 * at - 2], args[first + 2 * at - 1]
    local id, _, flags = struct.unpack('c8I8B', stored[at], 26)
    visible[id] = visible[id] or {}
    local kind = flags % 8 > 1 and in_doubt or visible[id]
    kind[#kind + 1] = stored[at]
  end
  for id in pairs(visible) do
    if not state.list(id) then state.new_list(id) end
  end
  entries.add(stored, payloads)
  for id, summaries in pairs(visible) do entries.reveal(state.list(id), summaries) end
  for _, value in ipairs(in_doubt) do
    local entry = header.parse(value)
    doubts.place(entry, state.list(entry.list))
  end
  return 'ok'
end, item_bytes = 1 }

-- One page of the committed persistent entries, locked ones included.
ops.scan = { '', function(cursor)
  local found, page = db.call('HSCAN', state.entries, cursor, 'COUNT', 64), { ids = {}, stored = {} }
  for at = 2, #found[2], 2 do
    local id, stored = found[2][at - 1], found[2][at]
    if string.byte(stored, header.SUMMARY_BYTES) % 2 == 1 and not entries.is_uncommitted_put(id) then
      table.insert(page.ids, id)
      table.insert(page.stored, stored)
    end
  end
  return { 'ok', found[1], entries.show({}, page, 1, #page.ids) }
end }

return rebuild
