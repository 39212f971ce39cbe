"""Fetches the servers' jars with Maven, once per checkout."""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

HOME = Path(__file__).parents[2] / ".testbed"
POM = Path(__file__).with_name("pom.xml")
PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
APICURIO = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"


def available():
    return bool(shutil.which("java") and shutil.which("mvn"))


def kafka_classpath(version=None):
    """Of the Kafka in pom.xml, or of an older version."""
    if version is None:
        return f"{fetched('kafka', 'copy-dependencies')}/*"
    pom = POM.with_name("older-kafka.xml")
    return f"{fetched(f'kafka-{version}', 'copy-dependencies', f'-Dkafka.version={version}', pom=pom)}/*"


def connect_classpath():
    """Kafka Connect, Kafka Streams, and Debezium's Postgres source and JDBC sink."""
    return f"{fetched('connect', 'copy-dependencies', pom=POM.with_name('connect.xml'))}/*"


def serializers_classpath(vendor):
    """Of glue, apicurio-2 or apicurio-3."""
    return f"{fetched(vendor, 'copy-dependencies', pom=POM.with_name(f'{vendor}.xml'))}/*"


def apicurio_jar():
    return next(fetched("apicurio", "copy", f"-Dartifact={APICURIO}").glob("*-runner.jar"))


def fetched(name, goal, *options, pom=POM):
    folder = HOME / "jars" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place when whole, so that an interrupted download is never taken for a finished one.
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        command = ["mvn", "-q", "-B", "-f", pom, f"{PLUGIN}:{goal}", f"-DoutputDirectory={partial}", *options]
        subprocess.run(command, check=True)
        for archive in list(partial.glob("*.tar.gz")):
            with tarfile.open(archive) as tar:
                tar.extractall(partial, filter="data")
            archive.unlink()
        partial.rename(folder)
    return folder
