import { Lock } from "lucide-react";
import { useTitle } from "@/shared/navigation/useTitle";
import { Empty } from "@/shared/ui/states";
import { describeRoles } from "./roles";
import { useSession } from "./session";

export function NoPermission({ needs }: { needs: string }) {
  const session = useSession().data;
  useTitle("No permission");
  return (
    <Empty icon={Lock} title="You have no permission for this">
      This page needs the role {needs}. You have: {describeRoles(session?.roles ?? {})}. An admin can change
      that.
    </Empty>
  );
}
