"""What a server does unasked: schedules, webhooks and retention."""
