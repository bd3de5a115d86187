-- Starts the journal of the ids written during a build. KEYS: journal. ARGV: the build's token, longest life in ms.
redis.call('DEL', KEYS[1])
redis.call('RPUSH', KEYS[1], ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
