"""Running a worker on its schedule triggers, through cron or systemd. AMOS itself keeps no clock."""
