import { navigate } from "wouter/use-browser-location";
import { bodyOf } from "@/shared/api/client";
import type { Run, Schemas } from "@/shared/api/types";

export type Workflow = Schemas["WorkflowView"];

/** No socket carries workflows. */
export const REFRESH_MS = 5000;

export const pathOf = ({ namespace, name }: Pick<Workflow, "namespace" | "name">) => ({ namespace, name });

/** Running, rolling back and deleting each start a run, whose page shows how it goes. */
export const showRun = async (reply: Promise<{ data?: Run }>) =>
  navigate(`/runs/${(await bodyOf(reply)).id}`);
