"""Finds Java, and fetches Apache Kafka from Maven Central once."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from seqtide.errors import SeqtideError

KAFKA_VERSION = "4.4.0"
_ARTIFACTS = "org.apache.kafka:kafka_2.13:{version}+org.slf4j:slf4j-simple:1.7.36"
_LEAST_JAVA = 17


def java() -> str:
    home = os.environ.get("JAVA_HOME")
    program = (home and shutil.which("java", path=Path(home) / "bin")) or shutil.which("java")
    fix = f"install Java {_LEAST_JAVA} or newer (Debian: apt install default-jre-headless), or set JAVA_HOME"
    if not program:
        raise SeqtideError(f"Kafka needs Java, and none was found; {fix}")
    banner = subprocess.run([program, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(\d+)', banner)
    if not version or int(version[1]) < _LEAST_JAVA:
        raise SeqtideError(f"{program} is too old for Kafka, or does not run; {fix}")
    return program


def classpath(version: str, say: Callable[[str], None]) -> str:
    folder = user_cache_path("seqtide") / f"kafka-{version}"
    listing = folder / "classpath"
    with FileLock(f"{folder}.lock"):  # Two brokers may start at once.
        if not listing.exists():
            say(f"Fetching Apache Kafka {version} from Maven Central. This happens once.")
            listing.write_text(os.pathsep.join(map(str, _fetch(version, folder))))
        return listing.read_text()


def _fetch(version: str, folder: Path) -> list[Path]:
    import jgo

    try:
        return list(jgo.build(_ARTIFACTS.format(version=version), cache_dir=folder).all_jars)
    except (OSError, RuntimeError, ValueError) as error:
        raise SeqtideError(f"Kafka could not be fetched; check the network and try again ({error})") from None
