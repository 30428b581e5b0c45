"""The study file's tables, and the way from each format to the next. See doc/formats.rst."""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"LVBO")

# The statements that make each version from the one before. A new file runs them all, so it
# cannot differ from a migrated one.
_STEPS = {
    1: (
        "CREATE TABLE study (seed INTEGER NOT NULL, sample_shape TEXT NOT NULL)",
        """CREATE TABLE trials (
            id INTEGER PRIMARY KEY, state TEXT NOT NULL, value REAL, origin TEXT NOT NULL,
            candidate INTEGER, error TEXT, latent BLOB NOT NULL, sample BLOB NOT NULL,
            checksum INTEGER NOT NULL, owner TEXT NOT NULL)""",
        "CREATE TABLE corrections (trial INTEGER NOT NULL, old_value REAL)",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    2: (
        "ALTER TABLE study ADD COLUMN columns TEXT",
        "ALTER TABLE study ADD COLUMN objectives TEXT",
        "ALTER TABLE study ADD COLUMN limits TEXT",
        "ALTER TABLE trials ADD COLUMN deaths INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE trials ADD COLUMN outputs TEXT",
        "ALTER TABLE corrections ADD COLUMN old_outputs TEXT",
        "ALTER TABLE corrections ADD COLUMN old_sample BLOB",
        "CREATE TABLE choices (round INTEGER PRIMARY KEY, shown TEXT NOT NULL, chosen TEXT)",
    ),
}


def migration_from(version: int) -> list[str]:
    """The statements that bring a file up to date. An empty file has version 0."""
    later = range(version + 1, FORMAT_VERSION + 1)
    statements = [statement for step in later for statement in _STEPS[step]]
    return [*statements, f"PRAGMA user_version = {FORMAT_VERSION}"]
