# Copyright 2026 The ck_jit authors
# Distributed under the terms of the MIT License

EAPI=8

PYTHON_COMPAT=( python3_{11..14} )

inherit cmake python-single-r1

DESCRIPTION="GEMM kernels for AMD GPUs, written and compiled at run time"
HOMEPAGE="https://wiki.gentoo.org/wiki/No_homepage"
SRC_URI="${P}.tar.gz"

LICENSE="MIT"
SLOT="0/$(ver_cut 1)"
KEYWORDS="~amd64"
# One build serves every GPU, so there is no AMDGPU_TARGETS.
IUSE="python +rocm test +tools"
REQUIRED_USE="
	python? ( ${PYTHON_REQUIRED_USE} )
	test? ( tools )
"
RESTRICT="fetch !test? ( test )"

COMMON_DEPEND="
	app-arch/zstd:=
	dev-db/sqlite:3
	dev-libs/boost:=[context(+)]
	dev-libs/libfmt:=
	dev-libs/xxhash
	python? ( ${PYTHON_DEPS} )
	tools? (
		dev-libs/libcsv
		dev-libs/libyaml
	)
"
DEPEND="
	${COMMON_DEPEND}
	python? (
		$(python_gen_cond_dep '>=dev-python/nanobind-2.9[${PYTHON_USEDEP}]')
	)
	test? ( dev-cpp/gtest )
	tools? (
		dev-cpp/cli11
		dev-cpp/nlohmann_json
	)
"
RDEPEND="
	${COMMON_DEPEND}
	rocm? (
		dev-libs/rocm-comgr
		>=dev-util/hip-5.7
	)
"
BDEPEND="
	virtual/pkgconfig
	test? ( llvm-core/clang )
"

pkg_nofetch() {
	einfo "Make ${P}.tar.gz as ck_jit's docs/install.md shows, and put it in your DISTDIR."
}

pkg_setup() {
	use python && python-single-r1_pkg_setup
}

src_configure() {
	local mycmakeargs=(
		-DCK_JIT_BUILD_PYTHON=$(usex python)
		-DCK_JIT_BUILD_TESTS=$(usex test)
		-DCK_JIT_BUILD_TOOLS=$(usex tools)
		# Everything here shares one C++ runtime.
		-DCK_JIT_STATIC_HELPER_RUNTIME=OFF
	)
	use python && mycmakeargs+=(
		-DCK_JIT_INSTALL_PYTHONDIR="$(python_get_sitedir)"
		-DPython_EXECUTABLE="${PYTHON}"
	)
	cmake_src_configure
}

src_test() {
	# These build ck_jit anew, or need PyTorch.
	local CMAKE_SKIP_TESTS=( 'Package\..*' 'Python.*' )
	cmake_src_test
}

src_install() {
	cmake_src_install
	use python && python_optimize
}
