import subprocess
import sys

from tests.qa_data.builders import format_csv

PROGRAM = """
import csv, gc, locale, logging, os, random, socket, sys, warnings
import numpy  # Its import adds warning filters.

def get_settings():
    return [
        csv.field_size_limit(), csv.list_dialects(), sys.getrecursionlimit(), sys.get_int_max_str_digits(),
        gc.isenabled(), gc.get_threshold(), locale.setlocale(locale.LC_ALL), dict(os.environ), os.getcwd(),
        list(warnings.filters), logging.root.level, list(logging.root.handlers), socket.getdefaulttimeout(),
        random.getstate(),
    ]

expected = get_settings()
import qa_data
assert get_settings() == expected, "changed by the import"
print(len(qa_data.load(sys.argv[1])[0].context), len(qa_data.load("demo")))
assert get_settings() == expected, "changed by load"
"""


def test_import_and_load_preserve_process_wide_settings(write_file):
    path = write_file(format_csv([["question", "context"], ["Q?", "a " * 100_000]]), "data.csv")
    process = subprocess.run([sys.executable, "-c", PROGRAM, path], capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout.split()) == (0, ["200000", "200"]), process.stderr
