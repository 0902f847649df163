"""The projects that the whole jobs work in. They are generated, so that no job needs a download."""

import io
import json
import random
import shutil
import sysconfig
import tarfile
import zipfile
from pathlib import Path

from .commands import run
from .fixtures import GIT, write_file
from .workbench import Workbench

TYPESCRIPT = Path("/usr/share/nodejs/typescript")
FILES_PER_PACKAGE = 20
TESTS_PER_MODULE = 10
# Real code for pip to unpack and compile, from Python's own library.
WHEELS = (
    "asyncio concurrent email encodings html http importlib json logging multiprocessing unittest urllib xml".split()
)
TS_MODULE = """import {{ total as before }} from "./module{previous}";
export interface Item{n} {{ id: number; name: string; tags?: readonly string[] }}
export class Store{n}<T extends Item{n}> {{
    private readonly items = new Map<number, T>();
    add(item: T): this {{ this.items.set(item.id, item); return this; }}
    pluck<K extends keyof T>(key: K): T[K][] {{ return [...this.items.values()].map(item => item[key]); }}
    async find(test: (item: T) => boolean): Promise<T | undefined> {{ return [...this.items.values()].find(test); }}
}}
export const total: number = before + new Store{n}().add({{ id: 1, name: "{n}" }}).pluck("id")[0];
"""
PY_MODULE = """import json


def save(path, value):
    path.write_text(json.dumps({{"module": {n}, "value": value}}))
    return json.loads(path.read_text())
"""
PY_TEST = """
def test_save_{k}({parameter}):
    assert module.save({path} / "saved.json", {k}) == {{"module": {n}, "value": {k}}}
"""
C_MAKEFILE = b"""out/program: $(patsubst src/%.c,out/%.o,$(wildcard src/*.c))
\t$(CC) -o $@ $^
out/%.o: src/%.c src/units.h
\t$(CC) -O2 -c -o $@ $<
"""


def write_json(path: Path, value: object) -> None:
    write_file(path, json.dumps(value).encode())


def write_package(path: Path, name: str) -> None:
    generator = random.Random(name)
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0", "main": "lib/0/file0.js"})}
    for n in range(FILES_PER_PACKAGE - 1):
        files[f"lib/{n % 3}/file{n}.js"] = f'module.exports = "{generator.randbytes(2000).hex()}";\n'
    with tarfile.open(path, "w:gz") as archive:
        for file, text in files.items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def npm(bench: Workbench, root: Path) -> None:
    tarballs = {f"package{n}": f"vendor/package{n}.tgz" for n in range(bench.scale.npm_packages)}
    (root / "vendor").mkdir()
    for name, path in tarballs.items():
        write_package(root / path, name)
    dependencies = {name: f"file:{path}" for name, path in tarballs.items()}
    write_json(root / "package.json", {"name": "app", "version": "1.0.0", "dependencies": dependencies})
    run(
        "npm",
        "install",
        "--package-lock-only",
        "--offline",
        "--no-audit",
        "--no-update-notifier",
        cwd=root,
        env=bench.env,
    )


def typescript(bench: Workbench, root: Path) -> None:
    """The compiler is in the project's node_modules, as it usually is."""
    shutil.copytree(TYPESCRIPT, root / "node_modules/typescript")
    count = bench.scale.ts_modules
    write_file(root / "src/module0.ts", b"export const total = 1;\n")
    for n in range(1, count):
        write_file(root / f"src/module{n}.ts", TS_MODULE.format(n=n, previous=n - 1).encode())
    options = {"strict": True, "target": "es2020", "module": "commonjs", "declaration": True, "outDir": "out"}
    write_json(root / "tsconfig.json", {"compilerOptions": options | {"types": []}, "include": ["src"]})


def wheels(bench: Workbench, root: Path) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    for package in WHEELS:
        name = f"copy_of_{package}"
        sources = sorted((library / package).rglob("*.py"))
        files = {f"{name}/{path.relative_to(library / package)}": path.read_bytes() for path in sources}
        info = f"{name}-1.0.dist-info"
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n".encode()
        files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in (*files, f"{info}/RECORD")).encode()
        with zipfile.ZipFile(root / f"{name}-1.0-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            for file, data in files.items():
                wheel.writestr(file, data)


def python_tests(bench: Workbench, root: Path) -> None:
    """The first test of each module has a temporary directory of its own, and the others write in the project."""
    for n in range(bench.scale.python_modules):
        write_file(root / f"app/module{n}.py", PY_MODULE.format(n=n).encode())
        text = f"from pathlib import Path\nfrom app import module{n} as module\n"
        for k in range(TESTS_PER_MODULE):
            parameter, path = ("", 'Path("out")') if k else ("tmp_path", "tmp_path")
            text += PY_TEST.format(n=n, k=k, parameter=parameter, path=path)
        write_file(root / f"tests/test_module{n}.py", text.encode())


def c_program(bench: Workbench, root: Path) -> None:
    run("cp", "-aT", bench.fixtures.c_project, root)
    write_file(root / "Makefile", C_MAKEFILE)


def small_files(bench: Workbench, root: Path) -> None:
    run("cp", "-aT", bench.fixtures.small, root)


def origin(bench: Workbench, root: Path) -> None:
    git = (*GIT, f"--git-dir={root}/origin.git")
    run(*git, "init", "--bare", env=bench.env)
    for arguments in (["add", "."], ["commit", "-m", "Add the tree"], ["repack", "-ad", "--window=0"]):
        run(*git, "--work-tree=.", *arguments, cwd=bench.fixtures.small, env=bench.env)


def large_repository(bench: Workbench, root: Path) -> None:
    run("cp", "-aT", bench.fixtures.repository, root)
