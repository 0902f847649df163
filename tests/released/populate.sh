# shellcheck shell=bash
# Puts rows of each kind into every table of state.db. `record` runs it in an empty home, with a release's isoctl.
set -euo pipefail
policies=/srv/policies

# A closed session with refusals for several reasons.
mkdir notes
touch notes/.env secret .agent/manifests/oncall.json
isoctl run -s writer -p $policies/example.json --read notes --deny '**/.env' --learn -- \
	sh -c 'cat ~/secret ~/secret ~/notes/.env ~/.agent/manifests/oncall.json; touch ~/notes/new; true'

# A pin with each action in its history, a promotion to undo and a staged version.
version() { printf '#!/bin/sh\n# version %s\nexec sleep 600\n' "$1"; }
digest() { version "$1" | sha256sum | cut -d' ' -f1; }
version 1 >launch
isoctl pin add agent launch --sha256 "$(digest 1)"
isoctl pin stage agent --sha256 "$(digest 2)"
version 2 >launch
isoctl pin promote agent
isoctl pin stage agent --sha256 "$(digest 3)"
isoctl pin rollback agent
isoctl pin stage agent --sha256 "$(digest 4)"

# Generations: updated and replaced, stopped, exited, committed by the caller, and pending.
echo '{"version": 1, "read": "~/notes"}' >notes.json
isoctl start daemon -p $policies/minimal.json --launcher agent --
isoctl update daemon -p notes.json
isoctl start daemon --unisolated -- sleep 600
isoctl stop daemon
isoctl start daemon -p notes.json -- sh -c 'sleep 1; exit 3'
timeout 20 sh -c 'while isoctl gen list daemon --json | grep -q "\"ended_at\": null"; do sleep 0.1; done'
nonce=$(isoctl gen begin pane --unisolated --live no --after 0 --json | sed -n 's/.*"nonce": "\([^"]*\)".*/\1/p')
isoctl gen commit pane --nonce "$nonce" --target pane-1
isoctl gen begin pending -p notes.json --launcher agent --live no --after 0

# Hand-offs: one collected, one waiting.
export GIT_{AUTHOR,COMMITTER}_NAME=User GIT_{AUTHOR,COMMITTER}_EMAIL=user@example.org
git init -q -b main app
mkdir app/src
echo old >app/src/main.c
git -C app add .
git -C app commit -qm Start
for job in published waiting; do
	git clone -q --bare --no-local app jobs/$job.git
	git -C jobs/$job.git branch agent/$job main
	isoctl run -s $job -p $policies/two-stage.json -- true
done
echo new >app/src/main.c
git -C app diff >out/published/change.patch
echo 'fix: renew it' >out/published/message
isoctl collect published

# A session that was never closed, as after a power cut.
view=$(isoctl open crashed -p notes.json)
mapfile -t servers < <(isoctl status crashed --json | sed -n 's/.*"\(keeper_\)\?pid": \([0-9]\+\).*/\2/p')
kill -STOP "${servers[@]}"
kill -KILL "${servers[@]}"
umount --lazy --no-canonicalize "$view"
