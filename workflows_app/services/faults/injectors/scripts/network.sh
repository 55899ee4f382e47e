# A device has one tree of queues, so the faults of a pod list theirs in the memory that its containers
# share, and whichever starts or ends builds the tree again from that list.
shared=/dev/shm/pullcord-faults
# By path, or busybox would run its own.
tc=$(which tc)
iptables -w -S >/dev/null 2>&1 || backend=-legacy
if [ -n "$DELAY" ]; then table=mangle; else table=filter; fi
firewalls=iptables$backend
# Scope 00 is a global address.
[ -z "$(awk '$4 == "00"' /proc/net/if_inet6 2>/dev/null)" ] || firewalls="$firewalls ip6tables$backend"

lock() {
  tries=100
  # A holder that was killed never lets go.
  until [ -n "$locked" ] || mkdir $shared.lock 2>/dev/null || [ $((tries -= 1)) = 0 ]; do sleep 0.1; done
  locked=yes
}
unlock() { rmdir $shared.lock 2>/dev/null; locked=; }

resolve() {
  for peer; do
    case $peer in
      any | */*) echo "$peer" ;;
      *) getent ahosts "$peer" | awk '{ print $1 ($1 ~ /:/ ? "/128" : "/32") } END { exit !NR }' ||
        { echo "the pod cannot resolve $peer" >&2; return 1; } ;;
    esac
  done
}

# Gives the traffic with these peers to $verdict. $place and $only are for the rule that leads there.
catch() {
  hook=$1 device_flag=$2 peer_flag=$3 chain=pc-${1%ROUTING}-$FAULT_ID
  shift 3
  [ $# -gt 0 ] || return 0
  for firewall in $firewalls; do
    rules="$firewall -w -t $table"
    $rules -N "$chain" || return
    # A delay may send a packet anew, which has had its chance to be lost.
    [ -z "$PROBABILITY" ] || [ $hook != OUTPUT ] || $rules -A "$chain" -m mark ! --mark 0/0xff000000 -j RETURN 2>/dev/null
    for peer; do
      case $firewall:$peer in
        *:any) match= ;;
        ip6*:*:*) match="$peer_flag $peer" ;;
        ip6* | *:*:*) continue ;;
        *) match="$peer_flag $peer" ;;
      esac
      $rules -A "$chain" $match $verdict || return
    done
    if [ -n "$DEVICE" ]; then on="$device_flag $DEVICE"; else on="! $device_flag lo"; fi
    $rules $place "$hook" $on $only -j "$chain" || return
  done
}

stop_catching() {
  for firewall in $firewalls; do
    firewall="$firewall -w -t $table"
    # A firewall that cannot be listed took no rules either.
    rules=$($firewall -S 2>/dev/null) || continue
    echo "$rules" | sed -n "s/^-A \(.* -j pc-[A-Z]*-$FAULT_ID\)\$/\1/p" |
      while read -r rule; do $firewall -D $rule || exit; done || return
    for chain in $(echo "$rules" | sed -n "s/^-N \(pc-[A-Z]*-$FAULT_ID\)\$/\1/p"); do
      $firewall -F "$chain" && $firewall -X "$chain" || return
    done
  done
}

need_firewall() {
  command -v "iptables$backend" >/dev/null ||
    fail "iptables cannot use nf_tables here, and the image has no iptables-legacy: build deploy/fault-image, and set PULLCORD_FAULT_IMAGE"
}

drop() {
  need_firewall
  place=-I only= verdict="${PROBABILITY:+-m statistic --mode random --probability $PROBABILITY} -j DROP"
  [ -z "$REFUSE" ] || verdict="-p tcp -j REJECT --reject-with tcp-reset"
  catch OUTPUT -o -d $outgoing && catch INPUT -i -s $incoming || fail "iptables refused the rules."
}

# Each delay in a pod has a queue, and one of the top eight bits of a packet's mark. See network.py.
delay() {
  need_firewall
  remedy=${outgoing:+; or load sch_netem on the node}
  command -v python3 >/dev/null ||
    fail "this delay needs python3, which the image lacks: build it again from deploy/fault-image, or unset PULLCORD_FAULT_IMAGE$remedy"
  slot=0 taken=$(iptables$backend -w -t mangle -S; cat /proc/net/netfilter/nfnetlink_queue 2>/dev/null)
  while echo "$taken" | grep -q -e "-num 3174$slot " -e "^ *3174$slot "; do slot=$((slot + 1)); done
  [ $slot -lt 8 ] || fail "the pod already has eight delays without netem"
  mark=$((1 << (24 + slot))) way=resend
  # Sent anew, a packet whose destination was rewritten would no longer belong to its connection.
  if iptables$backend -w -t nat -S 2>/dev/null | grep -q -e "-j DNAT"; then way=keep; fi
  mkfifo /tmp/ready
  python3 -I -S -c "$PROGRAM" 3174$slot $mark $way $DELAY >/tmp/ready &
  holder=$!
  refused="the node's kernel refused NFQUEUE: load nfnetlink_queue and xt_NFQUEUE$remedy"
  [ -n "$(head -n1 /tmp/ready)" ] || fail "$refused"
  # Last, since a packet that finds no program skips the rules that follow.
  place=-A only="-m mark --mark 0/$mark" verdict="-j NFQUEUE --queue-num 3174$slot --queue-bypass"
  catch POSTROUTING -o -d $outgoing && catch INPUT -i -s $incoming || fail "$refused"
}

# Told to end, the program lets go of what it holds.
stop_delaying() { [ -z "$holder" ] || { kill $holder 2>/dev/null; wait $holder; } || :; }

# Faults on all traffic are chained at the root. Below them, each set of faults that share a peer has a class.
tree() {
  cat $shared/* 2>/dev/null | awk -F'|' -v dev="$1" '
    function add(qdisc, fault) {
      handle = sprintf("%x", 31744 + ++count)
      print "#", handle ":", fault
      print "qdisc add dev", dev, parent, "handle", handle ":", qdisc
      parent = "parent " handle ":1"
    }
    BEGIN { parent = "root" }
    $1 == dev && $3 == "any" { add($2, $4) }
    $1 == dev && $3 != "any" {
      qdiscs[NR] = $2
      ids[NR] = $4
      for (i = split($3, peers, " "); i; i--) faults[peers[i]] = faults[peers[i]] " " NR
    }
    END {
      for (peer in faults) {
        if (top == "") { add("htb direct_qlen 1000", ""); top = handle ":" }
        set = faults[peer]
        if (!(set in class)) {
          class[set] = top sprintf("%x", ++classes)
          print "class add dev", dev, "parent", top, "classid", class[set],
            "htb rate 30gbit burst 1mb cburst 1mb quantum 60000"
          parent = "parent " class[set]
          for (i = split(set, members, " "); i; i--) add(qdiscs[members[i]], ids[members[i]])
        }
        split(peer, parts, "/")
        kind = peer ~ /:/ ? "ipv6 prio " (400 - parts[2]) " u32 match ip6" : "ip prio " (200 - parts[2]) " u32 match ip"
        print "filter add dev", dev, "parent", top, "protocol", kind, "dst", peer, "flowid", class[set]
      }
    }'
}

# For each queue of a device: its fault, and how many packets it has sent, dropped and held back.
tally() {
  $tc -s qdisc show dev "$1" | cat "$shared/.tree-$1" - 2>/dev/null | awk '
    $1 == "#" { owner[$2] = $3 }
    $1 == "qdisc" { fault = owner[$3] }
    $1 == "Sent" && fault != "" { print fault, $4, $7, $9 }' | tr -d ,
}

rebuild() {
  grep -q "^ *$1:" /proc/net/dev || return 9
  case $($tc qdisc show dev "$1" root) in
    *" 7c01: "*)
      counts=$(tally "$1")
      $tc qdisc del dev "$1" root || return
      [ -z "$counts" ] || echo "$counts" >>$shared/.counts ;;
    "" | *" 0: "*) ;;
    *) return 9 ;;
  esac
  tree "$1" | tee "$shared/.tree-$1" 2>/dev/null | $tc -batch -
}

# A pod may have several, as on EKS with IPv6, where the IPv4 default route leads only out of the cluster.
devices_to() {
  for peer; do
    case $peer in
      *:*/128 | *.*/32) ip route get "${peer%/*}" 2>/dev/null | sed -n 's/.* dev \([^ ]*\).*/\1/p' ;;
      # Each part of a range may have its own way.
      *) ip -o link | awk -F'[:@] ?' '/[<,]UP[,>]/ && $2 != "lo" { print $2 }' ;;
    esac
  done | sort -u
}

