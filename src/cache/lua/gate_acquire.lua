-- The double check and the lock, in one step. The purpose is load, wait, claim or refresh. `life` is the lease's, and
-- `span` the stale window (refresh) or how long an unfulfilled claim is remembered (claim), both in ms.
local function acquire(name, key, purpose, token, life, span)
  life, span = tonumber(life), tonumber(span)
  local value = redis.pcall('GET', key)
  if refused(value) then
    return string.find(value.err, 'WRONGTYPE') and {'absent'} or value
  end
  if value and purpose ~= 'refresh' then return {'value', value} end

  local gate = read_gate(name)
  local hold = gate.hold_life > 0 and gate.hold
  if hold == 'lease' or hold == 'claim' then return {'held', gate.hold_life} end

  local retries = 0
  if purpose == 'refresh' then
    local ttl = redis.call('PTTL', key)
    if hold or ttl < 0 or ttl > span or gate.note ~= 'filled ' .. redis.sha1hex(value) then return {'held', 0} end
    retries = gate.hold == 'retry' and tonumber(gate.token) or 0
  elseif purpose == 'claim' then
    -- The app was given its turn and never wrote the key, so waiting for it again would be in vain.
    if gate.hold == 'claim' then
      if gate.note_life < span / 2 then write_hold(name, {note = 'unwritten', note_life = span}, 'claim', gate.token, 0) end
      return {'absent'}
    end
    local written = write_hold(name, {note = 'unwritten', note_life = life + span}, 'claim', token, life)
    return refused(written) and written or {'leased', 0}
  elseif hold == 'absent' or hold == 'failed' then
    return {hold}
  elseif hold == 'gone' and purpose == 'wait' then
    return {'absent'}
  end

  local written
  if gate.empty then
    written = write_hold(name, gate, 'lease', token, life, 'NX')
  else
    if gate.note_life <= 0 then gate.note = '' end
    written = write_hold(name, gate, 'lease', token, life)
  end
  return refused(written) and written or {'leased', retries}
end

return each_gate(acquire, 4)
