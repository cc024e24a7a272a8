"""The ``pkuq`` command."""

import argparse
import sys
from pathlib import Path

from pkuq import workspace
from pkuq.practice.commands import add_commands

FIRST_LESSON = "00_start_here.ipynb"


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="pkuq", description="Can I trust this interval?")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser(
        "lab",
        help="open the course in JupyterLab",
        usage="pkuq lab [FOLDER] [JupyterLab options]",
        description=f"Copy the course to FOLDER (default: {workspace.DEFAULT_FOLDER}) and open it. "
        "Your work is never overwritten. Other options, such as --port 9000, go to JupyterLab.",
    )
    add_commands(commands)
    try:
        # argparse cannot know which of JupyterLab's options take a value.
        if argv[:1] == ["lab"] and not {"-h", "--help"} & set(argv):
            lab(argv[1:])
        else:
            arguments = parser.parse_args(argv)
            arguments.run(arguments)
    except (ValueError, OSError) as error:
        sys.exit(f"pkuq: {error}")


def lab(words: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    folders: list[str] = []
    options: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        is_flag = "=" in previous or previous.lstrip("-") in LabApp.flags
        is_value = previous.startswith("-") and not is_flag
        (options if word.startswith("-") or is_value else folders).append(word)
    if len(folders) > 1:
        raise ValueError(
            f"lab takes one folder; got {folders}. Put quotes round a name with spaces."
        )
    folder = Path(folders[0]).expanduser() if folders else workspace.DEFAULT_FOLDER
    print(*workspace.copy_course(folder, workspace.course_root()), sep="\n", flush=True)
    LabApp.launch_instance(  # type: ignore[no-untyped-call]
        [
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}",
            *options,
        ]
    )
