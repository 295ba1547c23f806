#!/bin/sh
# The image's default command, under the name that it has in Metal3's
# sushy-tools image.
set -eu

# metal3-dev-env gives VirtualBMC's container no command either, only its directory.
if [ -d "${HOME:-/root}/.vbmc" ] && [ ! -e /root/sushy ] && [ -z "${SUSHY_TOOLS_CONFIG:-}${SUSHY_EMULATOR_CONFIG:-}$*" ]; then
	exec "$(dirname "$0")/vbmcd" --foreground
fi

# The image has no /root/sushy, so if it is there it was mounted. A file that
# was meant to be read is passed on even if it is missing: the start then fails,
# where it would have served without authentication.
default=/root/sushy/conf.py
if [ -n "${SUSHY_TOOLS_CONFIG:-}" ]; then
	set -- --config "$SUSHY_TOOLS_CONFIG" "$@"
elif [ -e $default ] || { [ -e /root/sushy ] && [ -z "${SUSHY_EMULATOR_CONFIG:-}" ]; }; then
	set -- --config $default "$@"
fi
export VINO_BMC_DEFAULT_LISTEN_IP="${VINO_BMC_DEFAULT_LISTEN_IP:-::}"
exec "$(dirname "$0")/sushy-emulator" --debug "$@"
