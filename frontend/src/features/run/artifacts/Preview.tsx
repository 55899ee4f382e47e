import { useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import type { Run } from "@/shared/api/types";
import { Code } from "@/shared/ui/Code";
import { CloseButton, Dialog } from "@/shared/ui/Dialog";
import { Loaded } from "@/shared/ui/states";
import { type ArtifactFile, downloadHref, nameOf } from "./files";
import { extensionOf, formatSize, imageTypeOf, layOutJson, parseTable } from "./formats";
import "./Preview.css";

const MOST_TEXT_BYTES = 256 * 1024;
const MOST_IMAGE_BYTES = 8 * 1024 * 1024;
const MOST_ROWS = 200;
const MOST_COLUMNS = 50;

/** As an image's source, an SVG runs no script and loads nothing. */
const asDataUrl = (content: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(content);
  });

async function readPreview(run: Run, file: ArtifactFile): Promise<{ image?: string; text?: string }> {
  const type = imageTypeOf(file.path);
  if (type && file.size > MOST_IMAGE_BYTES) return {};
  const params = { path: { id: run.id, number: file.id }, query: type ? {} : { head: MOST_TEXT_BYTES } };
  // The client gives nothing for an empty file.
  const bytes =
    (await bodyOf(api.GET("/api/v1/runs/{id}/artifacts/{number}", { params, parseAs: "arrayBuffer" }))) ??
    new ArrayBuffer(0);
  if (type) return { image: await asDataUrl(new Blob([bytes], { type })) };
  const text = new TextDecoder().decode(bytes);
  return text.includes("\0") ? {} : { text };
}

function Rows({ text, label }: { text: string; label: string }) {
  const all = parseTable(text);
  const [headings = [], ...rows] = all.slice(0, MOST_ROWS + 1).map((row) => row.slice(0, MOST_COLUMNS));
  const isCut = all.length > MOST_ROWS + 1 || all.some((row) => row.length > MOST_COLUMNS);
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section className="code preview-rows" aria-label={label} tabIndex={0}>
        <table>
          <thead>
            <tr>
              {[...headings.entries()].map(([place, heading]) => (
                <th key={place}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[...rows.entries()].map(([line, row]) => (
              <tr key={line}>
                {[...row.entries()].map(([place, cell]) => (
                  <td key={place}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      {isCut && (
        <p className="muted">
          At most {MOST_ROWS} rows and {MOST_COLUMNS} columns are shown.
        </p>
      )}
    </>
  );
}

function Text({ file, text }: { file: ArtifactFile; text: string }) {
  const [extension, label] = [extensionOf(file.path), "Content"];
  return (
    <>
      {["csv", "tsv"].includes(extension) ? (
        <Rows text={text} label={label} />
      ) : (
        <Code label={label}>{extension === "json" ? layOutJson(text) : text}</Code>
      )}
      {file.size > MOST_TEXT_BYTES && (
        <p className="muted">This is its first {formatSize(MOST_TEXT_BYTES)}.</p>
      )}
    </>
  );
}

export function Preview({ run, file, onClose }: { run: Run; file: ArtifactFile; onClose: () => void }) {
  const query = useQuery({
    queryKey: ["artifact", run.id, file.id],
    queryFn: () => readPreview(run, file),
    staleTime: Infinity,
    gcTime: 0,
  });
  return (
    <Dialog title={nameOf(file)} onClose={onClose}>
      <div className="stack">
        <p className="muted">
          {formatSize(file.size)}, from pod <code>{file.pod}</code>
          <br />
          SHA-256 <code>{file.sha256}</code>
        </p>
        <Loaded query={query} rows={4}>
          {({ image, text }) => {
            if (image) return <img className="preview-image" src={image} alt={nameOf(file)} />;
            if (text !== undefined) return <Text file={file} text={text} />;
            return <p>There is no preview of this file.</p>;
          }}
        </Loaded>
        <CloseButton onClick={onClose}>
          <a className="button" href={downloadHref(run, file)} download>
            Download
          </a>
        </CloseButton>
      </div>
    </Dialog>
  );
}
