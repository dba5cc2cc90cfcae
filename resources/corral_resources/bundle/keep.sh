# Keeps the daemon running, also while a halted cluster starts no rounds.
echo $$ >keeper.pid
while :; do
    mv -f daemon.log daemon.log.1
    sh -c 'echo $$ >daemon.pid; exec "$@"' daemon \
        "$PWD/programs/agents/own/daemon/bin/corral-agent" run --same-user --listen "$1" \
        >daemon.log 2>&1
    rm -f daemon.pid
    sleep 1
done
