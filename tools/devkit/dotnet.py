"""
Exact versions of .NET, each in a root of its own, so that roll-forward cannot pick another.

They come from an installation on this machine, else from conda-forge, else from NuGet's runtime
packs, else from Microsoft's installer script. Distributions carry only the latest patch, so they
serve as an installation.
"""

import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, List, Optional, Sequence, Union
from xml.etree import ElementTree

from . import SetupError, cache

RUNTIMES = {6: "6.0.36", 7: "7.0.20", 8: "8.0.15", 9: "9.0.4", 10: "10.0.12", 11: "11.0.0"}
ASPNETCORE = (8, 9, 10, 11)
SDK, SDK_RUNTIME = "8.0.408", 8
TOOLS = {"garnet-server": "2.2.13",
         **{f"dotnet-{name}": "10.0.750501"
            for name in ("counters", "dump", "gcdump", "stack", "trace")}}
TOOL_RUNTIME = 10
INSTALLER = "https://dot.net/v1/dotnet-install.sh"

# With these, .NET needs no ICU and contacts nobody.
ENVIRONMENT = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}

DOWNLOAD_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net{sdk}.0</TargetFramework>
    <DisableImplicitFrameworkReferences>true</DisableImplicitFrameworkReferences>
  </PropertyGroup>
  <ItemGroup><PackageDownload Include="{name}" Version="[{version}]" /></ItemGroup>
</Project>
"""

Version = Union[int, str]  # 8 or "8.0.15"


@dataclass(frozen=True)
class Component:
    package: str  # on conda-forge
    version: str
    folder: str  # in a .NET root
    installer_options: Sequence[str]
    pack: str = ""  # on NuGet, which has none for the SDK


def full_version(version: Version) -> str:
    return RUNTIMES[int(version)] if str(version).isdigit() else str(version)


def major(version: Version) -> int:
    return int(str(version).split(".")[0])


def _core(version: Version) -> Component:
    full = full_version(version)
    return Component("dotnet-runtime", full, f"shared/Microsoft.NETCore.App/{full}",
                     ["--runtime", "dotnet"], "microsoft.netcore.app.runtime.linux-x64")


def _aspnetcore(version: Version) -> Component:
    full = full_version(version)
    return Component("dotnet-aspnetcore", full, f"shared/Microsoft.AspNetCore.App/{full}",
                     ["--runtime", "aspnetcore"], "microsoft.aspnetcore.app.runtime.linux-x64")


def _conda() -> Optional[str]:
    return shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")


def _conda_create(conda: str, prefix: Path, *arguments: str) -> None:
    cache.run(conda, "create", "--yes", "--prefix", prefix, "--override-channels",
              "--channel", "conda-forge", *arguments)


def nuget_package(name: str, version: str) -> Path:
    """The unpacked package. The SDK's client fetches it, from the sources that the user set."""
    def restore(folder: Path) -> None:
        folder.mkdir()
        project = folder / "download.csproj"
        project.write_text(DOWNLOAD_PROJECT.format(sdk=SDK_RUNTIME, name=name, version=version))
        cache.run(sdk() / "dotnet", "restore", project, "--packages", folder,
                  "--disable-build-servers", env=ENVIRONMENT)

    return cache.entry(f"nuget/{name}-{version}", restore) / name / version


def _installations() -> List[Path]:
    on_path = shutil.which("dotnet")
    roots = [os.environ.get("DOTNET_ROOT"), on_path and Path(on_path).resolve().parent,
             "/usr/lib/dotnet", "/usr/share/dotnet", Path.home() / ".dotnet"]
    return [Path(root) for root in roots if root]


def _from_installation(root: Path, components: Sequence[Component]) -> bool:
    folders = ["host", *(component.folder for component in components)]
    if any(component.package == "dotnet-sdk" for component in components):
        folders.append("packs")
    for source in _installations():
        if all((source / folder).is_dir() for folder in folders):
            for folder in folders:
                shutil.copytree(source / folder, root / folder)
            shutil.copy(source / "dotnet", root)
            return True
    return False


def _from_conda(root: Path, components: Sequence[Component]) -> bool:
    conda = _conda()
    if not conda:
        return False
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        prefix = Path(scratch) / "prefix"
        _conda_create(conda, prefix, "--no-deps", *(f"{c.package}={c.version}" for c in components))
        (prefix / "lib/dotnet").rename(root)
    return True


