inject() {
  command -v python3 >/dev/null && command -v ss >/dev/null || fail "observing needs python3 and ss, which the image lacks"
  python3 -I -S -c "$PROGRAM" /tmp/calls >&2 &
  observer=$!
  until [ -e /tmp/calls ]; do
    kill -0 $observer 2>/dev/null || fail "the sockets could not be read."
    sleep 0.1
  done
}

hold() {
  while kill -0 $observer 2>/dev/null; do wait $observer; done
  fail "the observer has exited."
}

measure() { cat /tmp/calls; }

undo() { :; }
