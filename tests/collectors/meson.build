suite_sources += files('partners.c', 'syslog.c')
