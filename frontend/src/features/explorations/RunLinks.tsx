import { RunLink } from "@/shared/navigation/RunLink";

export const RunLinks = ({ ids }: { ids: string[] }) => (
  <span className="run-links">
    {ids.map((id) => (
      <RunLink key={id} id={id} />
    ))}
  </span>
);
