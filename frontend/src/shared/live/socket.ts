import ReconnectingWebSocket from "partysocket/ws";
import { create } from "zustand";
import { refreshSession } from "@/shared/api/queryClient";
import { now } from "@/shared/time/clock";

interface Connection {
  /** When the page's socket was lost; null while it is up. */
  lostAt: number | null;
  /** When the server last answered a poll in the socket's place. */
  polledAt: number | null;
}

export const useConnection = create<Connection>(() => ({ lostAt: null, polledAt: null }));

interface Subscription<Frame> {
  /** Asked anew for each connection. */
  path: () => string;
  onFrame: (frame: Frame) => void;
  onOpen?: () => void;
  /** Fetches over HTTP what the socket would bring. */
  poll: () => Promise<unknown>;
}

const ROLES_MAY_HAVE_CHANGED = 1013;
const POLL_WHILE_DOWN_MS = 2_000;
// A socket can die without closing, and then only a poll shows that there is news.
const POLL_WHILE_UP_MS = 30_000;

/** Keeps a socket open, and polls while it is not. Gives the function that ends both. */
export function subscribe<Frame>({ path, onFrame, onOpen, poll }: Subscription<Frame>): () => void {
  const socket = new ReconnectingWebSocket(() => location.origin.replace(/^http/, "ws") + path(), [], {
    minReconnectionDelay: 500,
    maxReconnectionDelay: 5_000,
  });
  let ended = false;
  let timer = setTimeout(pollNow, POLL_WHILE_UP_MS);

  async function pollNow() {
    const answered = await poll().then(
      () => true,
      () => false,
    );
    if (ended) return;
    if (answered) useConnection.setState({ polledAt: now() });
    clearTimeout(timer);
    timer = setTimeout(pollNow, socket.readyState === socket.OPEN ? POLL_WHILE_UP_MS : POLL_WHILE_DOWN_MS);
  }

  socket.onmessage = ({ data }) => onFrame(JSON.parse(data));
  socket.onopen = () => {
    useConnection.setState({ lostAt: null });
    onOpen?.();
  };
  socket.onclose = ({ code }) => {
    if (code === ROLES_MAY_HAVE_CHANGED) refreshSession();
    if (ended || useConnection.getState().lostAt !== null) return;
    useConnection.setState({ lostAt: now() });
    void pollNow();
  };

  return () => {
    ended = true;
    clearTimeout(timer);
    socket.onmessage = null;
    socket.onopen = null;
    socket.close();
    useConnection.setState({ lostAt: null, polledAt: null });
  };
}
