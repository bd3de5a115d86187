-- Ends a settling value whose TTL was extended past its window, as GETEX and EXPIRE can. KEYS: gate, key.
-- Any later write or lease would have replaced the hold.
local gate = read_gate(KEYS[1])
if gate.hold ~= 'settling' or gate.note_life > 0 then return 0 end
local value = redis.pcall('GET', KEYS[2])
if type(value) == 'string' and redis.sha1hex(value) == gate.token then redis.call('DEL', KEYS[2]) end
return redis.call('DEL', KEYS[1])
