-- Whose turn it is to build. The state is `building TOKEN`, or `resting SLACK`: no build is due until it expires,
-- but once its TTL has run down to SLACK, a lost block may start one.
-- KEYS: state. ARGV: what it should become, its life in ms, and the state that may be replaced: a token's,
-- `lost` for a rest that has reached its slack, or `any` for any rest.
-- Returns 0 if it was set, and otherwise how long the present state lasts.
local state = redis.call('GET', KEYS[1])
local ttl = redis.call('PTTL', KEYS[1])
local slack = state and tonumber(string.match(state, '^resting (%d+)$'))
if state and state ~= ARGV[3] and not (slack and (ARGV[3] == 'any' or (ARGV[3] == 'lost' and ttl <= slack))) then
  return math.max(ttl, 1)
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 0
