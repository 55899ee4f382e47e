// Sends the requests in plan.json, and prints the lines that core/load/feed.py reads.
//
// k6's own arrival-rate executors need a virtual user for each unanswered request, so against a server
// that hangs they send less. Here one user starts every request when it is due, and waits for none.
import http from "k6/http";

const plan = JSON.parse(open("plan.json"));
const GROWTH = Math.log(1.02);
const MOST_LATE_MS = 2000;
const MOST_UNANSWERED = 10000;
const MOST_AT_ONCE = 50;
const MOST_CAUSES = 5;
const FIRST_ANSWER_MS = 10000;
// A Service picks a pod for each connection, so with only kept ones most pods would get no request.
// Far beyond this many new ones a second, a pod runs out of ports.
const MOST_NEW_CONNECTIONS = 200;
// From this rate its own CPU may be the limit, which shows in how long requests and answers wait inside k6.
const HEAVY_RATE = 2000;
const MOST_LAG_MS = 4;
const LEAST_ROOM = 200;
const topRate = Math.max(plan.rate, ...plan.stages.map((stage) => stage.rate)) / plan.workers;

export const options = {
  scenarios: { load: { executor: "shared-iterations", vus: 1, iterations: 1, maxDuration: "87600h" } },
  throw: true, // rather than log each failure
  discardResponseBodies: true,
  noConnectionReuse: topRate <= MOST_NEW_CONNECTIONS,
  batch: MOST_UNANSWERED, // these two are the number of idle connections that are kept
  batchPerHost: MOST_UNANSWERED,
  systemTags: ["status"],
};

http.setResponseCallback(null); // one sample less for each request

const requests = plan.requests.map((request) => {
  const headers = { ...request.headers };
  for (const [name, variable] of Object.entries(request.secretHeaders)) headers[name] = __ENV[variable].trim();
  return { ...request, headers, credit: 0, spareParams: [] };
});
const allWeights = requests.reduce((sum, request) => sum + request.weight, 0);

const unanswered = new Map(); // by the second in which they were sent
let unansweredInAll = 0;
let seconds = {};
let lines = 0;
let answers = 0;
let lag = 0;
let room = LEAST_ROOM; // for unanswered requests

// In turns, so that each second has the same mix.
function nextRequest() {
  if (requests.length === 1) return requests[0];
  let best = requests[0];
  for (const request of requests) {
    request.credit += request.weight;
    if (request.credit > best.credit) best = request;
  }
  best.credit -= allWeights;
  return best;
}

function rateAt(elapsed) {
  let rate = plan.rate;
  for (const stage of plan.stages) {
    if (elapsed < stage.duration) return (rate + ((stage.rate - rate) * elapsed) / stage.duration) / plan.workers;
    elapsed -= stage.duration;
    rate = stage.rate;
  }
  return rate / plan.workers;
}

function counts(second) {
  return seconds[second] || (seconds[second] = { dropped: 0, causes: {}, buckets: {} });
}

function record(second, milliseconds, cause) {
  const { buckets, causes } = counts(second);
  const bucket = Math.round(Math.log(Math.max(1, milliseconds / 0.01)) / GROWTH);
  buckets[bucket] = (buckets[bucket] || 0) + 1;
  if (cause) {
    const known = causes[cause] || Object.keys(causes).length < MOST_CAUSES ? cause : "other";
    causes[known] = (causes[known] || 0) + 1;
  }
  unansweredInAll--;
  const left = unanswered.get(second) - 1;
  if (left) unanswered.set(second, left);
  else unanswered.delete(second);
}

// With a jar of its own, no cookie ties a request to the pod that answered another.
function newParams({ headers }) {
  return { headers, timeout: plan.timeout * 1000, redirects: 0, jar: new http.CookieJar() };
}

function start({ method, url, body }, params) {
  return http.asyncRequest(method, url, body, params);
}

// What comes before the last colon names the address, and differs from one request to the next.
function causeOf(error) {
  return `${error.includes("lookup ") ? "DNS: " : ""}${error.split(": ").pop() || "other"}`;
}

function send(now) {
  const request = nextRequest();
  const second = Math.floor(now / 1000);
  unanswered.set(second, (unanswered.get(second) || 0) + 1);
  unansweredInAll++;
  const params = request.spareParams.pop() || newParams(request);
  start(request, params).then(
    ({ status, timings, headers }) => {
      if (!headers["Set-Cookie"]) request.spareParams.push(params); // a jar is dear to make
      const expected = status >= request.status[0] && status <= request.status[1];
      const took = timings.blocked + timings.duration;
      if (++answers % 8 === 0) lag += (Date.now() - now - took - lag) / 8;
      record(second, took, expected ? "" : `status ${status}`);
    },
    (error) => record(second, Date.now() - now, causeOf(String(error))),
  );
}

// Past its limit, each request more would open a connection and slow all others, until next to none got through.
function makeRoom(elapsed) {
  lag *= 0.98 ** elapsed; // a server that hangs gives no answers to tell it by
  const isOverworked = topRate > HEAVY_RATE && lag > MOST_LAG_MS;
  room = isOverworked ? Math.max(LEAST_ROOM, room * 0.995 ** elapsed) : unansweredInAll + MOST_AT_ONCE;
}

function report(clock) {
  const done = Math.min(Math.floor(clock / 1000), ...unanswered.keys());
  console.log(`pullcord-load ${JSON.stringify({ line: ++lines, at: Date.now() / 1000, done, seconds })}`);
  seconds = {};
}

// A Service that was made a moment ago may not route yet.
async function firstAnswer() {
  for (const until = Date.now() + FIRST_ANSWER_MS; Date.now() < until; ) {
    try {
      return await start(requests[0], newParams(requests[0]));
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  }
}

export default async function () {
  await firstAnswer();
  const began = Date.now();
  let clock = began; // all that was due before it has been sent or dropped
  let tickedAt = began;
  let owed = 1 - Number(__ENV.LOAD_WORKER) / plan.workers;

  function tick() {
    const now = Date.now();
    const from = Math.floor(clock / 1000);
    let rate = 0;
    makeRoom(now - tickedAt);
    tickedAt = now;
    // Behind time, it still takes the answers in between, so that their connections are used again.
    for (const most = Math.min(room, unansweredInAll + MOST_AT_ONCE); clock < now && unansweredInAll < most; ) {
      const second = Math.floor(clock / 1000);
      const until = Math.min(now, (second + 1) * 1000, clock + 2);
      rate = rateAt(((clock + until) / 2 - began) / 1000);
      owed += (rate * (until - clock)) / 1000;
      for (; owed >= 1; owed--) {
        const at = Date.now();
        if (at - clock > MOST_LATE_MS || unansweredInAll >= MOST_UNANSWERED) {
          counts(second).dropped += Math.floor(owed);
          owed %= 1;
          break;
        }
        send(at);
      }
      clock = until;
    }
    if (Math.floor(clock / 1000) > from) report(clock);
    const untilDue = rate ? ((1 - owed) * 1000) / rate : 10;
    const isFull = unansweredInAll >= room && lag > MOST_LAG_MS;
    if (clock < now) setTimeout(tick, isFull ? 1 : 0);
    else setTimeout(tick, Math.max(2, Math.min(untilDue, 100, 1000 - (Date.now() % 1000))));
  }
  tick();
}
