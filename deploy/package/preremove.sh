#!/bin/sh
set -e

# dpkg says "remove" and rpm 0. Anything else is an upgrade.
case "$1" in remove | 0) ;; *) exit 0 ;; esac

if [ -d /run/systemd/system ]; then
	# The nodes go first, while the supervisor can still hand them over.
	systemctl stop 'picket-node@*.service' || true
	systemctl stop picket-supervisor.service || true
fi
