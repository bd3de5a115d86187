-- KEYS: gate. ARGV: token, lease in ms. Returns whether the lease is still this token's.
local gate = read_gate(KEYS[1], true)
if gate.hold ~= 'lease' or gate.token ~= ARGV[1] then return 0 end
-- A full Redis refuses SET, but not PEXPIRE.
if refused(write_hold(KEYS[1], gate, 'lease', ARGV[1], tonumber(ARGV[2]))) and gate.note == '' then
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
end
return 1
