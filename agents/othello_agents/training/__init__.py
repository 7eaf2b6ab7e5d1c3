"""What every learner shares: the run folder, the loop in rounds, schedules and weight files."""
