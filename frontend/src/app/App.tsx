import { Compass } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect } from "react";
import { Route, Switch } from "wouter";
import { AuditPage } from "@/features/access/AuditPage";
import { TokensPage } from "@/features/access/TokensPage";
import { UsersPage } from "@/features/access/UsersPage";
import { ComparePage } from "@/features/compare/ComparePage";
import { ExplorationPage } from "@/features/explorations/ExplorationPage";
import { ExplorationsPage } from "@/features/explorations/ExplorationsPage";
import { QueuesPage } from "@/features/queues/QueuesPage";
import { RunPage } from "@/features/run/RunPage";
import { RunsPage } from "@/features/runs/RunsPage";
import { SignInPage } from "@/features/session/SignInPage";
import { WorkflowPage } from "@/features/workflows/WorkflowPage";
import { WorkflowsPage } from "@/features/workflows/WorkflowsPage";
import { NoPermission } from "@/shared/access/NoPermission";
import { useRights, useSession } from "@/shared/access/session";
import { outlastOutages } from "@/shared/api/queryClient";
import { BackToRuns, Empty, Loaded, Loading } from "@/shared/ui/states";
import { Shell } from "./Shell";

// The editor is half of all the code, and most visits never need it.
const StartPage = lazy(() => import("@/features/start/StartPage"));
const NewExplorationPage = lazy(() => import("@/features/explorations/start/NewExplorationPage"));

const NoSuchPage = () => <Empty icon={Compass} title="There is no such page" action={<BackToRuns />} />;

export function App() {
  const { operated, isAdmin } = useRights();
  useEffect(outlastOutages, []);
  const forOperators = (page: ReactNode) => (operated.length ? page : <NoPermission needs="operator" />);
  const forAdmins = (page: ReactNode) => (isAdmin ? page : <NoPermission needs="admin everywhere" />);
  return (
    <Loaded query={useSession(true)} rows={0}>
      {(session) =>
        session === null ? (
          <SignInPage />
        ) : (
          <Shell session={session}>
            <Suspense fallback={<Loading />}>
              <Switch>
                <Route path="/" component={RunsPage} />
                <Route path="/runs" component={RunsPage} />
                <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
                <Route path="/new">{forOperators(<StartPage />)}</Route>
                <Route path="/explorations" component={ExplorationsPage} />
                <Route path="/explorations/new">{forOperators(<NewExplorationPage />)}</Route>
                <Route path="/explorations/:id">{({ id }) => <ExplorationPage key={id} id={id} />}</Route>
                <Route path="/compare" component={ComparePage} />
                <Route path="/workflows" component={WorkflowsPage} />
                <Route path="/workflows/:namespace/:name">
                  {({ namespace, name }) => <WorkflowPage namespace={namespace} name={name} />}
                </Route>
                <Route path="/queues" component={QueuesPage} />
                <Route path="/users">{forAdmins(<UsersPage />)}</Route>
                <Route path="/tokens">{forAdmins(<TokensPage />)}</Route>
                <Route path="/audit">{forAdmins(<AuditPage />)}</Route>
                <Route component={NoSuchPage} />
              </Switch>
            </Suspense>
          </Shell>
        )
      }
    </Loaded>
  );
}
