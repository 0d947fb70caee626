-- For wrk: posts the lines of a file in turn, and prints the result as one line of JSON.

local requests, position, threads = {}, 0, {}
refused = 0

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
  -- GraphQL reports errors with status 200.
  if status < 200 or status > 299 or body:find('errors":[', 1, true) then
    refused = refused + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failures = failures + thread:get("refused")
  end
  print(string.format(
    '{"requests":%d,"failures":%d,"rate":%f,"medianMs":%f,"p99Ms":%f}',
    summary.requests, failures, summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
