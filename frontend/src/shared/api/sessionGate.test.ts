import { expect, test, vi } from "vitest";
import { gatedFetch } from "./sessionGate";

test("a change of password waits for the reads before it, holds back those after it, and never an abort", async () => {
  const sent = new Map<string, (reply: Response) => void>();
  vi.stubGlobal(
    "fetch",
    ({ url }: Request) => new Promise((answer) => sent.set(url.split("v1/")[1] ?? "", answer)),
  );
  const send = (method: string, path: string) =>
    gatedFetch(new Request(`http://localhost/api/v1/${path}`, { method }));
  const sentSoFar = () => new Promise((settled) => setTimeout(settled)).then(() => [...sent.keys()].sort());

  void [send("GET", "before"), send("PUT", "session/password"), send("GET", "later"), send("POST", "abort")];
  expect(await sentSoFar()).toEqual(["abort", "before"]);
  sent.get("before")?.(new Response());
  expect(await sentSoFar()).toEqual(["abort", "before", "session/password"]);
  sent.get("session/password")?.(new Response());
  expect(await sentSoFar()).toContain("later");
});
