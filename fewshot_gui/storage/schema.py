"""The project file's identity, version, tables and migrations. See docs/reference/projects.md."""

from collections.abc import Callable
from sqlite3 import Connection

from fewshot_gui.storage.migrations import (
    box_settings_to_tables,
    clock_shifts_to_records,
    detection_columns_to_table,
    labels_to_answers,
    sequence_labels_to_visits,
)

APPLICATION_ID = int.from_bytes(b"FSHT")


# Entry n holds the statements that take a file from format n to n + 1. A released entry never changes.
MIGRATIONS: tuple[tuple[str | Callable[[Connection], None], ...], ...] = (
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
    (
        """CREATE TABLE locations (
            path BLOB PRIMARY KEY,
            image INTEGER NOT NULL REFERENCES images DEFERRABLE INITIALLY DEFERRED
        ) STRICT, WITHOUT ROWID""",
        "CREATE INDEX locations_by_image ON locations (image)",
        "INSERT INTO locations SELECT path, id FROM images",
        "ALTER TABLE images DROP COLUMN path",
        "ALTER TABLE images ADD COLUMN earlier BLOB NOT NULL DEFAULT x''",
        "ALTER TABLE images ADD COLUMN missing INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE last_scan (digests BLOB NOT NULL, complete INTEGER NOT NULL) STRICT",
        "DELETE FROM settings WHERE key = 'last_scan'",
        """CREATE TABLE items (
            id INTEGER PRIMARY KEY,  -- a whole image's item has the image's id, and no box
            image INTEGER NOT NULL REFERENCES images DEFERRABLE INITIALLY DEFERRED,
            box_left REAL, box_top REAL, box_right REAL, box_bottom REAL
        ) STRICT""",
        "CREATE INDEX items_by_image ON items (image)",
        "INSERT INTO items (id, image) SELECT id, id FROM images",
        """CREATE TABLE answers (
            item INTEGER NOT NULL REFERENCES items DEFERRABLE INITIALLY DEFERRED,
            class_id INTEGER NOT NULL REFERENCES classes DEFERRABLE INITIALLY DEFERRED,
            yes INTEGER NOT NULL,
            origin TEXT NOT NULL,
            author TEXT,
            time INTEGER,
            revision INTEGER NOT NULL,
            serial INTEGER NOT NULL,
            PRIMARY KEY (item, class_id)
        ) STRICT, WITHOUT ROWID""",
        "CREATE INDEX answers_by_class ON answers (class_id)",
        labels_to_answers,
        "DROP TABLE labels",
        "ALTER TABLE classes ADD COLUMN position INTEGER",
        "ALTER TABLE classes ADD COLUMN parent TEXT",
        "ALTER TABLE classes ADD COLUMN key TEXT",
        "ALTER TABLE classes ADD COLUMN is_tag INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE classes ADD COLUMN is_private INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE answers ADD COLUMN count INTEGER",
        "CREATE TABLE done_images (image INTEGER PRIMARY KEY, author TEXT, time INTEGER) STRICT",
        """CREATE TABLE metadata (
            path BLOB NOT NULL, name TEXT NOT NULL, value ANY, digest BLOB, PRIMARY KEY (path, name)
        ) STRICT, WITHOUT ROWID""",
        """CREATE TABLE samples (
            id INTEGER PRIMARY KEY, time INTEGER NOT NULL, population INTEGER NOT NULL, digests BLOB NOT NULL
        ) STRICT""",
    ),
    # Format 4 has the same tables, but may hold tags and objects, which a reader of format 3 would misread.
    (),
    (
        "CREATE TABLE drawn_boxes (item INTEGER PRIMARY KEY) STRICT",
        """CREATE TABLE deleted_boxes (
            image INTEGER NOT NULL,
            box_left REAL NOT NULL, box_top REAL NOT NULL, box_right REAL NOT NULL, box_bottom REAL NOT NULL,
            PRIMARY KEY (image, box_left, box_top, box_right, box_bottom)
        ) STRICT, WITHOUT ROWID""",
        "CREATE TABLE detected_images (image INTEGER PRIMARY KEY) STRICT",
        """CREATE TABLE detected_boxes (
            image INTEGER NOT NULL,
            box_left REAL NOT NULL, box_top REAL NOT NULL, box_right REAL NOT NULL, box_bottom REAL NOT NULL,
            score REAL NOT NULL,
            PRIMARY KEY (image, box_left, box_top, box_right, box_bottom)
        ) STRICT, WITHOUT ROWID""",
        box_settings_to_tables,
        "ALTER TABLE deleted_boxes ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE detected_images ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        """CREATE TABLE outlines (
            item INTEGER PRIMARY KEY,
            image_width INTEGER NOT NULL, image_height INTEGER NOT NULL,
            x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
            bits TEXT NOT NULL  -- the pixels within those bounds, row by row: packed, deflated, in base64
        ) STRICT""",
        # An older mark is taken to be of the picture that its latest box was answered on.
        "ALTER TABLE done_images ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        """UPDATE done_images SET revision = (
            SELECT coalesce(max(answers.revision), 0) FROM items JOIN answers ON answers.item = items.id
            WHERE items.image = done_images.image AND answers.class_id > 0
        )""",
        """CREATE TABLE declined_answers (
            item INTEGER NOT NULL, serial INTEGER NOT NULL,
            time INTEGER NOT NULL, individuals INTEGER NOT NULL,
            PRIMARY KEY (item, serial, time, individuals)
        ) STRICT, WITHOUT ROWID""",
        """CREATE TABLE visit_fields (
            image INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, revision INTEGER NOT NULL,
            PRIMARY KEY (image, name)
        ) STRICT, WITHOUT ROWID""",
        "ALTER TABLE answers ADD COLUMN visit INTEGER",
        sequence_labels_to_visits,
        clock_shifts_to_records,
        """CREATE TABLE frame_detections (
            import INTEGER NOT NULL,  -- its number in `metadata`, which lists the frames
            record INTEGER NOT NULL,
            box_left REAL NOT NULL, box_top REAL NOT NULL, box_right REAL NOT NULL, box_bottom REAL NOT NULL,
            confidence REAL NOT NULL,
            PRIMARY KEY (import, record)
        ) STRICT, WITHOUT ROWID""",
        detection_columns_to_table,
        # Nothing says whether an earlier change of a file kept its picture.
        "ALTER TABLE images ADD COLUMN replaced_at INTEGER NOT NULL DEFAULT 0",
        "UPDATE images SET replaced_at = revision",
        "CREATE TABLE signatures (digest BLOB PRIMARY KEY, captured REAL, levels BLOB NOT NULL) STRICT",
        # Large values that are outside the undo history.
        "CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL) STRICT",
    ),
)

VERSION = len(MIGRATIONS)
