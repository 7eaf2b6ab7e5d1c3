"""Games as transcripts and as pictures."""
