"""The project file's identity, version, tables and migrations."""

APPLICATION_ID = int.from_bytes(b"FSHT")
SUFFIX = ".fewshot"
OLDEST_SQLITE = (3, 37)  # the first with STRICT tables

# Entry n holds the statements that take a file from format n to n + 1. A released entry never changes.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # Values are JSON.
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT",
        """CREATE TABLE classes (
            id INTEGER PRIMARY KEY,  -- also their order
            name TEXT NOT NULL UNIQUE,
            colour TEXT NOT NULL
        ) STRICT""",
        # Only images that something refers to. Everything else goes by id, and so follows a renamed file.
        """CREATE TABLE images (
            id INTEGER PRIMARY KEY,
            path BLOB NOT NULL,  -- bytes, since a file name need not be valid UTF-8
            digest BLOB,  -- of the content last seen there
            revision INTEGER NOT NULL  -- counts changes of that content
        ) STRICT""",
        """CREATE TABLE copies (
            image INTEGER PRIMARY KEY REFERENCES images DEFERRABLE INITIALLY DEFERRED,
            digest BLOB NOT NULL,
            data BLOB NOT NULL
        ) STRICT""",
        """CREATE TABLE labels (
            image INTEGER NOT NULL REFERENCES images DEFERRABLE INITIALLY DEFERRED,
            class_id INTEGER NOT NULL REFERENCES classes DEFERRABLE INITIALLY DEFERRED,
            status TEXT NOT NULL,
            revision INTEGER NOT NULL,  -- the image's, when it was labelled
            serial INTEGER NOT NULL,  -- higher for later labels
            PRIMARY KEY (image, class_id)
        ) STRICT""",
        "CREATE INDEX labels_by_class ON labels (class_id)",
        """CREATE TABLE unreadable (
            path BLOB PRIMARY KEY,
            mtime INTEGER NOT NULL,
            reason TEXT NOT NULL
        ) STRICT""",
        # Safetensors. The `adapters` setting names the row in use.
        "CREATE TABLE adapters (id INTEGER PRIMARY KEY, weights BLOB NOT NULL) STRICT",
        # Outside the undo history, because undo must not refund the error budget.
        """CREATE TABLE audits (
            id INTEGER PRIMARY KEY,
            target REAL NOT NULL,
            label TEXT,
            min_confidence REAL NOT NULL,
            size INTEGER NOT NULL,
            attempt INTEGER NOT NULL,
            right_count INTEGER NOT NULL,
            wrong_count INTEGER NOT NULL,
            outcome TEXT NOT NULL,
            classes TEXT NOT NULL  -- JSON: the id of each bin when it began, or 0 if it has no member
        ) STRICT""",
        """CREATE TABLE audit_members (
            audit INTEGER PRIMARY KEY REFERENCES audits,
            data BLOB NOT NULL  -- in the order of asking: a digest, then an int16 index into the classes
        ) STRICT""",
        """CREATE TABLE steps (
            id INTEGER PRIMARY KEY,
            title TEXT NOT NULL,
            undone INTEGER NOT NULL,
            removed TEXT NOT NULL,  -- JSON: rows by table
            added TEXT NOT NULL
        ) STRICT""",
        "CREATE INDEX steps_by_state ON steps (undone, id)",
    ),
    (
        "ALTER TABLE classes ADD COLUMN description TEXT NOT NULL DEFAULT ''",
        # JSON: left, top, right and bottom. A status may now be "rejected", and an image have several labels.
        "ALTER TABLE labels ADD COLUMN box TEXT",
    ),
)

VERSION = len(MIGRATIONS)
