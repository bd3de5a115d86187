-- Ends a lease, storing its outcome if nothing has revoked it. For a settling value, returns the rest of its window.
-- KEYS: gate, and the key unless this only releases. ARGV: token, outcome (release, value, absent, gone, failed or
-- retry), its life in ms, the token to record with it, whether this is a refresh, whether to note a digest, value.
local name, key = KEYS[1], KEYS[2]
local outcome, life, refresh = ARGV[2], tonumber(ARGV[3]), ARGV[5] == '1'

local gate = read_gate(name, true)
if gate.hold ~= 'lease' or gate.token ~= ARGV[1] then return 'refused' end

local function release(verdict)
  if gate.note_life <= 0 or refused(redis.pcall('SET', name, gate.note, 'PX', string.format('%d', gate.note_life))) then
    redis.call('DEL', name)
  end
  return verdict
end
if outcome == 'release' then return release('refused') end

-- A refresh replaces the value that it was started for. Anything else needs the key absent, as SET NX sees for itself.
local replacing = refresh and gate.note_life > 0
if replacing then
  local present = redis.pcall('GET', key)
  if type(present) ~= 'string' or gate.note ~= 'filled ' .. redis.sha1hex(present) then return release('refused') end
elseif outcome ~= 'value' and redis.call('EXISTS', key) == 1 then
  return release('refused')
end

local settling = gate.note == 'written'
if outcome ~= 'failed' and outcome ~= 'retry' then
  if settling then
    if gate.note_life <= 0 then return release('late') end
    life = math.min(life, gate.note_life)
  else
    gate.note, gate.note_life = '', 0
  end
end

if outcome ~= 'value' then
  if replacing and outcome ~= 'retry' then redis.call('DEL', key) end
  return refused(write_hold(name, gate, outcome, ARGV[4], life)) and release('unstored') or 'stored'
end
local set = redis.pcall('SET', key, ARGV[7], 'PX', string.format('%d', life), replacing and 'XX' or 'NX')
if not set or refused(set) then return release(set and 'unstored' or 'refused') end
if settling then
  write_hold(name, gate, 'settling', redis.sha1hex(ARGV[7]), gate.note_life + 1000)
  return gate.note_life
end
if ARGV[6] == '1' then gate.note, gate.note_life = 'filled ' .. redis.sha1hex(ARGV[7]), life end
return release('stored')
