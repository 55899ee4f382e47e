import { asAttachment, filesUsedBy, holdsWorkflow, withFilesInlined } from "./document";

// Far above what a server accepts by default. It only keeps a wrong choice from freezing the page.
const LARGEST_BYTES = 32 * 2 ** 20;

function decode(bytes: Uint8Array): string {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes).replaceAll("\r\n", "\n");
}

export async function readText(file: File) {
  if (file.size > LARGEST_BYTES) throw new Error(`${file.name} is too large to be a workflow.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return { name: file.name, text: decode(bytes) };
  } catch {
    throw new Error(`${file.name} is not a text file.`);
  }
}

/** A workflow with the files that it names, or else plain manifests one after another. */
export async function sourceFrom(chosen: File[]): Promise<string> {
  const files = await Promise.all(chosen.map(readText));
  const workflows = files.length > 1 ? files.filter(holdsWorkflow) : files;
  if (!workflows.length) return files.map(({ text }) => text).join("\n---\n");
  const used = workflows.length > 1 ? workflows.flatMap(filesUsedBy) : [];
  const inlined = workflows.map(({ name, text }) => ({ name, text: withFilesInlined(text, files) }));
  const [main, ...surplus] = inlined.filter(({ name }) => !used.includes(name));
  if (!main || surplus.length) throw new Error("Choose one workflow, along with the files that it names.");
  return [main.text, ...inlined.filter((each) => each !== main).map(asAttachment)].join("");
}
