"""
Compiles one C# file, with tests/workloads/Workload.cs, straight with csc: no project.

The result runs on .NET 6 and later. A line `// build: WORD...` in the file changes that:
`net8` and so on for newer APIs, `aspnetcore` for ASP.NET Core, `NAME=VERSION` for the libraries of
a NuGet package (but not of its dependencies), `runtime-async` for .NET 11's async methods without
state machines, and `-option` for csc.
"""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import List, Optional, Sequence, Union

from . import REPOSITORY, SetupError, cache, dotnet

WORKLOADS = REPOSITORY / "tests/workloads"
SHARED_SOURCE = WORKLOADS / "Workload.cs"
CSC_OPTIONS = ("-nologo", "-nostdlib", "-optimize", "-unsafe", "-deterministic",
               "-langversion:preview", "-debug:embedded")
# Where the SDK writes the name of the app's assembly.
APPHOST_PLACEHOLDER = hashlib.sha256(b"foobar").hexdigest().encode()
# The SDK's compiler is older than runtime-async.
NEW_COMPILER = ("microsoft.net.compilers.toolset", "5.12.0")
CROSSGEN = "microsoft.netcore.app.crossgen2.linux-x64"
# Before 10, not every patch of the runtime has a pack.
CROSSGEN_VERSIONS = {6: "6.0.13", 8: "8.0.30", 9: "9.0.19"}
TRIMMER = ("microsoft.net.illink.tasks", "8.0.15")
# What the SDK turns off in a trimmed app.
TRIMMED_FEATURES = ("System.Diagnostics.Tracing.EventSource.IsSupported",
                    "System.StartupHookProvider.IsSupported")


