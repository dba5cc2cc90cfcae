# Looks at a host as the login user, and changes nothing. $1 may name a Python.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
echo "corral: system $(uname -s)"

if [ "$(id -u)" = 0 ]; then
    echo "corral: root already"
elif ! command -v sudo >/dev/null; then
    echo "corral: root never"
elif sudo -k -n true </dev/null >/dev/null 2>&1; then
    echo "corral: root sudo"
else
    echo "corral: root password"
fi

# Unless one is named, only the system's own: root is going to run it.
if [ -z "$1" ]; then
    set -- /usr/bin/python3 /usr/bin/python3.1[1-9] /usr/local/bin/python3 /usr/local/bin/python3.1[1-9]
fi
for python do
    if "$python" -I -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' \
        </dev/null >/dev/null 2>&1; then
        echo "corral: python $python"
        break
    fi
done
