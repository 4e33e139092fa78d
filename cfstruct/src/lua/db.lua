-- Runs Redis commands. One command with many arguments costs far less than many short ones, so the writes that every
-- message needs are buffered by key, and sent before that key is next used.
local db = {}

-- The most arguments of one command. `unpack` fails at 8,000.
db.MAX_ARGUMENTS = 1000

-- The buffered command of each key.
local deferred = {}

local function send(key)
  local command = deferred[key]
  deferred[key] = nil
  redis.call(unpack(command))
end

function db.begin()
  if next(deferred) then deferred = {} end
end

function db.call(name, key, ...)
  if deferred[key] then send(key) end
  return redis.call(name, key, ...)
end

-- Buffers one or two more arguments of a variadic command, such as HSET or ZREM, whose reply is not needed.
function db.defer_call(name, key, first, second)
  local command = deferred[key]
  if command then
    local length = #command
    if command[1] == name and length < db.MAX_ARGUMENTS then
      command[length + 1] = first
      if second then command[length + 2] = second end
      return
    end
    send(key)
  end
  deferred[key] = { name, key, first, second }
end

function db.finish()
  for _, command in pairs(deferred) do redis.call(unpack(command)) end
  if next(deferred) then deferred = {} end
end

return db
