// What `dotnet publish -p:PublishSingleFile=true --self-contained` does, without NuGet.
// Usage: bundle SINGLE_FILE_HOST APP.dll OUTPUT_FOLDER FRAMEWORK_FOLDER...
// build: net8
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

string app = args[1], output = args[2], name = Path.GetFileNameWithoutExtension(app);
string staging = Directory.CreateDirectory(Path.Combine(output, "staging")).FullName;
string host = Path.Combine(staging, name);
string config = Path.Combine(staging, name + ".runtimeconfig.json");

HostWriter.CreateAppHost(args[0], host, name + ".dll");
File.WriteAllText(config, $$"""
    { "runtimeOptions": { "includedFrameworks": [
        { "name": "Microsoft.NETCore.App", "version": "{{Environment.Version}}" } ] } }
    """);

var files = args[3..].SelectMany(folder => Directory.GetFiles(folder, "*.dll"))
    .Concat([host, app, config])
    .Select(path => new FileSpec(path, Path.GetFileName(path)));
new Bundler(name, output, BundleOptions.None, OSPlatform.Linux, RuntimeInformation.OSArchitecture,
    Environment.Version).GenerateBundle(files.ToList());
Directory.Delete(staging, recursive: true);
