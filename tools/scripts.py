"""The JavaScript that the site and the slides load: from a CDN, or copied in for use offline."""

import argparse
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSIONS = {"mathjax": "3.2.2", "reveal.js": "5.2.1"}
MATHJAX = "mathjax/es5/tex-svg.js"  # one file, with no fonts to fetch


def arguments(description: str | None, name: str) -> argparse.Namespace:
    packages = " ".join(f"{package}@{version}" for package, version in VERSIONS.items())
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=ROOT / "build" / name, metavar="FOLDER")
    parser.add_argument(
        "--offline",
        type=Path,
        metavar="NODE_MODULES",
        help=f"copy the scripts from this folder, made by `npm install {packages}`",
    )
    return parser.parse_args()


def address(script: str, offline: Path | None, folder: Path) -> str:
    """Where a page finds a script such as MATHJAX. An offline copy goes into ``folder``."""
    package, _, path = script.partition("/")
    if offline is None:
        return f"https://cdn.jsdelivr.net/npm/{package}@{VERSIONS[package]}/{path}"
    if not (offline / script).is_file():
        raise SystemExit(f"{offline / script} is missing; --help says how to get it.")
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(offline / script, folder)).name
