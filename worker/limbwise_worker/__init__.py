"""Job records, file storage, the queue and the workers that run jobs."""
