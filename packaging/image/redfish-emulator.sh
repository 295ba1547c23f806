#!/bin/sh
# The image's default command, under the name and with the rules that it has in
# Metal3's sushy-tools image.
set -eu
config=${SUSHY_TOOLS_CONFIG:-/root/sushy/conf.py}

grep -qs '^SUSHY_EMULATOR_LISTEN_IP =' "$config" || set -- --interface :: "$@"
[ ! -f "$config" ] || set -- --config "$config" "$@"
exec "$(dirname "$0")/sushy-emulator" --debug "$@"
