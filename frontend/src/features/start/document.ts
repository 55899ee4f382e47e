import { type Document, isMap, isSeq, parseAllDocuments, visit } from "yaml";

export interface SourceFile {
  name: string;
  text: string;
}

// Numbers and booleans stay text, so that `0644` and `1.10` are written back as they were typed.
const documentsOf = (text: string): Document[] => [
  ...parseAllDocuments(text, { schema: "failsafe", customTags: ["null"] }),
];

const STYLE = { lineWidth: 0, flowCollectionPadding: false };

const isWorkflow = (document: Document) => document.get("kind") === "Workflow";

export const holdsWorkflow = ({ text }: SourceFile) => documentsOf(text).some(isWorkflow);

/** The names of the files whose templates it uses. */
export function filesUsedBy({ text }: SourceFile): string[] {
  const names: string[] = [];
  for (const document of documentsOf(text)) {
    visit(document, {
      Pair(_, { key, value }) {
        if (`${key}` === "use" && /[/#]/.test(`${value}`))
          names.push(`${value}`.replace(/^[^#]*\/|#.*/g, ""));
      },
    });
  }
  return names;
}

/** As a further document, which the server takes for the file of that name. */
export function asAttachment({ name, text }: SourceFile): string {
  const [document, ...others] = documentsOf(text).filter(
    (each) => isMap(each.contents) || each.errors.length,
  );
  if (document?.errors[0]) throw new Error(`${name}: ${document.errors[0].message}`);
  if (!document || others.length) throw new Error(`${name} holds more than a workflow, so it needs the CLI.`);
  document.setIn(["metadata", "annotations", "pullcord.dev/file"], name);
  return `\n${document.toString({ ...STYLE, directives: true })}`;
}

function manifestsIn({ name, text }: SourceFile) {
  return documentsOf(text).flatMap(({ contents, errors }) => {
    if (errors[0]) throw new Error(`${name}: ${errors[0].message}`);
    return isMap(contents) ? [contents] : [];
  });
}

/** The server reads no files, so those that an Apply names are put in their place, as the CLI does. */
export function withFilesInlined(text: string, files: SourceFile[]): string {
  const documents = documentsOf(text);
  if (documents.some((document) => document.errors.length)) return text;
  const fileAt = (path: unknown) => files.find(({ name }) => name === `${path}`.split("/").at(-1));
  let changed = false;
  for (const document of documents) {
    visit(document, {
      Pair(_, { key, value: apply }) {
        if (`${key}` !== "apply" || !isMap(apply)) return;
        const named = apply.get("files");
        const wanted = isSeq(named) ? named.items.map(fileAt) : [undefined];
        if (!wanted.every((each) => each !== undefined)) return;
        const given = apply.get("manifests");
        const read = wanted.flatMap(manifestsIn);
        apply.set("manifests", document.createNode([...(isSeq(given) ? given.items : []), ...read]));
        apply.delete("files");
        changed = true;
      },
    });
    // Whole manifests are unreadable inside braces.
    visit(document, {
      Map(_, map, path) {
        if (!map.has("manifests")) return;
        for (const each of [...path, map]) if (isMap(each) || isSeq(each)) each.flow = false;
      },
    });
  }
  return changed ? documents.map((document) => document.toString(STYLE)).join("") : text;
}
