-- KEYS: the lock. ARGV: its token first.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
