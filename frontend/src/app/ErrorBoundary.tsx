import { Component, type ReactNode } from "react";
import { Failure } from "@/shared/ui/states";

/** A page that breaks, or whose code an upgrade has replaced, leaves the rest of the dashboard working. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error: Error | null }> {
  state: { error: Error | null } = { error: null };

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    return error ? <Failure error={error} retry={() => location.reload()} /> : this.props.children;
  }
}
