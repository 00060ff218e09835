sources += files('journald.c', 'peer.c', 'syslog.c', 'syslog_header.c')
