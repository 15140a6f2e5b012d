import contextlib
import sqlite3
import zipfile

from cbirbook.search import PhotoIndex, format1

SMALL = {"n_words": 8, "sample_size": 3000}
#: Its vectors are just long enough to be kept as bits.
SMALL_BEST = SMALL | {"sift_words": 48}


def search(index, query, top=10, **options):
    with PhotoIndex(index) as photos:
        return photos.search(query, top, **options)


def sql(index, statement):
    with contextlib.closing(sqlite3.connect(index, timeout=30)) as connection, connection:
        return connection.execute(statement).fetchall()


def count(index, table):
    return sql(index, f"SELECT count(*) FROM {table}")[0][0]


def rewrite(index, change):
    """Change the manifest of an index of format 1."""
    with zipfile.ZipFile(index) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[format1.MANIFEST] = change(members[format1.MANIFEST].decode())
    with zipfile.ZipFile(index, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
