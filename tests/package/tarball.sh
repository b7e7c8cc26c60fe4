#!/usr/bin/env bash
# What a packager and a contributor do with the source tarball. The argument names the step.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

link=$BUILD/tests/package/tree # to a folder outside the checkout, which outlasts a step

enter_tree() {
  [[ -e $link/ck_jit-$VERSION/build/bin/ck-jit ]] || skip "the tarball was not built"
  cd -P "$link/ck_jit-$VERSION"
  export CCACHE_BASEDIR=$PWD
}

remove() {
  [[ ! -L $link ]] || rm -rf "$(readlink "$link")" "$link"
}

# Builds and runs the C program against the library in a folder.
run_consumer() {
  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$1/pkgconfig pkg-config --cflags --libs ck_jit)"
  cc "$SOURCE/tests/package/consumer/main.c" "${flags[@]}" -o "$work/app"
  LD_LIBRARY_PATH=$1 "$work/app"
}

build() {
  remove
  need_compiler_of sim
  ln -s "$BUILD" build
  run_example install "A tarball"
  ln -s "$(mktemp -d)" "$link"
  tar -xf "build/ck_jit-$VERSION.tar.gz" -C "$link"
  cd -P "$link/ck_jit-$VERSION"
  [[ ! -e .git && ! -e build && ! -e .deps ]]
  touch "$work/unpacked"
  reuse_objects "$PWD"

  # With no network where the system allows that, and in any case with nothing to download with.
  local program offline=(unshare --user --map-current-user --net) script
  "${offline[@]}" true 2>/dev/null || offline=()
  mkdir "$work/bin"
  for program in git curl wget pip; do ln -s /bin/false "$work/bin/$program"; done
  script=$(example install "From source")
  HOME=$work PATH=$work/bin:$PATH "${offline[@]}" bash -euxc "$script"

  [[ -z $(find . -path ./build -prune -o -type f -newer "$work/unpacked" -print) ]]
  [[ $(<build/compile_commands.json) != *-Werror* ]]
  [[ $(ls build/bin) == $'ck-jit\nck-jit-warm' ]]
  run_consumer "$(dirname "$(find "$work/.local" -name libck_jit.so)")"
}

deb() {
  need dpkg dpkg-shlibdeps apt-get file
  enter_tree
  run_example install Debian
  local package root=$work/root
  package=$(echo "$PWD/build/ck-jit_$VERSION"-1_*.deb)

  # apt judges the dependencies, and dpkg installs under a root of our own. The package's scripts
  # only run ldconfig, for which there is a stand-in, so nothing touches this machine.
  [[ $(dpkg-deb --field "$package" Depends) == *libsqlite3* ]]
  apt-get install --simulate "$package"
  mkdir -p "$root/var/lib/dpkg" "$work/bin"
  printf '#!/bin/sh\ntouch "%s"\n' "$work/ldconfig-ran" >"$work/bin/ldconfig"
  chmod +x "$work/bin/ldconfig"
  local dpkg=(env PATH="$work/bin:$PATH:/usr/sbin:/sbin" dpkg --root="$root" --log=/dev/null
    --force-not-root --force-script-chrootless)
  "${dpkg[@]}" --force-depends --install "$package"
  [[ -e $work/ldconfig-ran ]]

  "$root/usr/bin/ck-jit" verify --device sim:gfx942 --quick -m 5 -n 24 -k 32 --dtype f16
  [[ $("$root/usr/bin/ck-jit-warm" --version) == *"$VERSION" ]]
  run_consumer "$root/usr/lib/$(dpkg-architecture --query DEB_HOST_MULTIARCH)"
  "${dpkg[@]}" --purge ck-jit
  [[ ! -e $root/usr ]]
}

# Follows the architecture page. Each of its new files starts with a comment that is its path.
extend() {
  enter_tree
  example architecture "Adding a target" 1 >"$work/row"
  sed -i "/Row kAmdTargets\[\] = {/r $work/row" codegen/common/target.cpp
  local block
  mkdir {codegen,templates,src/ops}/negate
  for block in 1 2 3 4; do
    example architecture "Adding an operation" $block >"$work/file"
    cp "$work/file" "$(awk '{ print $2; exit }' "$work/file")"
  done
  example architecture "Adding an operation" 5 >"$work/row"
  sed -i -e '1a #include "src/ops/negate/reference.hpp"' -e "/{codegen::gemm_operation()/r $work/row" \
    src/ops/operations.cpp
  run_example architecture "Adding a target" 2 | tee "$work/output"
  grep -q wmma_f32 "$work/output"
  run_example architecture "Adding an operation" 6
}

"$1"
