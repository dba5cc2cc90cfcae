#!/bin/sh
# Starts Corral agent $slot, on a host without systemd.
cd / || exit
umask 077
exec env -i PATH=$path CORRAL_AGENT_HOME=$home \
    $program keep --user $daemon_user --harness-user $harness_user </dev/null >$folder/log 2>&1
