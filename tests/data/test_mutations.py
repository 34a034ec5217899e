"""Whatever is done to a file, loading gives a sound Dataset or a DataError."""

import random

import numpy as np
import pytest

from milcore.data.files.sources import Upload
from milcore.data.load import load_dataset
from milcore.data.summary import describe_dataset
from milcore.errors import DataError

FILES = {
    "roles.csv": "bag,label,group,fold,instance,instance_label,x,y,f\n"
    "a,1,p,0,i,1,0,0,0.5\na,1,p,0,j,0,8,0,2\nb,0,q,1,k,0,0,8,3\n",
    "flags.csv": "bag;sea;sand;f\na;1;0;0,5\na;1;0;2\nb;0;1;3\n",
    "lists.tsv": "bag\tlabels\tf\na\tsea;sand\t0.5\nb\tsea\t3\n",
    "bare.data": "a,i,0.5,1,1.\na,j,2,4,1.\nb,k,3,7,0.\nc,l,1,1,0.\n",
    "andrews.svm": "1:1:1 1:0.5 3:2\n2:1:-1 2:1\n3:2:-1 1:4\n",
    "mill.data": "i,a,1,1:0.5,3:2\nj,a,1,2:1\nk,b,0,1:4\n",
    "weka.arff": "@relation r\n@attribute id {a,b}\n@attribute bag relational\n@attribute f real\n"
    '@attribute g {u,v}\n@end bag\n@attribute c {0,1}\n@data\na,"1,u\\n2,v",1\nb,"3,u",0\n',
    "keel.dat": "@relation r\n@attribute id {a,b}\n@attribute f real [0,9]\n@attribute c {0,1}\n"
    "@outputs c\n@data\na, 1, 1\na, 2, 1\nb, 3, 0\n",
}
PIECES = [*(bytes([c]) for c in b",;:\t\n\r\"'{}?@%\\ -.0\x00\xff"), b"nan", b"1e999", b"9" * 30]


def mutate(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 3, 20])
        content = (
            content[:start]
            + rng.choice([b"", content[start:end] * 2, rng.choice(PIECES)])
            + content[end:]
        )
    return content


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_mutated_files_load_or_are_refused(name):
    rng, loaded = random.Random(name), 0
    for _ in range(100):
        source = Upload(name, mutate(FILES[name].encode(), rng))
        try:
            data = load_dataset(source, missing=rng.choice(["refuse", "drop", "fill"]))
        except DataError:
            continue
        loaded += 1
        assert len(data.bag_ids) == len(data.membership) == len(data), source
        assert {bag.shape[1] for bag in data.bags} == {len(data.feature_names)}, source
        assert all(len(bag) and np.isfinite(bag).all() for bag in data.bags), source
        assert describe_dataset(data)
    assert 0 < loaded < 100
