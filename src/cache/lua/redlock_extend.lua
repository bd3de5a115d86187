-- ARGV[2] is the new life in ms; 0 releases the lock.
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
