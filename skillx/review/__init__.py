"""Reviewing cards like code: doctor, dedupe and diff."""
