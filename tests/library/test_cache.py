"""The cache is bounded, forgets the least recently used first, and never gives a wrong value."""

from dataclasses import replace

import numpy as np

from tests.library.examples import contents, table


def test_it_keeps_the_most_recently_used_within_its_bound(library):
    library.add(table())
    before, cache = contents(library), replace(library.cache, most_bytes=5000)
    rng, used = np.random.default_rng(0), {}
    for key in map(str, rng.integers(30, size=300)):
        if (value := cache.get(key)) is None:
            cache[key] = used[key] = value = rng.bytes(rng.integers(1, 600))
        assert value == used[key]
        used[key] = used.pop(key)
        held = sum(path.stat().st_size for path in library.folder.glob("cache/*.cached"))
        assert held <= cache.size() <= 5000
    kept = [cache.get(key) is not None for key in used]
    assert kept == sorted(kept) and 6 < sum(kept) < 30
    assert contents(library) == before


def test_a_value_too_large_to_keep_displaces_nothing(library):
    cache = replace(library.cache, most_bytes=100)
    cache.put("../small", b"")
    cache.put("large", bytes(200))
    assert (cache.get("../small"), cache.get("large")) == (b"", None)


def test_a_damaged_value_is_a_miss(library):
    for harm in (
        lambda content: content[:-1],
        lambda content: b"",
        lambda content: content.upper(),
    ):
        library.cache.put("a", b"value")
        for path in library.folder.glob("cache/*"):
            path.write_bytes(harm(path.read_bytes()))
        assert library.cache.get("a") is None


def test_the_size_is_that_of_the_files(library):
    library.add(table())
    library.set_marks("scenes", [])
    library.cache.put("a", bytes(1000))
    files = [path for path in library.folder.glob("*/**/*") if path.is_file()]
    assert library.size() == sum(p.stat().st_size for p in files if p.name != "cached-bytes")
