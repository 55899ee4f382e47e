const IMAGE_TYPES = new Map([
  ["gif", "image/gif"],
  ["jpeg", "image/jpeg"],
  ["jpg", "image/jpeg"],
  ["png", "image/png"],
  ["svg", "image/svg+xml"],
  ["webp", "image/webp"],
]);

export const extensionOf = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? "";

export const imageTypeOf = (path: string) => IMAGE_TYPES.get(extensionOf(path));

export function formatSize(bytes: number) {
  const units = ["B", "KiB", "MiB", "GiB"];
  let [size, unit] = [bytes, 0];
  for (; size >= 1000 && unit < units.length - 1; unit++) size /= 1024;
  return `${Number(size.toPrecision(3))} ${units[unit]}`;
}

/** Only JSON on one line is laid out, and its values stay as written: parsing would round large numbers. */
export function layOutJson(text: string) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  if (text.trim().includes("\n")) return text;
  let depth = 0;
  const newLine = (change = 0) => {
    depth += change;
    return `\n${"  ".repeat(Math.min(depth, 20))}`;
  };
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}

/** The separator is the comma, semicolon or tab that the first line has most of. */
export function parseTable(text: string): string[][] {
  const first = (text.split("\n", 1)[0] as string).replace(/"[^"]*"/g, "");
  const [separator] = [",", ";", "\t"].toSorted((a, b) => first.split(b).length - first.split(a).length);
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "gy");
  const rows: string[][] = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    rows.at(-1)?.push(plain ?? (quoted as string).replaceAll('""', '"'));
    if (!end) break;
    if (end !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}
