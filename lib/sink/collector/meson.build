sources += files(
  'datagrams.c', 'frames.c', 'journal_entry.c', 'journald.c', 'lookup.c', 'peer.c', 'sender.c',
  'syslog.c', 'syslog_header.c',
)
