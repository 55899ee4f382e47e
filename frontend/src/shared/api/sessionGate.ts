const reads = new Set<Promise<unknown>>();
let gate: Promise<unknown> = Promise.resolve();

/**
 * `fetch`, but no read overlaps a change of password. That replaces the session's cookie, so a poll which still
 * carried the old one would be refused, and would sign the person out.
 */
export async function gatedFetch(request: Request): Promise<Response> {
  if (new URL(request.url).pathname === "/api/v1/session/password") {
    const change = Promise.allSettled(reads).then(() => fetch(request));
    gate = Promise.allSettled([change]);
    return change;
  }
  if (request.method !== "GET") return fetch(request);
  const read = gate.then(() => fetch(request));
  reads.add(read);
  try {
    return await read;
  } finally {
    reads.delete(read);
  }
}
