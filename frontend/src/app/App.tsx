import { Compass } from "lucide-react";
import { Suspense } from "react";
import { Link, Route, Switch } from "wouter";
import { RunPage } from "@/features/run/RunPage";
import { RunsPage } from "@/features/runs/RunsPage";
import { SignInPage } from "@/features/session/SignInPage";
import { useSession } from "@/features/session/session";
import { Empty, Loaded, Loading } from "@/shared/ui/states";
import { Shell } from "./Shell";

function NoSuchPage() {
  const action = (
    <Link className="button" href="/">
      Show the runs
    </Link>
  );
  return <Empty icon={Compass} title="There is no such page" action={action} />;
}

export function App() {
  return (
    <Loaded query={useSession()} rows={0}>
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
                <Route component={NoSuchPage} />
              </Switch>
            </Suspense>
          </Shell>
        )
      }
    </Loaded>
  );
}
