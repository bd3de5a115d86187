local function release(name, gate, verdict)
  if gate.note_life <= 0 or refused(redis.pcall('SET', name, gate.note, 'PX', string.format('%d', gate.note_life))) then
    redis.call('DEL', name)
  end
  return verdict
end

-- Ends a lease, storing its outcome if nothing has revoked it. For a settling value, returns the rest of its window.
-- The outcome is release, value, absent, gone, failed or retry; it lasts `life` ms, and `record` is its hold's token.
-- `refresh` says whether the lease was for one, and `digest` whether to note the value's.
local function fill(name, key, token, outcome, life, record, refresh, digest, value)
  life = tonumber(life)
  local gate = read_gate(name, true)
  if gate.hold ~= 'lease' or gate.token ~= token then return 'refused' end

  if outcome == 'release' then return release(name, gate, 'refused') end

  -- A refresh replaces the value that it was started for. Anything else needs the key absent, as SET NX sees for itself.
  local replacing = refresh == '1' and gate.note_life > 0
  if replacing then
    local present = redis.pcall('GET', key)
    if type(present) ~= 'string' or gate.note ~= 'filled ' .. redis.sha1hex(present) then
      return release(name, gate, 'refused')
    end
  elseif outcome ~= 'value' and redis.call('EXISTS', key) == 1 then
    return release(name, gate, 'refused')
  end

  local settling = gate.note == 'written'
  if outcome ~= 'failed' and outcome ~= 'retry' then
    if settling then
      if gate.note_life <= 0 then return release(name, gate, 'late') end
      life = math.min(life, gate.note_life)
    else
      gate.note, gate.note_life = '', 0
    end
  end

  if outcome ~= 'value' then
    if replacing and outcome ~= 'retry' then redis.call('DEL', key) end
    return refused(write_hold(name, gate, outcome, record, life)) and release(name, gate, 'unstored') or 'stored'
  end
  local set = redis.pcall('SET', key, value, 'PX', string.format('%d', life), replacing and 'XX' or 'NX')
  if not set or refused(set) then return release(name, gate, set and 'unstored' or 'refused') end
  if settling then
    write_hold(name, gate, 'settling', redis.sha1hex(value), gate.note_life + 1000)
    return gate.note_life
  end
  if digest == '1' then gate.note, gate.note_life = 'filled ' .. redis.sha1hex(value), life end
  return release(name, gate, 'stored')
end

return each_gate(fill, 7)
