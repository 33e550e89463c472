"""Puts the workflow, its configs and the starter data into the wheel, for `domainlm init`."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithTemplate(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            template = Path(self.build_lib, "spacy_domainlm", "template")
            shutil.rmtree(template, ignore_errors=True)
            for folder in ("assets", "configs"):
                shutil.copytree(folder, template / folder, ignore=shutil.ignore_patterns("downloads"))
            shutil.copy("project.yml", template)


setup(cmdclass={"build_py": BuildWithTemplate})
