/** The library is large, so it is fetched only when something is to be shown. */
export async function asYaml(documents: unknown[]): Promise<string> {
  const { stringify } = await import("yaml");
  // Kubernetes reads YAML 1.1, in which an unquoted `no` is false.
  return documents.map((each) => stringify(each, { lineWidth: 0, compat: "yaml-1.1" })).join("---\n");
}
