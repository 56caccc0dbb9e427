#!/bin/sh
# Restarts Pinot's servers one at a time, each as soon as that is safe.
#
#   rolling-restart.sh 'ssh "$1" sudo systemctl restart pinot-server' pinot-0 pinot-1
#
# The first argument is a shell command. It gets each server as $1, and must not return before the old process has stopped.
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

# A mistyped name should stop the script before any server has gone.
for server; do
	ask --caught-up "$server" >/dev/null || [ $? -gt 1 ]
done

for server; do
	ask --wait "$server"
	echo "Restarting $server."
	sh -c "$restart" restart "$server"
	ask --wait --caught-up "$server"
done
echo "Every server has been restarted."
