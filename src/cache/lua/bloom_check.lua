-- KEYS: block. ARGV: the id's two numbers.
local found = each_bit(KEYS[1], ARGV[1], ARGV[2], function(bit) return redis.call('GETBIT', KEYS[1], bit) == 1 end)
if found == nil then return 'missing' end
return found and 'maybe' or 'no'
