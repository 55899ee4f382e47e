import type { Schemas } from "@/shared/api/types";

/** The form, as it is typed. */
export const BLANK = {
  target: "copy" as "copy" | "live",
  manifests: "",
  name: "",
  namespace: "",
  load: "urls" as "urls" | "script",
  urls: "",
  script: "",
  scriptName: "script.js",
  rate: "",
  errorPercent: "",
  p95Ms: "",
  recoverSeconds: "",
  budgetMinutes: "",
  skip: "",
  fix: true,
};

export type Form = typeof BLANK;

const scaled = (typed: string, by: number) =>
  typed ? Number((Number(typed) * by).toPrecision(12)) : undefined;

/** What is typed under a choice that is not taken stays in the form, and is not sent. */
export function requestOf(form: Form): Schemas["ExplorationRequest"] {
  const { manifests, fix, scriptName } = form;
  return {
    namespace: form.namespace.trim() || undefined,
    ...(form.target === "copy" && { manifests, fix, name: form.name.trim() || undefined }),
    ...(form.load === "urls"
      ? { urls: form.urls.match(/\S+/g) ?? [] }
      : { script: scriptName, sources: { [scriptName]: form.script } }),
    rate: scaled(form.rate, 1),
    slo: {
      errorRate: scaled(form.errorPercent, 0.01),
      p95: scaled(form.p95Ms, 0.001),
      recoverWithin: scaled(form.recoverSeconds, 1),
    },
    budget: scaled(form.budgetMinutes, 60),
    skip: form.skip.match(/[^\s,]+/g) ?? [],
  };
}
