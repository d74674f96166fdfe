"""Fails if the files of a crate import each other in a circle.

A name is followed through re-exports to the file that defines it. Unit tests are left out.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

COMMENTS_AND_STRINGS = re.compile(r"//[^\n]*|'\"'|\"(?:\\.|[^\"\\])*\"", re.DOTALL)
USE = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:.])\w+(?:::\w+)+")


def expand(tree: str) -> Iterator[Module]:
    """The paths of `a::{b, c::{d, e}}`."""
    prefixes: list[Module] = [()]
    for word, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        path = prefixes[-1] + tuple(filter(None, word.split(" as ")[0].strip().split("::")))
        if mark == "{":
            prefixes.append(path)
        elif word.strip():
            yield path
        if mark == "}":
            prefixes.pop()


class Crate:
    def __init__(self, source: Path) -> None:
        self.files: dict[Module, Path] = {}
        self.code: dict[Module, str] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
            self.files[module] = file
            self.code[module] = COMMENTS_AND_STRINGS.sub("", file.read_text()).split("#[cfg(test)]\nmod tests {")[0]

    def uses(self, module: Module, *, public: bool) -> Iterator[Module]:
        for is_public, tree in USE.findall(self.code[module]):
            if bool(is_public) == public:
                yield from expand(tree)

    def home(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `module` calls `path`, or None if another crate does."""
        if path[0] not in ("crate", "super", "self") and module + path[:1] not in self.files:
            return None
        for place, name in enumerate(path):
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif re.search(rf"\b(struct|enum|trait|type|fn|const|static) {name}\b", self.code[module]):
                break
            else:
                uses = [*self.uses(module, public=True), *self.uses(module, public=False)]
                source = next((use for use in uses if use[-1] == name), None)
                return self.home(module, source + path[place + 1 :]) if source else module
        return module

    def imports(self, module: Module) -> set[Path]:
        body = USE.sub("", self.code[module])
        uses = list(self.uses(module, public=False))
        paths = [tuple(path.split("::")) for path in PATH.findall(body)]
        paths += [use + path[1:] for use in uses for path in paths if use[-1] == path[0]]
        paths += [use for use in self.uses(module, public=True) if re.search(rf"\b{re.escape(use[-1])}\b", body)]
        # Naming a module imports nothing. Its items are among the paths.
        paths += [use for use in uses if use[-1] != "self" and f"{use[-1]}::" not in body or use[-1][0].isupper()]
        homes = (self.home(module, path) for path in paths)
        return {self.files[home] for home in homes if home is not None and home != module}

    def cycles(self) -> Iterator[list[Path]]:
        graph = {file: self.imports(module) for module, file in self.files.items() if file.stem != "tests"}
        while True:
            try:
                TopologicalSorter(graph).prepare()
                return
            except CycleError as error:
                cycle: list[Path] = error.args[1][::-1]
                graph[cycle[0]].remove(cycle[1])
                yield cycle


def main() -> int:
    cycles = [cycle for library in sorted(Path().glob("*/src/lib.rs")) for cycle in Crate(library.parent).cycles()]
    for cycle in cycles:
        print(" -> ".join(map(str, cycle)))
    return 1 if cycles else 0


if __name__ == "__main__":
    sys.exit(main())
