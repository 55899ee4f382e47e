import type { ReactNode } from "react";
import "./Facts.css";

export type Fact = [name: string, value: ReactNode];

/** Names and values. Those without a value are left out. */
export function Facts({ facts, layout = "list" }: { facts: Fact[]; layout?: "list" | "line" }) {
  return (
    <dl className={`facts-${layout}`}>
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
