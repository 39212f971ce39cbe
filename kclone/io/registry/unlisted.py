"""For a registry that cannot list all its subjects."""

from collections.abc import Callable, Collection, Iterator


class Unlisted(Collection[str]):
    """Subjects that can be tested for. Only the `listed` ones are iterated."""

    def __init__(self, exists: Callable[[str], object], listed: Collection[str] = ()) -> None:
        self._exists, self._listed = exists, listed

    def __contains__(self, subject: object) -> bool:
        return subject in self._listed or bool(self._exists(str(subject)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)
