-- KEYS: block, journal. ARGV: the id's two numbers. What cannot learn the id is deleted, and so means "maybe".
local longest_journal = 100000
if not add(KEYS[1], ARGV[1], ARGV[2]) then redis.call('DEL', KEYS[1]) end
if redis.call('EXISTS', KEYS[2]) == 1 then
  local length = redis.pcall('RPUSH', KEYS[2], ARGV[1] .. ' ' .. ARGV[2])
  if type(length) ~= 'number' or length > longest_journal then redis.call('DEL', KEYS[2]) end
end
return 1
