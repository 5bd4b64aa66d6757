"""Runnable skills."""
