import { counted } from "@/shared/text";
import type { Exploration } from "./exploration";

/** Those with one reason are listed together. */
export function Gaps({ title, gaps }: { title: string; gaps: Exploration["coverage"]["skipped"] }) {
  if (!gaps.length) return null;
  return (
    <section className="stack" aria-label={title}>
      <h3>
        {title} ({gaps.length})
      </h3>
      {[...new Set(gaps.map(({ why }) => why))].map((reason) => (
        <div key={reason} className="prose">
          {gaps.flatMap(({ what, why }) => (why === reason ? [what] : [])).join("; ")}
          <p className="muted">{reason}</p>
        </div>
      ))}
    </section>
  );
}

export function Coverage({ view: { coverage } }: { view: Exploration }) {
  const { tried, skipped, inconclusive } = coverage;
  return (
    <>
      <p>
        {counted(tried.length, "experiment")} gave an answer.
        {!skipped.length && " Nothing was left out."}
      </p>
      <Gaps title="Inconclusive" gaps={inconclusive} />
      <Gaps title="Left out" gaps={skipped} />
    </>
  );
}
