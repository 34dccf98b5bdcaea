"""Roles and their prompts, from question to token ids."""
