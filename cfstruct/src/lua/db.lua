-- Runs Redis commands. One command with many arguments costs far less than many short ones, so a write that is made
-- for each of many entries can be buffered by key. It is sent before that key is next used.
local db = {}

local call, unpack = redis.call, unpack

-- The most arguments of one command. `unpack` fails at 8,000.
local MAX_ARGUMENTS = 1000
db.MAX_ARGUMENTS = MAX_ARGUMENTS

-- The buffered command of each key.
local deferred = {}

local function send(key)
  local command = deferred[key]
  deferred[key] = nil
  call(unpack(command))
end

function db.begin()
  if next(deferred) then deferred = {} end
end

function db.call(name, key, ...)
  if deferred[key] then send(key) end
  return call(name, key, ...)
end

-- Buffers one or two more arguments of a variadic command, such as HSET or ZREM, whose reply is not needed.
function db.defer_call(name, key, first, second)
  local command = deferred[key]
  if command then
    local length = #command
    if command[1] == name and length < MAX_ARGUMENTS then
      command[length + 1] = first
      if second then command[length + 2] = second end
      return
    end
    send(key)
  end
  deferred[key] = { name, key, first, second }
end

function db.finish()
  for key in pairs(deferred) do send(key) end
end

-- A small number as an argument. Redis would format it as a float, which costs as much as a command.
local DIGITS = {}
for number = 0, 256 do DIGITS[number] = tostring(number) end
function db.integer(number)
  return DIGITS[number] or number
end

return db
