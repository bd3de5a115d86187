-- Replaces a block, if this build's journal is whole, and ends the journal.
-- KEYS: block, journal. ARGV: the build's token, the block's life in ms, the block or nothing to give up.
local journal = redis.call('LRANGE', KEYS[2], 0, -1)
if journal[1] ~= ARGV[1] then return 0 end
if ARGV[3] ~= '' then
  redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[2])
  for i = 2, #journal do
    if not add(KEYS[1], string.match(journal[i], '(%d+) (%d+)')) then redis.call('DEL', KEYS[1]) end
  end
end
return redis.call('DEL', KEYS[2])
