import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { useAction } from "@/shared/api/useAction";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { Field } from "@/shared/ui/Field";
import logo from "@/shared/ui/logo.svg";
import { Notice } from "@/shared/ui/Notice";
import { pageAskedFor, signIn } from "./session";
import "./SignInPage.css";

const SEE_AUDIT = "An admin finds the cause in the audit log.";
const OIDC_FAILURES = new Map([
  ["denied", "The provider refused the sign-in."],
  ["roleless", "None of your groups has a role in pullcord. An admin can give one of them a role."],
  ["disabled", "Your user is disabled. An admin can enable it."],
  ["taken", "Another user already has your name here. An admin can delete that user."],
  ["stale", "This sign-in was already used, took too long, or began in another browser. Sign in again."],
  ["client", `The provider does not accept pullcord’s client id, its secret or its flow. ${SEE_AUDIT}`],
  ["request", `The provider refused pullcord’s request. ${SEE_AUDIT}`],
  ["unreachable", `pullcord’s server could not reach the provider. ${SEE_AUDIT}`],
  ["untrusted", `pullcord’s server could not verify the provider’s TLS certificate. ${SEE_AUDIT}`],
  ["unavailable", "The provider reported a fault of its own. Try again later."],
  ["failed", `The provider’s reply could not be used. ${SEE_AUDIT}`],
]);

export function SignInPage() {
  const { query } = useUrlState();
  const linkWasUsed = query.get("link") === "used";
  const oidcFailure = OIDC_FAILURES.get(query.get("oidc") ?? "");
  const [byToken, setByToken] = useState(linkWasUsed);
  const [token, setToken] = useState("");
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const options = useQuery({
    queryKey: ["sign-in options"],
    queryFn: () => bodyOf(api.GET("/api/v1/login")),
  });
  const request = useAction({ mutationFn: signIn });
  useTitle("Sign in");
  return (
    <main className="sign-in">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          request.mutate(byToken ? { token } : { name, password });
        }}
      >
        <img src={logo} alt="" width={32} height={32} />
        <h1>Sign in to pullcord</h1>
        {linkWasUsed && (
          <Notice tone="terminating" title="That link no longer works">
            A sign-in link works once. Use a token instead.
          </Notice>
        )}
        {oidcFailure && (
          <Notice tone="failed" role="alert" title="Single sign-on did not work">
            {oidcFailure}
          </Notice>
        )}
        {options.data?.oidc && (
          <>
            <a className="button" href={`/signin/oidc?${new URLSearchParams({ next: pageAskedFor() })}`}>
              Sign in with single sign-on
            </a>
            <p className="divider muted">or</p>
          </>
        )}
        {byToken ? (
          <Field
            label="Token"
            type="password"
            autoComplete="off"
            required
            value={token}
            onChange={setToken}
          />
        ) : (
          <>
            <Field
              label="Name"
              autoComplete="username"
              autoCapitalize="none"
              required
              value={name}
              onChange={setName}
            />
            <Field
              label="Password"
              type="password"
              autoComplete="current-password"
              required
              value={password}
              onChange={setPassword}
            />
          </>
        )}
        {request.error && <Notice tone="failed" role="alert" title={request.error.message} />}
        <button type="submit" className="button primary" disabled={request.isPending}>
          Sign in
        </button>
        <button
          type="button"
          className="button quiet"
          onClick={() => {
            setByToken(!byToken);
            request.reset();
          }}
        >
          Use a {byToken ? "password" : "token"}
        </button>
        {byToken && (
          <>
            <p className="muted">To get a token, run this on the server’s machine:</p>
            <pre>pullcord token create YOUR-NAME</pre>
          </>
        )}
      </form>
    </main>
  );
}
