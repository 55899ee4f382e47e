import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import logo from "@/shared/ui/logo.svg";
import { Notice } from "@/shared/ui/Notice";
import { signIn } from "./session";
import "./SignInPage.css";

export function SignInPage() {
  const [token, setToken] = useState("");
  const request = useMutation({ mutationFn: signIn });
  const linkWasUsed = useUrlState().query.get("link") === "used";
  useTitle("Sign in");
  return (
    <main className="sign-in">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          request.mutate(token);
        }}
      >
        <img src={logo} alt="" width={32} height={32} />
        <h1>Sign in to pullcord</h1>
        {linkWasUsed && (
          <Notice tone="terminating" title="That link no longer works">
            A sign-in link works once. Use a token instead.
          </Notice>
        )}
        <label className="field">
          Token
          <input
            type="password"
            autoComplete="off"
            required
            value={token}
            onChange={({ target }) => setToken(target.value)}
          />
        </label>
        {request.error && <Notice tone="failed" role="alert" title={request.error.message} />}
        <button type="submit" className="button primary" disabled={request.isPending}>
          Sign in
        </button>
        <p className="muted">To get a token, run this on the server’s machine:</p>
        <pre>pullcord token create YOUR-NAME</pre>
      </form>
    </main>
  );
}
