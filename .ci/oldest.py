"""Prints constraints that hold each dependency at the oldest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["msk"], *extras["spark"], *extras["s3"], *extras["glue"]):
    print(requirement.partition(",")[0].replace(">=", "=="))
