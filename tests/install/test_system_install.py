"""`cmake --install` with find_package(tamis), and the .deb."""

import shutil

import pytest
from install_support import ROOT, assert_trains_and_predicts, run

PROJECT = """\
cmake_minimum_required(VERSION 3.22)
project(user CXX)
find_package(tamis 0.1 REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE tamis::tamis)
"""


@pytest.fixture(scope="module")
def build(tamis):
    return tamis.path.parents[1]


def test_cmake_install_then_find_package(build, base_model, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "elsewhere")
    prefix = (tmp_path / "elsewhere").rename(tmp_path / "prefix")
    assert_trains_and_predicts([prefix / "bin/tamis"], base_model, tmp_path)

    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(ROOT / "examples/classify.cpp", tmp_path)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    classify = tmp_path / "build/classify"
    assert str(prefix) in run("ldd", classify)
    assert run(classify, tmp_path / "trained", "the soup was wonderful").startswith("positive ")
    # The library's exception is caught by its type in the program.
    assert "missing" in run(classify, tmp_path / "missing", "text", status=2)


@pytest.mark.full
def test_the_deb_brings_its_dependencies(build, bare, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("tamis_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libdnnl" in depends and "ca-certificates" in depends and "-dev" not in depends

    shutil.copy(package, bare.path / "tmp")
    bare("apt-get", "update")
    install = ["apt-get", "install", "--yes", "--no-install-recommends", f"/tmp/{package.name}"]
    bare("DEBIAN_FRONTEND=noninteractive", *install)
    assert_trains_and_predicts(bare.command("tamis"), "base", bare.path / "root")
    assert "_tamis" in bare("cat", "/usr/share/bash-completion/completions/tamis")
    assert "not found" not in bare("sh", "-c", "ldd $(dpkg --listfiles tamis | grep libtamis.so$)")


def test_a_project_that_adds_this_one_keeps_its_own_settings(tmp_path):
    """Its two files would clash in one unit."""
    for name, rest in {
        "one": "int main() { return helper(); }",
        "two": "int two() { return helper(); }",
    }.items():
        (tmp_path / f"{name}.cpp").write_text("static int helper() { return 0; }\n" + rest)
    lines = [
        *PROJECT.splitlines()[:2],
        f"add_subdirectory({ROOT} tamis)",
        "add_executable(own one.cpp two.cpp)",
    ]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", "-DTAMIS_TESTS=OFF")
    run("cmake", "--build", tmp_path / "build", "--target", "own")
    assert run(tmp_path / "build/own") == ""
