-- For wrk: posts the lines of a file in turn, and prints the result as one line of JSON.

local requests, position, threads = {}, 0, {}
refused, unavailable = 0, 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.headers["Content-Type"] = "application/json"
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, nil, body))
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function response(status, _, body)
  if status == 503 then
    unavailable = unavailable + 1
  -- GraphQL reports errors with status 200.
  elseif status < 200 or status > 299 or body:find('errors":[', 1, true) then
    refused = refused + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write
  local overloads = errors.timeout
  for _, thread in ipairs(threads) do
    failures = failures + thread:get("refused")
    overloads = overloads + thread:get("unavailable")
  end
  print(string.format(
    '{"requests":%d,"failures":%d,"overloads":%d,"rate":%f,"medianMs":%f,"p99Ms":%f}',
    summary.requests, failures, overloads, summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
