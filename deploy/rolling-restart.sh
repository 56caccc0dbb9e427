#!/bin/sh
# Restarts Pinot's servers one at a time, each as soon as that is safe.
#
#   rolling-restart.sh 'ssh "$1" sudo systemctl restart pinot-server' pinot-0 pinot-1
#
# The first argument is a shell command. It gets each server as $1.
# CAN_RESTART_FLAGS has any flags for pinot-remediator, such as --remediator.url=URL.
set -euf

if [ $# -lt 2 ]; then
	echo "usage: $0 COMMAND SERVER..." >&2
	exit 1
fi
restart=$1
shift

ask() {
	# shellcheck disable=SC2086 # it may hold several flags
	pinot-remediator can-restart ${CAN_RESTART_FLAGS:-} "$@"
}

fail() {
	echo "$1" >&2
	exit 1
}

# A restart gives a server a new session.
session_in() {
	printf '%s\n' "$1" | sed -n 's/.*"session": *"\([^"]*\)".*/\1/p'
}

# A mistyped name, or a server whose return could not be seen, should stop the script before any server has gone.
for server; do
	answer=$(ask --caught-up "$server") || [ $? -eq 2 ] || fail "${answer:+$answer
}No server has been restarted."
done

for server; do
	before=$(ask --wait --output=json "$server")
	echo "Restarting $server."
	sh -c "$restart" restart "$server" || fail "The command has failed for $server, and no later server has been restarted."
	while :; do
		after=$(ask --wait --caught-up --output=json "$server")
		[ "$(session_in "$after")" = "$(session_in "$before")" ] || break
		echo "Waiting: $server still has its old process."
		sleep 2
	done
	echo "$server is back."
done
echo "Every server has been restarted."
