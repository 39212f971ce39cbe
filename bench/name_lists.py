"""Writes kclone/maskers/finders/names.json and english.json.

It needs Faker, and Debian's wamerican, wngerman, wfrench, wspanish and scowl.

The first four only tell which of Faker's names are also ordinary words; nothing else of them is copied.
"""

import importlib
import json
import pkgutil
import re
import sys
from pathlib import Path

import faker

from kclone.maskers.finders.words import plain

LANGUAGES = {"en_US": "american-english", "de_DE": "ngerman", "fr_FR": "french", "es_ES": "spanish"}
FINDERS = Path(__file__).parents[1] / "kclone/maskers/finders"
SCOWL = (
    "From SCOWL. Copyright 2000-2011 by Kevin Atkinson. Permission to use, copy, modify, distribute and sell these "
    "word lists, the associated scripts, the output created from the scripts, and its documentation for any purpose is "
    "hereby granted without fee, provided that the above copyright notice appears in all copies and that both that "
    "copyright notice and this permission notice appear in supporting documentation. Kevin Atkinson makes no "
    'representations about the suitability of this array for any purpose. It is provided "as is" without express or '
    "implied warranty."
)


def listed(provider, attribute, locales=None):
    package = importlib.import_module(f"faker.providers.{provider}")
    for locale in locales or (module.name for module in pkgutil.iter_modules(package.__path__)):
        for name, words in vars(importlib.import_module(f"{package.__name__}.{locale}").Provider).items():
            if re.search(attribute, name) and isinstance(words, tuple | list | dict):
                yield from (plain(word) for word in words if isinstance(word, str))


def single(words):
    return {word for word in words if re.fullmatch("[a-z]{2,}", word)}


def in_other_scripts(words):
    """Greek, Cyrillic, Hebrew, Arabic and Devanagari."""
    firsts = (word.split()[0] for word in words if word.strip())
    return {word for word in firsts if re.fullmatch("[\u0370-\u06ff\u0900-\u097f]{3,}", word)}


def write_english(folder):
    """SCOWL's small dictionary, without the plurals."""
    files = (folder / f"{kind}-words.{size}" for kind in ("english", "american", "british") for size in (10, 20, 35))
    words = single(word for file in files for word in file.read_text().split())
    words = {word for word in words if len(word) > 2 and not (word.endswith("s") and word[:-1] in words)}
    content = {"source": SCOWL, "words": " ".join(sorted(words))}
    (FINDERS / "english.json").write_text(json.dumps(content, indent=0) + "\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "/usr/share/dict")
    write_english(folder / "scowl")
    first, last = (single(listed("person", f"{part}_.*names")) for part in ("first", "last"))
    lower = {
        name: {plain(w) for w in (folder / name).read_text().split() if w.islower()} for name in LANGUAGES.values()
    }
    places = single(listed("address", "^(cities|countries|states|provinces|regions)$"))
    places |= single(plain(row[2]) for row in importlib.import_module("faker.providers.geo").Provider.land_coords)
    lists = {
        "first": first,
        "last": last,
        "also_english": (first | last) & lower["american-english"],
        "also_words": (first | last) & set().union(*lower.values()),
        "first_in_other_scripts": in_other_scripts(listed("person", "first_.*names")),
        "also_places": first & places,
        "common": single(listed("lorem", "^word_list$", LANGUAGES)),
    }
    source = f"From the word lists of Faker {faker.VERSION} (MIT licence, copyright Daniele Faraglia)."
    content = {"source": source} | {name: " ".join(sorted(words)) for name, words in lists.items()}
    (FINDERS / "names.json").write_text(json.dumps(content, indent=0, ensure_ascii=False) + "\n")
