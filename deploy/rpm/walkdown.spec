# tools/package has filled the build root, so there is nothing to build or to install.
%global _binary_payload w4.gzdio
%global _build_id_links none

Name: walkdown
Version: %{version}
Release: 1
Summary: Says why a GPU job died, hung or slowed down
License: Apache-2.0, and the licences in /usr/share/doc/walkdown/libraries
AutoReqProv: no
Requires: glibc >= 2.28
Recommends: ca-certificates, tzdata

%description
It joins job, rank, GPU, NVLink, NIC, switch port, optic, storage, host and
clock, and names the part at fault with its evidence. It works from files, from
Prometheus, or from its own agent and server.

# Nothing is enabled here. An upgrade restarts what was running.
%post
if command -v systemd-sysusers >/dev/null; then systemd-sysusers /usr/lib/sysusers.d/walkdown.conf; fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart walkdown-server.service walkdown-agent.service || true
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl disable --now walkdown-agent.service walkdown-server.service || true
fi

%postun
if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi

%files
%dir /etc/walkdown
%config(noreplace) /etc/walkdown/*.yml
/usr/bin/walkdown
/usr/lib/walkdown
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/share/walkdown
/usr/share/doc/walkdown
/usr/share/man/man1/*
/usr/share/bash-completion/completions/*
/usr/share/zsh/site-functions/*
/usr/share/fish/vendor_completions.d/*
