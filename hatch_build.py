"""Puts the compiled kernels into each wheel, so that a first run compiles nothing."""

import subprocess
import sys
import tempfile

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKernels(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory()
        command = [sys.executable, "-B", "-m", "detect_eval.kernels.compiled.shipping"]
        if version != "editable":
            command.append(self.scratch.name)
            build_data["force_include"][self.scratch.name] = "detect_eval/kernels/shipped"
        if subprocess.run(command, cwd=self.root).returncode:
            self.app.display_warning("The kernels cannot be compiled now. Each will be compiled on its first use.")

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
