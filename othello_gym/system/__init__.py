"""Support code: file storage, logging, machine limits and start-up."""
