import os

from spack.package import conflicts, depends_on, extends, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class CkJit(CMakePackage):
    """GEMM kernels for AMD GPUs, written and compiled at run time. One build serves every GPU, so
    there is no amdgpu_target."""

    # The tarball is looked for in the current folder, or in a mirror.
    url = f"file://{os.getcwd()}/ck_jit-0.2.0.tar.gz"
    manual_download = True

    license("MIT")

    version("0.2.0")

    variant("rocm", default=True, description="Default to Spack's ROCm, not the system's")
    variant("tools", default=True, description="Build ck-jit and ck-jit-warm")
    variant("python", default=False, description="Build the Python module")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("boost@1.74: +context context-impl=fcontext")
    depends_on("fmt@9:")
    depends_on("sqlite")
    depends_on("xxhash@0.8:")
    depends_on("zstd")

    depends_on("hip@5.7: +rocm", type=("build", "run"), when="+rocm")

    depends_on("cli11@2.1:", type="build", when="+tools")
    depends_on("nlohmann-json@3.11:", type="build", when="+tools")
    depends_on("libcsv", when="+tools")
    depends_on("libyaml", when="+tools")

    extends("python", when="+python")
    depends_on("python@3.10:", when="+python")
    depends_on("py-nanobind@2.9:", type="build", when="+python")

    depends_on("googletest +gmock", type="test")
    depends_on("python@3.10:", type="test")

    conflicts("platform=darwin", msg="ck_jit runs on Linux")
    conflicts("platform=windows", msg="ck_jit runs on Linux")

    def cmake_args(self) -> list:
        arguments = [
            self.define_from_variant("CK_JIT_BUILD_TOOLS", "tools"),
            self.define_from_variant("CK_JIT_BUILD_PYTHON", "python"),
            self.define("CK_JIT_BUILD_TESTS", self.run_tests and self.spec.satisfies("+tools")),
        ]
        if self.spec.satisfies("+rocm"):
            arguments.append(self.define("CK_JIT_DEFAULT_ROCM", self.spec["hip"].prefix))
        if self.spec.satisfies("+python"):
            arguments.append(self.define("Python_EXECUTABLE", self.spec["python"].command.path))
        return arguments
