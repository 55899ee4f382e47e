"""Files that outlast a job's pod, and that later steps mount."""
