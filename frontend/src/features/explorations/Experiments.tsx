import { Status } from "@/shared/ui/Status";
import type { Exploration } from "./exploration";
import { OUTCOMES } from "./looks";
import { RunLinks } from "./RunLinks";
import { Selection } from "./Selection";

export function Experiments({ view: { experiments } }: { view: Exploration }) {
  return (
    <>
      <Selection />
      {!experiments.length && <p className="muted">None.</p>}
      <ol className="experiments" aria-label="Experiments">
        {experiments.map(({ name, title, outcome, message, runs }) => (
          <li key={name}>
            <Status look={OUTCOMES[outcome]}>{OUTCOMES[outcome].word}</Status>
            <div>
              {title}
              <p className="muted prose">{message}</p>
            </div>
            <RunLinks ids={runs} />
          </li>
        ))}
      </ol>
    </>
  );
}
