#!/bin/sh
# The bootstrap contract runs this once, and consensus waits for it. So it only moves what is this
# node's alone out of the state that a cluster replicates.
set -e
export PATH=/usr/local/bin:/usr/bin:/bin
[ "$(uname -m)" = x86_64 ]
for tool in node setsid flock tar bzip2; do command -v $tool; done
site=${PWD%/contract_fs/*}/corral
umask 077
mkdir -p "$site/inbox" "$site/outbox"
cp -R site/. "$site"
rm -r site
