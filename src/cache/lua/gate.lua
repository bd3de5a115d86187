-- A gate is a note, or a hold in front of a note that may be empty (docs/promises.md, stored format 1):
--   written | filled DIGEST | unwritten | HOLD TOKEN HOLD_SLACK NOTE_SLACK NOTE
-- Each part ends when the gate's TTL has run down to its slack, so no clock is needed.

-- The holder of a lease does not need its `hold_life`, and most often is spared asking for the TTL.
local function read_gate(name, as_holder)
  local text = redis.call('GET', name)
  if not text then return {empty = true, hold_life = 0, note = '', note_life = 0} end
  local hold, token, hold_slack, note_slack, note = string.match(text, '^(%l+) (%S+) (%d+) (%d+) (.*)$')
  local ttl = as_holder and note == '' and 0 or redis.call('PTTL', name)
  if not hold then return {hold_life = 0, note = text, note_life = ttl} end
  return {hold = hold, token = token, hold_life = ttl - hold_slack, note = note, note_life = ttl - note_slack}
end

-- Writes a hold of `life` ms in front of the gate's note. Further arguments go to SET.
local function write_hold(name, gate, hold, token, life, ...)
  local note_life = math.max(gate.note_life, 0)
  local ttl = math.max(life, note_life)
  local text = string.format('%s %s %d %d %s', hold, token, ttl - life, ttl - note_life, gate.note)
  return redis.pcall('SET', name, text, 'PX', string.format('%d', ttl), ...)
end

local function refused(reply)
  return type(reply) == 'table' and reply.err ~= nil
end

-- Calls `step` for each gate and key in KEYS, with its `width` arguments. One step's error spares the others.
local function each_gate(step, width)
  local replies = {}
  for i = 1, #KEYS / 2 do
    local ok, reply = pcall(step, KEYS[2 * i - 1], KEYS[2 * i], unpack(ARGV, (i - 1) * width + 1, i * width))
    replies[i] = (ok or refused(reply)) and reply or {err = tostring(reply)}
  end
  return replies
end

