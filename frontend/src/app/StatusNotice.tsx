import { useQuery } from "@tanstack/react-query";
import { CloudOff } from "lucide-react";
import { api, bodyOf } from "@/shared/api/client";
import { statusOf } from "@/shared/api/errors";
import { Notice } from "@/shared/ui/Notice";

const REFRESH_MS = 5000;
const ONLY_SLOW_RUNS = ["broker", "watchers"];

/** Says when something that runs depend on is away. The server lists the gravest first. */
export function StatusNotice() {
  const { data, error } = useQuery({
    queryKey: ["status"],
    queryFn: () => bodyOf(api.GET("/api/v1/status")),
    refetchInterval: REFRESH_MS,
  });
  if (error) {
    const title = statusOf(error) === 503 ? "Runs cannot go on" : "What you see may be out of date";
    return (
      <Notice tone="failed" icon={CloudOff} role="status" title={title}>
        {error.message}
      </Notice>
    );
  }
  const part = data?.parts.find(({ ok }) => !ok);
  if (!part) return null;
  const isSlow = ONLY_SLOW_RUNS.includes(part.name);
  return (
    <Notice
      tone={isSlow ? "terminating" : "failed"}
      icon={CloudOff}
      role="status"
      title={isSlow ? "Runs are slower than usual" : "Runs cannot go on"}
    >
      <p>{part.message}</p>
      {part.detail && <p className="muted prose">{part.detail}</p>}
    </Notice>
  );
}
