"""Reads files back through the program, with the cheapest command that shows their cells."""

from cli_support import TINY, assert_one_line, json_rows


def read(tamis, path, *columns, flags=(), **options):
    """The cells of `columns`, row by row, and all that was said."""
    done = tamis("tokenize", TINY, path, "--json", *flags, "--keep", *columns, **options)
    return [tuple(row[name] for name in columns) for row in json_rows(done)], done.stderr


def cells(tamis, path, *columns, **options):
    return read(tamis, path, *columns, **options)[0]


def refusal(tamis, path, *words, flags=(), **options):
    """Asserts that the last line has all of `words`."""
    done = tamis("tokenize", TINY, path, *flags, status=2, **options)
    done.stdout, done.stderr = "", done.stderr.splitlines()[-1]
    assert_one_line(done, *words)
    return done.stderr
