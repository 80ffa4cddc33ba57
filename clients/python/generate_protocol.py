"""The build hook that turns proto/warpmill/v1 into the subpackage `warpmill.v1`."""

import shutil
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateProtocol(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():  # A source distribution carries the generated code.
            return
        proto, source = root.parents[1] / "proto", root / "src"
        package = source / "warpmill" / "v1"
        shutil.rmtree(package, ignore_errors=True)
        files = sorted(str(file) for file in proto.glob("warpmill/v1/*.proto"))
        options = [f"--proto_path={proto}", f"--python_out={source}", f"--pyi_out={source}"]
        if protoc.main(["protoc", *options, *files]) != 0:
            raise RuntimeError(f"protoc failed on the files in {proto}")
        (package / "__init__.py").touch()
