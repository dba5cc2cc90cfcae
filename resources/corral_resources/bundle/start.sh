# HotPocket runs this after every ledger and for every read, in the replicated state folder.
export PATH=/usr/local/bin:/usr/bin:/bin
site=${PWD%/contract_fs/*}/corral
python=$site/programs/agents/own/current/bin/python
[ -x "$python" ] && exec "$python" -I contract.py "$site"
# A round may not wait for downloads, and nothing may stay in the state folder's mount.
cd "$site" || exit
setsid -f flock -n setup.lock node setup.js install </dev/null >/dev/null 2>&1
exec node setup.js answer
