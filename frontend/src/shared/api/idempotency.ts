import { useState } from "react";

/** With one key for each question, trying again after a lost reply cannot start a second of anything. */
export function useIdempotencyKey() {
  // `randomUUID` is missing from a page that is served over plain HTTP.
  const [key] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return { header: { "Idempotency-Key": key } };
}
