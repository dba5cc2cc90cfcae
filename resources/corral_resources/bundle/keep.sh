# Keeps the daemon running, also while a halted cluster starts no rounds.
# The fence goes round all of /contract: the node's key and the contract's code are there too.
echo $$ >keeper.pid
while :; do
    mv -f daemon.log daemon.log.1
    sh -c 'echo $$ >daemon.pid; exec "$@"' daemon \
        "$PWD/programs/agents/own/daemon/bin/corral-agent" run --listen "$1" \
        --same-user --fence .. \
        >daemon.log 2>&1
    rm -f daemon.pid
    sleep 1
done
