import type { ReactNode } from "react";
import "./Code.css";

/** Each child is a line, or several. */
export function Code({ label, children }: { label: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section className="code" aria-label={label} tabIndex={0}>
      <pre>{typeof children === "string" ? <span>{children}</span> : children}</pre>
    </section>
  );
}
