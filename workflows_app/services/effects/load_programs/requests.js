// Sends the requests in plan.json, and prints the lines that core/load/feed.py reads.
//
// k6's own arrival-rate executors need a virtual user for each unanswered request, so against a server
// that hangs they send less. Here one user starts every request when it is due, and waits for none.
import http from "k6/http";

const plan = JSON.parse(open("plan.json"));
const { floor, log, round } = Math;
const { asyncRequest } = http;
const time = Date.now;
const GROWTH = log(1.02);
const MOST_LATE_MS = 2000;
const MOST_UNANSWERED = 10000;
const MOST_AT_ONCE = 25;
const MOST_CAUSES = 5;
const FIRST_ANSWER_MS = 10000;
// A Service picks a pod for each connection, so with only kept ones most pods would get no request.
// Far beyond this many new ones a second, a pod runs out of ports.
const MOST_NEW_CONNECTIONS = 200;
// From this rate its own CPU may be the limit, which shows in how long requests and answers wait inside k6.
const HEAVY_RATE = 2000;
const MOST_LAG_MS = 4;
const LEAST_ROOM = 50;
const topRate = Math.max(plan.rate, ...plan.stages.map((stage) => stage.rate)) / plan.workers;
const isHeavy = topRate > HEAVY_RATE;

export const options = {
  scenarios: { load: { executor: "shared-iterations", vus: 1, iterations: 1, maxDuration: "87600h" } },
  throw: true, // rather than log each failure
  discardResponseBodies: true,
  noConnectionReuse: topRate <= MOST_NEW_CONNECTIONS,
  batch: MOST_UNANSWERED, // these two are the number of idle connections that are kept
  batchPerHost: MOST_UNANSWERED,
  maxRedirects: 0,
  systemTags: [],
};

http.setResponseCallback(null); // one sample less for each request

const requests = plan.requests.map((request) => {
  const headers = { ...request.headers };
  for (const [name, variable] of Object.entries(request.secretHeaders)) headers[name] = __ENV[variable].trim();
  return { ...request, url: http.url([request.url]), headers, credit: 0, spareParams: [] };
});
const only = requests.length === 1 && requests[0];
const allWeights = requests.reduce((sum, request) => sum + request.weight, 0);

const seconds = new Map(); // what is unanswered or unreported, by the second in which it was due or sent
let unanswered = 0;
let lines = 0;
let answers = 0;
let lag = 0;
let room = isHeavy ? LEAST_ROOM : Infinity; // for unanswered requests

// In turns, so that each second has the same mix.
function nextRequest() {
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

function tallyOf(second) {
  if (!seconds.has(second)) seconds.set(second, { open: 0, dropped: 0, causes: {}, buckets: [] });
  return seconds.get(second);
}

function record(tally, milliseconds, cause) {
  const bucket = milliseconds > 0.01 ? round(log(milliseconds * 100) / GROWTH) : 0;
  tally.buckets[bucket] = (tally.buckets[bucket] || 0) + 1;
  if (cause) {
    const { causes } = tally;
    const known = causes[cause] || Object.keys(causes).length < MOST_CAUSES ? cause : "other";
    causes[known] = (causes[known] || 0) + 1;
  }
  tally.open--;
  unanswered--;
}

// With a jar of its own, no cookie ties a request to the pod that answered another.
function newParams({ headers }) {
  const params = { timeout: plan.timeout * 1000, jar: new http.CookieJar() };
  return Object.keys(headers).length ? { ...params, headers } : params;
}

// What comes before the last colon names the address, and differs from one request to the next.
function causeOf(error) {
  return `${error.includes("lookup ") ? "DNS: " : ""}${error.split(": ").pop() || "other"}`;
}

function send(tally, now) {
  const request = only || nextRequest();
  const params = request.spareParams.pop() || newParams(request);
  tally.open++;
  unanswered++;
  asyncRequest(request.method, request.url, request.body, params).then(
    (answer) => {
      const { status, timings } = answer;
      if (!answer.headers["Set-Cookie"]) request.spareParams.push(params); // a jar is dear to make
      const took = timings.blocked + timings.duration;
      if (++answers % 8 === 0) lag += (time() - now - took - lag) / 8;
      record(tally, took, status >= request.status[0] && status <= request.status[1] ? "" : `status ${status}`);
    },
    (error) => record(tally, time() - now, causeOf(String(error))),
  );
}

// Past its limit, each request more would open a connection and slow all others, until next to none got through.
function makeRoom(elapsed) {
  lag *= 0.98 ** elapsed; // a server that hangs gives no answers to tell it by
  if (lag > MOST_LAG_MS) room = Math.max(LEAST_ROOM, room * 0.995 ** elapsed);
  else if (unanswered + MOST_AT_ONCE > room) room += (HEAVY_RATE * elapsed) / 1000;
}

function report(clock) {
  const counted = {};
  let done = floor(clock / 1000);
  for (const [second, tally] of seconds) {
    const { open, dropped, causes, buckets } = tally;
    if (dropped || buckets.length) counted[second] = { dropped, causes, buckets: { ...buckets } };
    Object.assign(tally, { dropped: 0, causes: {}, buckets: [] });
    if (open) done = Math.min(done, second);
    else seconds.delete(second);
  }
  console.log(`pullcord-load ${JSON.stringify({ line: ++lines, at: time() / 1000, done, seconds: counted })}`);
}

// A Service that was made a moment ago may not route yet.
async function firstAnswer(first) {
  for (const until = time() + FIRST_ANSWER_MS; time() < until; ) {
    try {
      return await asyncRequest(first.method, first.url, first.body, newParams(first));
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  }
}

export default async function () {
  await firstAnswer(requests[0]);
  const began = time();
  let clock = began; // all that was due before it has been sent or dropped
  let tickedAt = began;
  let owed = 1 - Number(__ENV.LOAD_WORKER) / plan.workers;

  function tick() {
    const now = time();
    const from = floor(clock / 1000);
    let rate = 0;
    if (isHeavy) makeRoom(now - tickedAt);
    tickedAt = now;
    // Behind time, it still takes the answers in between, so that their connections are used again.
    for (const most = Math.min(room, unanswered + MOST_AT_ONCE); clock < now && unanswered < most; ) {
      const second = floor(clock / 1000);
      const until = Math.min(now, (second + 1) * 1000, clock + 2);
      rate = rateAt(((clock + until) / 2 - began) / 1000);
      owed += (rate * (until - clock)) / 1000;
      const [due, at] = [floor(owed), time()];
      const sent = at - clock > MOST_LATE_MS ? 0 : Math.min(due, MOST_UNANSWERED - unanswered);
      for (let left = sent, tally = sent && tallyOf(floor(at / 1000)); left; left--) send(tally, at);
      if (sent < due) tallyOf(second).dropped += due - sent;
      owed -= due;
      clock = until;
    }
    if (floor(clock / 1000) > from) report(clock);
    const untilDue = rate ? ((1 - owed) * 1000) / rate : 10;
    if (clock < now) setTimeout(tick, unanswered >= room ? 1 : 0);
    else setTimeout(tick, Math.max(2, Math.min(untilDue, 100, 1000 - (time() % 1000))));
  }
  tick();
}
