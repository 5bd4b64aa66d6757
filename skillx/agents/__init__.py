"""Agents use the library, and feed it, through hooks and an MCP server."""