all_devices() { sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev; }

# If it fails, $obstacle says why.
shape() {
  [ $# -gt 0 ] || return 0
  devices=${DEVICE:-$(devices_to "$@")}
  [ -n "$devices" ] || fail "the pod has no route to $*"
  for device in $devices; do
    # The pod may be among its own peers.
    [ "$device$DEVICE" != lo ] || continue
    obstacle="the pod's /dev/shm is not writable"
    mkdir -p $shared && echo "$device|$QDISC|$*|$FAULT_ID" >>"$shared/$FAULT_ID" || return
    complaint=$(rebuild "$device" 2>&1) && continue
    case $?:$complaint in
      9:*) obstacle="$device already has a queueing discipline that is not pullcord's" ;;
      *"qdisc kind is unknown"*) obstacle="the node's kernel lacks a queueing discipline that this needs: load sch_${QDISC%% *}" ;;
      *) obstacle="tc refused '$QDISC': $complaint" ;;
    esac
    return 1
  done
}

stop_shaping() {
  rm -f "$shared/$FAULT_ID"
  stuck=0
  # The routes may have changed since, so it goes through all devices.
  for device in $(all_devices); do
    rebuild "$device"
    # Someone else's tree holds nothing of ours.
    case $? in 0 | 9) ;; *) stuck=1 ;; esac
  done
  [ -n "$(ls $shared 2>/dev/null)" ] || rm -rf $shared
  return $stuck
}

