#!/bin/sh
# walkdown as one file: this script, and then the tarball. The first run unpacks it, and later runs start that copy.

# Root must not run what another user can replace, and sudo may keep that user's HOME.
case $(id -u) in
0) walkdown_copy=/var/cache/walkdown/@BUILD@ ;;
*) walkdown_copy=${XDG_CACHE_HOME:-${HOME:-}/.cache}/walkdown/@BUILD@ ;;
esac

# Many ranks may start at once on one home folder. Each unpacks its own copy, and the first to finish is kept.
[ -e "$walkdown_copy/bin/walkdown" ] || (
  umask 022
  mkdir -p "${walkdown_copy%/*}" && unfinished=$(mktemp -d "$walkdown_copy.XXXXXX") || exit
  trap 'rm -rf "$unfinished"' EXIT
  trap 'exit 1' HUP INT TERM
  tail -n +@LINE@ "$0" | tar -xz --no-same-owner -C "$unfinished" && mv -T "$unfinished"/* "$walkdown_copy" 2>/dev/null
)
[ -x "$walkdown_copy/bin/walkdown" ] && exec "$walkdown_copy/bin/walkdown" "$@"
echo "walkdown: cannot unpack and run in $walkdown_copy. Users other than root can set XDG_CACHE_HOME to another folder." >&2
exit 2
