"""Read a dump of Intel's Intercept Layer for OpenCL Applications.

`DumpProgramSource` writes `CLI_<program>_source.cl`, and beside it `CLI_<program>_*_options.txt`
for each build that had options. `CaptureReplay` writes a folder for each launch.
"""

import re
from pathlib import Path

from cltools.capture.records import (
    LARGEST_CONTENTS,
    Allocation,
    Build,
    Capture,
    Enqueue,
    Null,
    Passed,
    Pixels,
    Sampler,
    in_order,
)
from cltools.errors import UsageError
from cltools.preprocess.surface import spelt_kernels
from cltools.preprocess.tokens import Source

# No device takes more: this many bytes of arguments is the usual limit.
_MOST_ARGUMENTS = 4096
_SAMPLER_FLAG = re.compile(r"NORMALIZED_COORDS = CL_TRUE|\bCL_((?:ADDRESS|FILTER)_\w+)")


def read_dump(folder: str, contents: bool) -> Capture:
    top = Path(folder)
    if not top.is_dir():
        raise UsageError(f"no such folder: {folder}")
    capture = Capture()
    try:
        for source in sorted(top.rglob("CLI_*_source.cl")):
            for build in _builds(source):
                capture.add_build(build)
        replays = (sizes.parent for sizes in top.rglob("worksizes.txt"))
        for replay in sorted(replays, key=lambda each: (_numbers(each.name)[:1], each)):
            try:
                capture.add_enqueue(_replayed_build(replay), _enqueue(replay, contents))
            except (ValueError, IndexError):
                raise UsageError(f"{replay} is not a whole capture: remove it") from None
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error
    if not (capture.builds or capture.sourceless):
        advice = "run the application with CLI_DumpProgramSource=1 and CLI_CaptureReplay=1"
        raise UsageError(f"{folder} holds no program or launch: {advice}")
    return capture


def _text(path: Path) -> str:
    """The layer writes some strings with the NUL that ends them."""
    return path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\0")


def _numbers(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", text)))


def _builds(path: Path) -> list[Build]:
    source = _text(path)
    files = sorted(path.parent.glob(f"{path.name.removesuffix('source.cl')}*options.txt"))
    options = [_text(file).strip() for file in files if not file.stem.endswith("_link_options")]
    # With no options it was built with none, or else it is a header for `clCompileProgram`.
    if not options and spelt_kernels(Source(path.name, source)):
        options = [""]
    return [Build(source, each) for each in options]


def _replayed_build(replay: Path) -> Build | None:
    source = _text(replay / "kernel.cl") if (replay / "kernel.cl").exists() else ""
    return Build(source, _text(replay / "buildOptions.txt").strip()) if source else None


def _enqueue(replay: Path, contents: bool) -> Enqueue:
    sizes, group, offset = map(_numbers, _text(replay / "worksizes.txt").splitlines()[:3])
    values = {index: path.read_bytes() for index, path in _indexed(replay, "Argument", ".bin")}
    arguments: dict[int, Passed] = dict(values)
    handles: dict[int, object] = {}
    for index, path in _indexed(replay, "Local", ".txt"):
        arguments[index] = Allocation(int(_text(path)))
    for index, path in _indexed(replay / "Pre", r".*_Arg_", r"_Buffer_\d+.bin"):
        moved = replay / f"SVM_Arg_Offset_{index}.txt"
        start = int(_text(moved)) if moved.exists() else 0
        size = path.stat().st_size
        data = path.read_bytes()[start:] if contents and size <= LARGEST_CONTENTS else None
        # The layer goes on dumping a buffer after the argument has been set to NULL.
        is_null = index in values and not any(values[index])
        arguments[index] = Null() if is_null else Allocation(size - start, data)
        handles[index] = path.stem.rpartition("_")[2]
    for index, path in _indexed(replay, "Image_MetaData_", ".txt"):
        facts = _numbers(_text(path))
        arguments[index] = Pixels(tuple(facts[:3]), channel_order=facts[7], channel_type=facts[6])
    for index, path in _indexed(replay, "Sampler", ".txt"):
        names = (name or "NORMALIZED_COORDS_TRUE" for name in _SAMPLER_FLAG.findall(_text(path)))
        arguments[index] = Sampler(tuple(f"CLK_{name}" for name in names))
    return Enqueue(
        _text(replay / "kernelName.txt").strip(),
        tuple(sizes),
        tuple(group) if any(group) else None,
        tuple(offset),
        in_order(arguments, handles),
    )


def _indexed(folder: Path, before: str, after: str) -> list[tuple[int, Path]]:
    """The files that are named for an argument, each with that argument's position."""
    matches = ((re.fullmatch(rf"{before}(\d+){after}", p.name), p) for p in folder.glob("*"))
    found = [(int(match[1]), path) for match, path in matches if match]
    if any(index >= _MOST_ARGUMENTS for index, _ in found):
        raise ValueError("no kernel has so many parameters")
    return found
