import { navigate } from "wouter/use-browser-location";
import { api, bodyOf } from "@/shared/api/client";
import { queryClient } from "@/shared/api/queryClient";
import type { Run, Schemas } from "@/shared/api/types";
import { workflowHref } from "@/shared/navigation/workflowHref";

export type Workflow = Schemas["WorkflowView"];

/** No socket carries workflows. */
export const REFRESH_MS = 5000;

export const pathOf = ({ namespace, name }: Pick<Workflow, "namespace" | "name">) => ({ namespace, name });

export const readRevision = (workflow: Workflow, number: number) =>
  bodyOf(
    api.GET("/api/v1/workflows/{namespace}/{name}/revisions/{number}", {
      params: { path: { ...pathOf(workflow), number } },
    }),
  );

/** Running, rolling back and deleting each start a run, whose page shows how it goes. */
export const showRun = async (reply: Promise<{ data?: Run }>) =>
  navigate(`/runs/${(await bodyOf(reply)).id}`);

export async function save(body: Schemas["Submission"]) {
  const saved = await bodyOf(api.POST("/api/v1/workflows", { body }));
  queryClient.setQueryData(["workflow", pathOf(saved)], saved);
  return saved;
}

export async function showSaved(body: Schemas["Submission"]) {
  const { namespace, name } = await save(body);
  navigate(workflowHref(namespace, name));
}
