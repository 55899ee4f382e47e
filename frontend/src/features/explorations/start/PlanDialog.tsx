import { TriangleAlert } from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { api, bodyOf } from "@/shared/api/client";
import { useIdempotencyKey } from "@/shared/api/idempotency";
import type { Schemas } from "@/shared/api/types";
import { counted } from "@/shared/text";
import { Code } from "@/shared/ui/Code";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { Notice } from "@/shared/ui/Notice";
import { Gaps } from "../Coverage";
import type { Plan } from "../exploration";
import { ServiceMap } from "../map/ServiceMap";

interface Props {
  /** The request that was planned, so that no other is started. */
  body: Schemas["ExplorationRequest"];
  plan: Plan;
  onClose: () => void;
}

export function PlanDialog({ body, plan: { graph, experiments, coverage }, onClose }: Props) {
  const isLive = !body.manifests;
  const params = useIdempotencyKey();
  async function start() {
    const { id } = await bodyOf(api.POST("/api/v1/explorations", { body, params }));
    navigate(`/explorations/${id}`);
  }
  return (
    <ConfirmDialog
      title={isLive ? `Explore what is running in ${body.namespace}?` : "Explore a copy?"}
      confirmLabel="Start exploration"
      dangerous={isLive}
      onConfirm={start}
      onClose={onClose}
    >
      {isLive ? (
        <Notice tone="terminating" icon={TriangleAlert} title="These faults hit the live application">
          Its users may see errors. Each fault is taken back before the next.
        </Notice>
      ) : (
        <p>The manifests are deployed in an ephemeral namespace, which is removed at the end.</p>
      )}
      <ServiceMap graph={graph} />
      <p>
        <strong>{counted(experiments.length, "experiment")}.</strong> The calls that are seen under load
        replace the guessed edges, and may add or remove some.
      </p>
      <Code label="Experiments">{experiments.map(({ title }) => title).join("\n")}</Code>
      <Gaps title="Left out" gaps={coverage.skipped} />
    </ConfirmDialog>
  );
}
