import { FlaskConical } from "lucide-react";

export function SimulatedMark() {
  return (
    <span className="tag" data-tone="terminating" title="On simulated nodes: no container really ran.">
      <FlaskConical aria-hidden />
      simulated
    </span>
  );
}
