import { api } from "@/shared/api/client";
import type { Run, Schemas } from "@/shared/api/types";
import { usePages } from "@/shared/api/usePages";

export type ArtifactFile = Schemas["ArtifactView"];

const REFRESH_MS = 2000;

/** A copy may go on after its step has finished, until the run's cleanup. */
export const useArtifacts = ({ id, cleanup }: Run, node?: number) =>
  usePages(
    ["artifacts", id, node, cleanup.state],
    (cursor) => api.GET("/api/v1/runs/{id}/artifacts", { params: { path: { id }, query: { node, cursor } } }),
    ["complete", "held"].includes(cleanup.state) ? undefined : REFRESH_MS,
  );

export const nameOf = ({ name, path }: ArtifactFile) => [name, path].filter(Boolean).join("/");

export const downloadHref = (run: Run, file: ArtifactFile) => `/api/v1/runs/${run.id}/artifacts/${file.id}`;
