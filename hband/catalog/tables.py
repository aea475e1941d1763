"""Several tables, each read with those of the batch's answers that are meant for it."""

from collections.abc import Callable, Mapping

from hband.errors import HbandError, Question
from hband.io.answers import Answers, as_asked


def read_tables[T](
    readers: Mapping[int, Callable[[Mapping[str, str]], T]],
    answers: Answers,
    optional: set[str],
) -> tuple[dict[int, T | HbandError], set[str]]:
    """Each table or its error, by position, and the keys of the answers that were taken.

    A shared answer goes to the tables that ask for it; if none does, or if it names a column, it
    goes to each that it fits. One that fits none is an error, unless its key is `optional`.
    """
    used = {position: dict(answers.own.get(position, {})) for position in readers}
    if len(readers) == 1:
        needed = {key: x for key, x in answers.shared.items() if key not in optional}
        used = {position: needed | own for position, own in used.items()}
    spare = {**answers.spare, **answers.shared}

    def attempt(position: int, given: dict[str, str]) -> T | HbandError:
        try:
            return as_asked(readers[position], given, spare)
        except HbandError as error:
            return error

    results = {position: attempt(position, used[position]) for position in readers}
    for key in sorted(answers.shared, key=lambda key: key != "sheet"):
        if any(key in given for given in used.values()) and not key.startswith("column:"):
            continue
        misfits = []
        for position in [position for position in readers if key not in used[position]]:
            given = used[position] | {key: answers.shared[key]}
            result = attempt(position, given)
            if isinstance(result, HbandError) and not isinstance(result, Question):
                misfits.append(result)
            else:
                results[position], used[position] = result, given
        if misfits and len(misfits) == len(readers) and key not in optional:
            raise misfits[0]
    return results, {key for given in used.values() for key in given}
