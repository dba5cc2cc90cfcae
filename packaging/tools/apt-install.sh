#!/bin/sh
# Usage, as root: apt-install.sh "SERVICE..." PACKAGE...
# Debian starts a server as it installs it, on every interface and at every boot. The tests start
# their own on loopback, so the named services are never started, and are left disabled.
set -eu
services=$1
shift
policy=/usr/sbin/policy-rc.d

finish() {
    for service in $services; do
        if [ -x "/etc/init.d/$service" ]; then update-rc.d "$service" disable; fi
        case $service in *.*) unit=$service ;; *) unit=$service.service ;; esac
        rm -f /etc/systemd/system/*.wants/"$unit" /etc/systemd/system/*.requires/"$unit"
    done
    rm -f "$policy"
    if [ -e "$policy.before-corral" ]; then mv "$policy.before-corral" "$policy"; fi
}

# One dead third-party source fails the update, yet need not stop the install.
apt-get update -qq || true

if [ -n "$services" ]; then
    if [ -e "$policy" ] && [ ! -e "$policy.before-corral" ]; then
        mv "$policy" "$policy.before-corral"
    fi
    trap finish EXIT
    trap 'exit 130' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
fi

DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=120 -o Dpkg::Use-Pty=0 "$@" >/dev/null
