-- Goes round the requests in a file, which has a line for each: the verb, the path and the body, between tabs.
local requests, last = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local verb, path, body = line:match("([^\t]*)\t([^\t]*)\t(.*)")
    table.insert(requests, wrk.format(verb, path, nil, body ~= "" and body or nil))
  end
end

function request()
  last = last % #requests + 1
  return requests[last]
end

function done(summary)
  local errors = summary.errors
  print(string.format(
    '{"answers": %d, "microseconds": %d, "refused": %d, "unanswered": %d}',
    summary.requests, summary.duration, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout
  ))
end