@dataclass(frozen=True)
class Assembly:
    path: Path
    oldest: int  # the first major version that runs it
    aspnetcore: bool
    libraries: Sequence[Path]  # from NuGet

    def install(self, folder: Path, name: str) -> Path:
        """Lays the app out in `folder` as NAME.dll, for `dotnet NAME.dll`."""
        framework = "Microsoft.AspNetCore.App" if self.aspnetcore else "Microsoft.NETCore.App"
        options = {"rollForward": "LatestMajor",
                   "framework": {"name": framework, "version": f"{self.oldest}.0.0"}}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
        return self._copy(folder, name)

    def install_self_contained(self, folder: Path, name: str, version: dotnet.Version,
                               platform: Optional[ModuleType] = None) -> Path:
        """
        As `dotnet publish --self-contained` does: the runtime's files, and an apphost, NAME.
        `platform` is the module `musl` or `arm64`.
        """
        framework = (platform.framework(dotnet.major(version)) if platform
                     else dotnet.framework(version))
        shutil.copytree(framework, folder, dirs_exist_ok=True)
        if not platform:
            shutil.copy(next(dotnet.runtime(version).glob("host/fxr/*/libhostfxr.so")), folder)
        self._copy(folder, name)
        included = [{"name": "Microsoft.NETCore.App", "version": framework.name}]
        (folder / f"{name}.runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"includedFrameworks": included}}))

        assembly = f"{name}.dll".encode().ljust(len(APPHOST_PLACEHOLDER), b"\0")
        host = folder / name
        apphost = platform.apphost() if platform else _host("apphost")
        host.write_bytes(apphost.read_bytes().replace(APPHOST_PLACEHOLDER, assembly))
        host.chmod(0o755)
        return host

    def _copy(self, folder: Path, name: str) -> Path:
        for library in self.libraries:
            shutil.copy(library, folder)
        return Path(shutil.copy(self.path, folder / f"{name}.dll"))


def _host(name: str) -> Path:
    return next(dotnet.sdk().glob(f"packs/Microsoft.NETCore.App.Host.*/8.*/**/{name}"))


def digest(*inputs: Union[str, Path]) -> str:
    parts = [part.read_bytes() if isinstance(part, Path) else part.encode() for part in inputs]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _source(workload: Union[str, Path]) -> Path:
    return workload if isinstance(workload, Path) else WORKLOADS / f"{workload}.cs"


def _libraries(package: str, oldest: int) -> List[Path]:
    """Of NAME=VERSION, those for the newest framework that .NET `oldest` can load."""
    root = dotnet.nuget_package(*package.lower().split("=")) / "lib"
    frameworks = [*(f"net{major}.0" for major in range(oldest, 4, -1)), "netstandard2.1",
                  "netstandard2.0"]
    for framework in frameworks:
        if (root / framework).is_dir():
            return sorted((root / framework).glob("*.dll"))
    raise SetupError(f"{package} has no library for .NET {oldest}.")


def _compiler(runtime_async: bool) -> List[Path]:
    if runtime_async:
        return [dotnet.runtime(dotnet.TOOL_RUNTIME) / "dotnet",
                dotnet.nuget_package(*NEW_COMPILER) / "tasks/netcore/bincore/csc.dll"]
    return [dotnet.sdk() / "dotnet", dotnet.sdk() / f"sdk/{dotnet.SDK}/Roslyn/bincore/csc.dll"]


def build(workload: Union[str, Path], references: Sequence[Path] = ()) -> Assembly:
    """`workload` is a name in tests/workloads, or the Path of a source file."""
    source = _source(workload)
    if not source.is_file():
        raise SetupError(f"{source} does not exist.")
    words: List[str] = " ".join(re.findall(r"^// build:(.*)", source.read_text(), re.M)).split()
    aspnetcore = "aspnetcore" in words
    oldest = max([min(dotnet.ASPNETCORE if aspnetcore else dotnet.RUNTIMES),
                  *(int(word[3:]) for word in words if re.fullmatch(r"net\d+", word))])
    options = [*CSC_OPTIONS, *(word for word in words if word.startswith("-"))]
    runtime_async = "runtime-async" in words
    if runtime_async:
        options.append("-features:runtime-async=on")
    packaged = [library for word in words if re.fullmatch(r"\w[\w.]*=[\d.]+", word)
                for library in _libraries(word, oldest)]

    def compile_into(folder: Path) -> None:
        libraries = [*references, *packaged, *dotnet.framework(oldest).glob("*.dll")]
        if aspnetcore:
            libraries += dotnet.framework(oldest, aspnetcore=True).glob("*.dll")
        folder.mkdir()
        cache.run(*_compiler(runtime_async),
                  *options, f"-out:{folder / source.stem}.dll", source, SHARED_SOURCE,
                  *(f"-r:{library}" for library in sorted(libraries)),
                  env={**dotnet.ENVIRONMENT, "DOTNET_TieredPGO": "0", "DOTNET_gcServer": "0"})

    key = digest(source, SHARED_SOURCE, *options, dotnet.SDK, dotnet.RUNTIMES[oldest])
    folder = cache.entry(f"workloads/{source.stem}-{key}", compile_into)
    return Assembly(folder / f"{source.stem}.dll", oldest, aspnetcore, packaged)


def trimmed(workload: Union[str, Path], version: dotnet.Version) -> Path:
    """The workload as a self-contained executable, cut down as `PublishTrimmed` does it."""
    assembly = build(workload)
    name = assembly.path.stem

    def trim_into(folder: Path) -> None:
        assembly.install_self_contained(folder, name, version)
        whole = folder / "whole"
        whole.mkdir()
        for library in folder.glob("*.dll"):
            library.rename(whole / library.name)
        trimmer = dotnet.nuget_package(*TRIMMER) / f"tools/net{dotnet.SDK_RUNTIME}.0/illink.dll"
        features = [word for switch in TRIMMED_FEATURES for word in ("--feature", switch, "false")]
        cache.run(dotnet.sdk() / "dotnet", trimmer, "-a", whole / f"{name}.dll", "all", "-d", whole,
                  "--trim-mode", "link", "--action", "link", "--skip-unresolved", "true", *features,
                  "-out", folder, env=dotnet.ENVIRONMENT)
        shutil.rmtree(whole)
        (folder / "Microsoft.NETCore.App.deps.json").unlink()
        settings = json.loads((folder / f"{name}.runtimeconfig.json").read_text())
        settings["runtimeOptions"]["configProperties"] = dict.fromkeys(TRIMMED_FEATURES, False)
        (folder / f"{name}.runtimeconfig.json").write_text(json.dumps(settings))

    key = digest(assembly.path, dotnet.full_version(version), *TRIMMER, *TRIMMED_FEATURES)
    return cache.entry(f"trimmed/{name}-{key}", trim_into) / name


def ready_to_run(workload: Union[str, Path], version: dotnet.Version,
                 composite: bool = False) -> Assembly:
    """The workload, precompiled for .NET `version`, which is not 7."""
    assembly = build(workload)
    full = CROSSGEN_VERSIONS.get(dotnet.major(version)) or dotnet.full_version(version)
    image = f"{assembly.path.stem}.r2r.dll" if composite else assembly.path.name

    def compile_into(folder: Path) -> None:
        folder.mkdir()
        crossgen = dotnet.nuget_package(CROSSGEN, full) / "tools/crossgen2"
        crossgen.chmod(0o755)
        cache.run(crossgen, assembly.path, "-O", "-o", folder / image, *["--composite"] * composite,
                  "-r", dotnet.framework(version) / "*.dll", env=dotnet.ENVIRONMENT)

    key = digest(assembly.path, full, image)
    folder = cache.entry(f"ready-to-run/{assembly.path.stem}-{key}", compile_into)
    libraries = [*assembly.libraries, *[folder / image] * composite]
    return replace(assembly, path=folder / assembly.path.name, libraries=libraries)


def single_file(workload: Union[str, Path]) -> Path:
    """The workload as one self-contained executable, on the SDK's own version of the runtime."""
    assembly = build(workload)
    name = assembly.path.stem
    source = Path(__file__).with_name("bundle.cs")

    def bundle_into(folder: Path) -> None:
        host_model = dotnet.sdk() / f"sdk/{dotnet.SDK}/Microsoft.NET.HostModel.dll"
        bundler = build(source, [host_model]).install(folder / "bundler", "bundle")
        shutil.copy(host_model, bundler.parent)
        host = _host("singlefilehost")
        frameworks = {dotnet.framework(dotnet.SDK_RUNTIME),
                      dotnet.framework(dotnet.SDK_RUNTIME, assembly.aspnetcore)}
        cache.run(dotnet.sdk() / "dotnet", bundler, host, assembly.path, folder, *frameworks,
                  env=dotnet.ENVIRONMENT)

    return cache.entry(f"single-file/{name}-{digest(assembly.path, source)}", bundle_into) / name
