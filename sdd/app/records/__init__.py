"""Finds, signs and archives the records of a repository's runs."""
