import { Download, Files, FileX } from "lucide-react";
import { Link } from "wouter";
import type { Run, Step } from "@/shared/api/types";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { StepLink } from "@/shared/steps/StepLink";
import { MoreButton } from "@/shared/ui/MoreButton";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { ListSection, Unread } from "../step/Section";
import type { RunView } from "../view";
import { type ArtifactFile, downloadHref, nameOf, useArtifacts } from "./files";
import { formatSize } from "./formats";
import { Preview } from "./Preview";

function FileName({ file }: { file: ArtifactFile }) {
  const { hrefWith } = useUrlState();
  if (!file.problem) {
    return (
      <Link replace className="mono" href={hrefWith({ tab: "artifacts", file: file.id })} data-row-link>
        {nameOf(file)}
      </Link>
    );
  }
  return (
    <>
      <code>{nameOf(file)}</code>
      <p className="muted">
        <FileX aria-hidden /> Not kept: {file.problem}.
      </p>
    </>
  );
}

const columnsFor = (run: Run): Column<ArtifactFile>[] => [
  { title: "File", className: "wraps", cell: (file) => <FileName file={file} /> },
  {
    title: "Step",
    width: "20%",
    className: "wide-only",
    cell: ({ node, step }) => <StepLink step={node}>{step}</StepLink>,
  },
  {
    title: "Size",
    width: 96,
    className: "right digits",
    cell: (file) => !file.problem && formatSize(file.size),
  },
  {
    title: "Download",
    titleHidden: true,
    width: 44,
    cell: (file) =>
      !file.problem && (
        <a href={downloadHref(run, file)} download title={`Download ${nameOf(file)}`}>
          <Download aria-hidden />
        </a>
      ),
  },
];

function ChosenPreview({ run, files }: { run: Run; files: ArtifactFile[] }) {
  const { query, change } = useUrlState();
  const file = files.find(({ id, problem }) => !problem && id === Number(query.get("file")));
  return file && <Preview key={file.id} run={run} file={file} onClose={() => change({ file: null })} />;
}

export function ArtifactsTab({ view: { run } }: { view: RunView }) {
  const list = useArtifacts(run);
  // A link in the step’s panel may name a file beyond the pages that have been read.
  const node = Number(useUrlState().query.get("step"));
  const ofStep = useArtifacts(run, node || undefined);
  return (
    <Loaded query={list}>
      {(files) =>
        files.length ? (
          <div className="stack">
            <div className="toolbar">
              <a className="button push" href={`/api/v1/runs/${run.id}/artifacts.tar`} download>
                <Download aria-hidden /> Download all
              </a>
            </div>
            <Table label="Artifacts" columns={columnsFor(run)} rows={files} keyOf={({ id }) => id} />
            <MoreButton of={list}>Show more files</MoreButton>
            <ChosenPreview run={run} files={[...files, ...(ofStep.data ?? [])]} />
          </div>
        ) : (
          <Empty icon={Files} title="No artifacts">
            A Task or a Group keeps the files that it lists under artifacts, once its container has ended.
          </Empty>
        )
      }
    </Loaded>
  );
}

export function StepArtifacts({ run, step }: { run: Run; step: Step }) {
  const { data, error } = useArtifacts(run, step.id);
  if (error) return <Unread what="Its artifacts">{error.message}</Unread>;
  return (
    <ListSection title="Artifacts" items={data ?? []}>
      {(file) => (
        <>
          <FileName file={file} /> {!file.problem && <span className="muted">{formatSize(file.size)}</span>}
        </>
      )}
    </ListSection>
  );
}
