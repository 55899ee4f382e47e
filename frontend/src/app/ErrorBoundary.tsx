import { useQuery } from "@tanstack/react-query";
import { Component, type ReactNode, useEffect } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { Failure, Loaded } from "@/shared/ui/states";

/** In an outage a page's code cannot be fetched, and a browser asks for it again only after a reload. */
function Broken({ error }: { error: Error }) {
  const server = useQuery({
    queryKey: ["server answers"],
    queryFn: () => bodyOf(api.GET("/api/v1/session")),
    gcTime: 0,
  });
  const isBack = server.isSuccess && server.errorUpdateCount > 0;
  useEffect(() => {
    if (isBack) location.reload();
  }, [isBack]);
  return (
    <Loaded query={server}>
      {() => !isBack && <Failure error={error} retry={() => location.reload()} />}
    </Loaded>
  );
}

/** A page that breaks, or whose code an upgrade has replaced, leaves the rest of the dashboard working. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error: Error | null }> {
  state: { error: Error | null } = { error: null };

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    return error ? <Broken error={error} /> : this.props.children;
  }
}