def _from_nuget(root: Path, components: Sequence[Component]) -> bool:
    """A runtime pack has all of a root but `dotnet`, which only loads the newest hostfxr."""
    if not all(component.pack for component in components):
        return False
    for component in components:
        files = nuget_package(component.pack, component.version) / "runtimes/linux-x64"
        for folder in (*files.glob("lib/net*"), *files.glob("native")):
            shutil.copytree(folder, root / component.folder, dirs_exist_ok=True)
    core = components[0]
    fxr = root / "host/fxr" / core.version
    fxr.mkdir(parents=True)
    (root / core.folder / "libhostfxr.so").rename(fxr / "libhostfxr.so")
    (root / core.folder / "createdump").chmod(0o755)
    shutil.copy(sdk() / "dotnet", root)
    return True


def _from_microsoft(root: Path, components: Sequence[Component]) -> bool:
    if not shutil.which("curl"):
        return False
    with tempfile.NamedTemporaryFile(suffix=".sh") as script:
        cache.run("curl", "--fail", "--silent", "--show-error", "--location", INSTALLER,
                  "--output", script.name)
        for component in components:
            cache.run("bash", script.name, "--install-dir", root, "--no-path",
                      "--version", component.version, *component.installer_options)
    return True


SOURCES: Sequence[Callable[[Path, Sequence[Component]], bool]] = (
    _from_installation, _from_conda, _from_nuget, _from_microsoft)


def _root(name: str, *components: Component) -> Path:
    def install(root: Path) -> None:
        wanted = " and ".join(f"{c.package} {c.version}" for c in components)
        failures = []
        print(f"Getting {wanted}", file=sys.stderr)
        for source in SOURCES:
            try:
                if source(root, components):
                    return
            except SetupError as failure:
                failures.append(str(failure))
                shutil.rmtree(root, ignore_errors=True)
        raise SetupError("\n".join([
            *failures, f"Could not get {wanted}. Install that version and set DOTNET_ROOT to it, "
            "or install micromamba, or install curl and allow it to reach Microsoft."]))

    return cache.entry(name, install)


def runtime(version: Version, aspnetcore: bool = False) -> Path:
    """A .NET root: the host is `dotnet` in it."""
    if aspnetcore:
        return _root(f"aspnetcore-{full_version(version)}", _core(version), _aspnetcore(version))
    return _root(f"runtime-{full_version(version)}", _core(version))


def framework(version: Version, aspnetcore: bool = False) -> Path:
    """The folder with libcoreclr.so and the class library, or with ASP.NET Core's assemblies."""
    return runtime(version, aspnetcore) / (_aspnetcore if aspnetcore else _core)(version).folder


def copy_runtime_pack(platform: str, version: str, folder: Path) -> None:
    """All that a self-contained app for `platform` ("linux-arm64") has beside itself."""
    files = nuget_package(f"microsoft.netcore.app.runtime.{platform}", version) / "runtimes"
    for part in (*files.glob(f"{platform}/lib/net*"), files / platform / "native"):
        shutil.copytree(part, folder, dirs_exist_ok=True)


def apphost(platform: str) -> Path:
    """The newest can start any runtime."""
    files = nuget_package(f"microsoft.netcore.app.host.{platform}", RUNTIMES[10]) / "runtimes"
    return files / platform / "native/apphost"


def sdk() -> Path:
    """A .NET root with the SDK, which is in sdk/VERSION."""
    return _root(f"sdk-{SDK}", _core(SDK_RUNTIME), Component("dotnet-sdk", SDK, f"sdk/{SDK}", []))


def tool(name: str) -> List[Path]:
    """The command that starts one of TOOLS. Its environment needs ENVIRONMENT."""
    package = nuget_package(name, TOOLS[name])
    settings = max(package.glob("tools/*/any/DotnetToolSettings.xml"),
                   key=lambda path: float(path.parts[-3].removeprefix("net")))
    command = next(ElementTree.parse(settings).iter("Command"))
    return [runtime(TOOL_RUNTIME) / "dotnet", settings.with_name(command.attrib["EntryPoint"])]


def program(name: str, package: str) -> Path:
    """`name` from the PATH, else from `package` ("powershell=7.5.4") on conda-forge."""
    def install(prefix: Path) -> None:
        conda = _conda()
        if not conda:
            raise SetupError(f"{name} is not on the PATH. Install it, or install micromamba.")
        print(f"Getting {package}", file=sys.stderr)
        _conda_create(conda, prefix, package)
        for helper in prefix.rglob("createdump"):  # PowerShell's package loses its mode
            helper.chmod(0o755)

    found = shutil.which(name)
    return Path(found) if found else cache.entry(package.replace("=", "-"), install) / "bin" / name
