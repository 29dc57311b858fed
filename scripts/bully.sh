#!/bin/sh
# Drives `hustings demo` or the Compose cluster through its dashboard. See docs/lab.md.
set -eu

url=${DASHBOARD_URL:-http://127.0.0.1:${DASHBOARD_PORT:-3000}}
url=${url%/}

help() {
  cat <<END
Usage: scripts/bully.sh COMMAND

  status              Show every member
  crash-coordinator   Crash the leader
  crash N             Crash member N
  recover N           Bring member N back; or "all"
  elect N             Have member N start an election
  partition [N...]    Split these from the others; by default the leader and a minority
  heal                Mend every link
  textbook on|off     Switch to the textbook engine, or to the safe protocol; cuts stay
  writes              Show what the leaders have written, and what a fenced store refused
  scenario-cascade    Two leaders crash in turn; the first returns and takes the lead back
  scenario-split      The network splits, members crash and recover at once, and it heals
  scenario-student    Put a student's node through each step of Bully, and name its mistakes

Each waits for the outcome. Exit status: 0 right, 1 wrong or no cluster, 2 wrong usage.
DASHBOARD_URL is where the dashboard is; now $url
END
}

fail() {
  printf 'error: %s\n' "$2" >&2
  exit "$1"
}

# The dashboard's last line begins with "ok" or "failed"; after it, curl adds the HTTP status.
judge() {
  held=
  while IFS= read -r line; do
    case $line in
      '') ;;
      'http 000') fail 1 "no dashboard answers at $url; start 'hustings demo' or 'docker compose up -d --build'" ;;
      'http 400') fail 2 "$held" ;;
      'http 200')
        case $held in
          ok:*) printf '%s\n' "$held" && exit 0 ;;
          failed:*) fail 1 "${held#failed: }" ;;
          *) fail 1 "the answer from $url ended with no result" ;;
        esac
        ;;
      'http 40'[39]) fail 1 "$held" ;;
      'http '???) fail 1 "what answers at $url is not a hustings dashboard" ;;
      ok:* | failed:*) held=$line ;;
      *' s  '* | member\ \ * | [0-9]* | cut:*) printf '%s\n' "$line" ;;
      *) held=$line ;;
    esac
  done
  fail 1 "curl gave no answer; is it installed?"
}

ask() {
  curl --disable --silent --no-buffer --noproxy '*' --connect-timeout 5 --speed-time 30 \
    --write-out '\nhttp %{http_code}\n' --request "$1" "$url/api/$2" | judge
}

member() {
  case $1 in
    all) ;;
    '' | *[!0-9]*) fail 2 "there is no member '$1'; give its number" ;;
  esac
}

command=${1:-}
[ $# -eq 0 ] || shift
case $command:$# in
  status:0) ask GET status ;;
  crash-coordinator:0) ask POST 'crash/leader?wait=true' ;;
  crash:1 | recover:1 | elect:1) member "$1" && ask POST "$command/$1?wait=true" ;;
  partition:0 | heal:0) ask POST "$command?wait=true" ;;
  partition:*)
    set -f
    side=
    IFS=', '
    # shellcheck disable=SC2048 # Members may be parted by commas as well as by spaces.
    for id in $*; do member "$id" && side=$side,$id; done
    ask POST "partition?wait=true&side=$side"
    ;;
  textbook:*)
    case $* in
      on) ask POST 'settings?textbook=true&wait=true' ;;
      off) ask POST 'settings?textbook=false&wait=true' ;;
      *) fail 2 "textbook takes on or off" ;;
    esac
    ;;
  writes:0) ask GET store ;;
  scenario-cascade:0 | scenario-split:0 | scenario-student:0)
    ask POST "scenario/${command#scenario-}"
    ;;
  help:* | -h:* | --help:*) help ;;
  :0) help >&2 && exit 2 ;;
  crash:* | recover:* | elect:*) fail 2 "$command takes one member's number" ;;
  status:* | crash-coordinator:* | heal:* | writes:* | scenario-cascade:* | scenario-split:* | scenario-student:*)
    fail 2 "$command takes no argument"
    ;;
  *) fail 2 "there is no command '$command'; 'scripts/bully.sh help' lists them" ;;
esac