inject() {
  [ -z "$DEVICE" ] || grep -q "^ *$DEVICE:" /proc/net/dev || fail "the pod has no device $DEVICE"
  outgoing=$(resolve $OUTGOING) && incoming=$(resolve $INCOMING) || exit 3
  outgoing=$(echo "$outgoing" | sort -u) incoming=$(echo "$incoming" | sort -u)
  lock
  if [ -z "$QDISC" ]; then
    drop
  elif shape $outgoing; then
    outgoing=
  else
    [ -n "$DELAY" ] && stop_shaping || fail $obstacle
  fi
  # What is left is beyond netem: all that comes in, and without netem also what goes out.
  [ -z "$DELAY" ] || [ -z "$outgoing$incoming" ] || delay
  unlock
}

hold() {
  while [ -z "$holder" ] || kill -0 $holder 2>/dev/null; do wait $holder; done
  fail "the program that delays packets has exited."
}

# netem does not count the packets that it duplicates or corrupts, only those that pass through it.
measure() {
  if [ -n "$QDISC" ]; then
    {
      cat $shared/.counts
      sed "s/.*/$FAULT_ID &/" /tmp/delayed
      for device in $(all_devices); do tally "$device"; done
    } | awk -v fault="$FAULT_ID" -v qdisc="$QDISC" '
      $1 == fault { sent += $2; dropped += $3; held += $4 }
      END {
        if (qdisc ~ /^tbf/) printf "timesThrottled %.0f\n", held
        else if (qdisc ~ /delay/) printf "packetsDelayed %.0f\n", sent
        else if (qdisc ~ /duplicate|corrupt|rate/) printf "packetsShaped %.0f\n", sent
        if (dropped || qdisc ~ /loss/) printf "packetsDropped %.0f\n", dropped
      }'
  else
    for firewall in $firewalls; do $firewall -w -nvxL; done | awk -v own="^pc-[A-Z]*-$FAULT_ID\$" -v refuse="$REFUSE" '
      $1 == "Chain" { chain = $2 }
      chain ~ own && ($3 == "DROP" || $3 == "REJECT") { count += $1 }
      END { printf "%s %.0f\n", refuse ? "connectionsRefused" : "packetsDropped", count }'
  fi
}

undo() {
  [ -e /tmp/armed ] || [ -n "$UNDO_ONLY" ] || return 0
  lock
  undone=0
  [ -z "$QDISC" ] || stop_shaping || undone=1
  [ -n "$QDISC" ] && [ -z "$DELAY" ] || stop_catching || undone=1
  stop_delaying
  unlock
  return $undone
}
