"""The sample's searches over pairs of lines, which ship ready-made as its fits do."""

import json
from dataclasses import asdict
from typing import Any

from hband import samples
from hband.relations import paper
from hband.relations.compare import Candidate, PairSearch, search_pairs
from hband.relations.settings import Relation

FILE = samples.DATA / "pairs.json"


def usual(target: str) -> Relation:
    """Compare's settings before any is changed. The search does not depend on the line."""
    return paper.single_line(target, "CO162")


def write() -> None:
    found = {x: asdict(search_pairs(samples.sample_catalog(), usual(x))) for x in paper.LINES}
    FILE.write_text(json.dumps(found) + "\n", "utf-8")


def of_sample(relation: Relation) -> PairSearch | None:
    if relation != usual(relation.target):
        return None

    def candidate(fields: dict[str, Any]) -> Candidate:
        return Candidate(tuple(fields.pop("lines")), **fields)

    found = json.loads(FILE.read_text("utf-8"))[relation.target]
    found["single"], found["left_out"] = candidate(found["single"]), tuple(found["left_out"])
    return PairSearch(**found | {"pairs": tuple(map(candidate, found["pairs"]))})
