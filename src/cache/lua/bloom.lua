-- A block's first byte is its number of probes, and the rest are its bits (docs/promises.md, stored format 1).
-- An id is two numbers. `visit` is called with each of its bits until it returns false; nil means no block.
local function each_bit(block, a, b, visit)
  local bits = (redis.call('STRLEN', block) - 1) * 8
  if bits <= 0 then return nil end
  for i = 0, string.byte(redis.call('GETRANGE', block, 0, 0)) - 1 do
    if not visit(8 + (a + i * b + i * i * i) % bits) then return false end
  end
  return true
end

-- Returns false if Redis refused the write.
local function add(block, a, b)
  return each_bit(block, a, b, function(bit)
    return redis.call('GETBIT', block, bit) == 1 or type(redis.pcall('SETBIT', block, bit, 1)) == 'number'
  end) ~= false
end

