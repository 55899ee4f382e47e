export const workflowHref = (namespace: string, name: string) =>
  `/workflows/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
