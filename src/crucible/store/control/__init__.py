"""The control store: resources, the audit log and undelivered webhooks, in SQL."""
