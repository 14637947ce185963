// Allocates a large buffer for every request, beside a big cache: frequent, long gen2 pauses.
// build: net8
using System;
using System.Collections.Generic;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

record Thumbnail(string Name, byte[] Pixels);

static class Thumbnails
{
    static readonly Dictionary<int, Thumbnail> cache = new();

    static void Main()
    {
        GCSettings.LatencyMode = GCLatencyMode.Batch; // no background collections
        for (int id = 0; id < 600_000; id++)
            cache[id] = new Thumbnail($"product-{id}.png", new byte[16]);
        Console.WriteLine("thumbnails  decodes every image into a new large buffer");
        for (int id = 0; ; id = (id + 1) % cache.Count)
        {
            cache[id] = cache[id] with { Pixels = Decode()[..16] };
            Thread.Sleep(5);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] Decode() => new byte[1024 * 768 * 3];
}
